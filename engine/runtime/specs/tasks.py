"""Tasks: steps for a person. `access.tasks` says who may do one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from SpiffWorkflow.bpmn.specs import defaults

from amends.engine.errors import Forbidden, Phrase
from amends.engine.expressions import Expression, to_text
from amends.engine.expressions.python.library import People
from amends.engine.expressions.standalone import Standalone
from amends.engine.runtime.effects import DoneRow, Happened, StepKind, StepRow
from amends.engine.runtime.incidents import storable
from amends.engine.runtime.names import MAX_NAME_LENGTH, checked_name
from amends.engine.runtime.specs.element import Element
from amends.engine.runtime.specs.events import TriggeredEvent, awaited_by
from amends.engine.runtime.specs.triggers import Timing
from amends.engine.runtime.values import Snapshot, Values
from amends.engine.runtime.watchers import PERFORMERS, watch, watching
from amends.engine.runtime.work import FAULTS, Fault, Stage, Submission, Subscription, TaskWork
from amends.engine.timing import parse_moment

if TYPE_CHECKING:
    from datetime import datetime

    from amends.engine.runtime.specs.task_listeners import TaskListeners
    from amends.engine.runtime.token import Token

LONGEST_DESCRIPTION = 4000


class Button(NamedTuple):
    id: str
    label: str
    signal: str


class UserTask(Element, defaults.UserTask):
    assignee: Expression | None = None
    candidate_users: Expression | None = None
    candidate_groups: Expression | None = None
    priority: Expression | None = None
    due: Expression | None = None
    follow_up: Expression | None = None
    title: Expression | None = None
    description: Expression | None = None
    instructions: Expression | None = None
    """Gives Markdown. It is evaluated whenever the task is shown."""
    usual_group: str | None = None
    """The one that its candidates come out as, unless a variable names others."""
    is_for_initiator = False
    """Its one candidate is whoever started the case, if anyone did."""
    not_same_as: Sequence[str] = ()
    timing: Timing
    task_listeners: TaskListeners | None = None

    def begin(self, token: Token) -> None:
        work = TaskWork(
            users=candidate_names(token, self.candidate_users),
            groups=candidate_names(token, self.candidate_groups),
            follow_up_at=self.moment_of(token, self.follow_up),
            title=_shown(token, self.title, MAX_NAME_LENGTH),
            description=_shown(token, self.description, LONGEST_DESCRIPTION),
        )
        if self.is_for_initiator and (people := token.people) and people.initiator:
            work.users = [people.initiator]
        if self.assignee is not None and (name := to_text(self.assignee.evaluate(token))):
            work.assignee = checked_name("An assignee", name)
        if self.priority is not None:
            work.priority = priority_in(to_text(self.priority.evaluate(token)))
        opens_now = not (self.task_listeners and self.task_listeners.opening)
        if opens_now:
            self.check_people(token, work)
        if due_at := self.moment_of(token, self.due):
            token.tighten_deadline(self.timing.deadline(token, due_at))
            work.passes_at = due_at
        token.work = work
        if self.not_same_as:
            watch(token, PERFORMERS)
        if opens_now:
            token.case.note(Happened.TASK_OPENED, token, assignee=work.assignee)
        if self.task_listeners:
            self.task_listeners.begin(token)

    def check_people(self, token: Token, work: TaskWork) -> None:
        has_candidates = self.candidate_users or self.candidate_groups
        if has_candidates and not (work.users or work.groups or work.assignee):
            raise Fault("Its candidates came out empty, which would open the task to everyone.")
        if work.assignee in self.barred(token):
            raise Fault(f"It is assigned to {work.assignee}, who has done the step before it.")

    def resume(self, token: Token) -> None:
        if self.task_listeners:
            self.task_listeners.resume(token)
            if (sent := (work := token.work_as(TaskWork)).submission) and not work.hooks:
                work.submission, results = None, sent.variables.unpack()
                self._note_doer(token, sent.by)
                self.take(token, results)
                self.finish(token, sent.by, results, **sent.details)
                self._list_as_done(token, sent.by)

    def child_leaving(self, token: Token, child: Token) -> None:
        if self.task_listeners:
            self.task_listeners.hook_leaving(token, child)

    def note_change(self, token: Token, *, may_be_denied: bool = True, **was: Any) -> None:
        """Tells its listeners. `was` has the former value of each setting that has changed."""
        if self.task_listeners:
            self.task_listeners.tell(token, was, may_be_denied=may_be_denied)

    def _on_cancel(self, token: Token) -> None:
        if self.task_listeners and token.stage is Stage.WAIT and token.work is not None:
            self.task_listeners.withdraw(token)
        super()._on_cancel(token)

    def step_kind(self, token: Token) -> StepKind | None:
        work = token.work
        is_hidden = isinstance(work, TaskWork) and (work.is_opening or work.submission)
        return None if is_hidden else StepKind.TASK

    def fill_row(self, token: Token, row: StepRow) -> None:
        work = token.work_as(TaskWork)
        row.assignee, row.priority = work.assignee, work.priority
        row.follow_up_at, row.title = work.follow_up_at, work.title

    def buttons(self, token: Token) -> list[Button]:
        """The signals on its boundary, or on that of its loop, that its doer may set off."""
        hosts = [token, token.holder] if token.holder.task_spec.activity is self else [token]
        return [
            Button(event.bpmn_id, event.button, work.name)
            for host in hosts
            if host.task_spec.listeners
            for child in host.loaded_children.values()
            if isinstance(event := getattr(child.task_spec, "event", None), TriggeredEvent)
            and event.button
            and isinstance(work := awaited_by(child), Subscription)
        ]

    def barred(self, token: Token) -> list[str]:
        return self.barred_among(token.case.performers)

    def barred_among(self, performers: Mapping[str, Sequence[str]]) -> list[str]:
        return [name for task in self.not_same_as for name in performers.get(self._key(task), ())]

    def candidates(self, token: Token) -> dict[str, list[str]]:
        """Names by kind of candidate. The lane ("" for none) counts only if there are no others."""
        work = token.work_as(TaskWork)
        lanes = [] if work.users or work.groups else [(self.lane or "").casefold()]
        return {
            "user": work.users,
            "group": work.groups,
            "lane": [lane[:MAX_NAME_LENGTH] for lane in lanes],
            "barred": self.barred(token),
        }

    def check_not_barred(self, token: Token, name: str) -> None:
        if name in self.barred(token):
            raise self.barring(name)

    def assign(self, token: Token, assignee: str | None, by: str | None, **details: Any) -> None:
        work = token.work_as(TaskWork)
        if assignee != work.assignee:
            was, work.assignee = work.assignee, assignee
            token.touch()
            token.case.note(Happened.TASK_ASSIGNED, token, by=by, assignee=assignee, **details)
            # A listener cannot keep the task with someone who may no longer have it.
            is_chosen = by is not None and "taken_from" not in details
            self.note_change(token, may_be_denied=is_chosen, assignee=was)

    def submit(
        self, token: Token, results: Values, by: str | None, made_by: str | None, **details: Any
    ) -> None:
        """Complete it, or first ask the listeners that may deny that.

        If `by` is a token, `made_by` is the person who made it.
        """
        if not (self.task_listeners and self.task_listeners.completing):
            self.complete(token, results, by, **details)
            self.remember(token, made_by)
            self._list_as_done(token, by)
            return
        work, case = token.work_as(TaskWork), token.case
        # They are barred at once, or they could do the second approval while this one is checked.
        names = dict.fromkeys(filter(None, (by or work.assignee, made_by)))
        new = [
            name for name in names if name not in case.performers.get(self._key(self.bpmn_id), ())
        ]
        work.submission, work.sent_back = Submission(case.pack(results), by, details, new), None
        case.note(Happened.TASK_SUBMITTED, token, by=by, variables=results, **details)
        for name in new:
            self.remember(token, name)
        self.task_listeners.review(token)

    def send_back(self, token: Token, reason: str) -> None:
        work, case = token.work_as(TaskWork), token.case
        sent, work.submission, work.sent_back = work.submission, None, reason
        case.note(Happened.TASK_SENT_BACK, token, reason=reason or None)
        if sent and self.bpmn_id in self.not_same_as:
            # Its instances need different people. Whoever sent this one must be able to mend it.
            key = self._key(self.bpmn_id)
            kept = [name for name in case.performers.get(key, ()) if name not in sent.newly_barred]
            case.performers[key] = kept
            for other in watching(case, [PERFORMERS]):
                other.touch()
        if work.assignee in self.barred(token):
            self.assign(token, None, None)

    def complete(
        self, token: Token, results: Values, by: str | None = None, **details: object
    ) -> None:
        performer = self._note_doer(token, by)
        super().complete(token, results, by, **details)
        self.remember(token, performer)

    def _note_doer(self, token: Token, by: str | None) -> str | None:
        performer = by or (token.work.assignee if isinstance(token.work, TaskWork) else None)
        if people := self.note_acting(token, performer):
            people.doers[self._key(self.bpmn_id)] = performer or ""
        if self.task_listeners and isinstance(work := token.work, TaskWork):
            work.assignee = work.assignee or by  # Its listeners ask who has done it.
        return performer

    def _list_as_done(self, token: Token, by: str | None) -> None:
        if by is not None:
            place = self.process.version_id, self.process.key, self.bpmn_id
            row = DoneRow(token.case_id, token.id, *place, by, token.instant)
            token.case.host.effects.done_tasks.append(row)

    def note_acting(self, token: Token, name: str | None) -> People | None:
        if name is None or not self.process.remembers_people:
            return None
        people = token.case.people = token.people or People()
        people.latest = name
        return people

    def remember(self, token: Token, performer: str | None) -> None:
        """Bar the performer from the tasks whose `amends.notSameAs` names this one."""
        if performer is None or self.bpmn_id not in self.process.remembered_tasks:
            return
        performers = token.case.performers.setdefault(self._key(self.bpmn_id), [])
        if performer not in performers:
            performers.append(performer)
        for other in watching(token.case, [PERFORMERS]):
            spec = other.task_spec
            if isinstance(spec, UserTask) and other.stage is Stage.WAIT:
                other.touch()
                work = other.work_as(TaskWork)
                if work.assignee in spec.barred(other) and not work.submission:
                    spec.assign(other, None, None)

    def _key(self, task_id: str) -> str:
        return f"{self.process.key}/{task_id}"

    def moment_of(self, token: Token, expression: Expression | None) -> datetime | None:
        text = to_text(expression.evaluate(token)).strip() if expression else ""
        return (
            parse_moment(text, token.instant, self.timing.place(token.case.host)) if text else None
        )

    def barring(self, name: str) -> Forbidden:
        return Forbidden(
            Phrase(
                "%(name)s has done '%(done)s', so someone else must do '%(step)s'.",
                name=name,
                done=" / ".join(map(self.process.label, self.not_same_as)),
                step=self.label,
            )
        )


def candidate_names(token: Token, expression: Expression | None) -> list[str]:
    value = expression.evaluate(token) if expression else []
    names = map(to_text, value) if isinstance(value, list) else to_text(value).split(",")
    return list(dict.fromkeys(checked_name("A candidate", name) for name in names if name.strip()))


def _shown(token: Token, text: Expression | None, longest: int) -> str | None:
    """A text that cannot be evaluated is shown as written: that is no reason to stop a case."""
    if text is not None:
        # On a view, so that showing a text cannot set a variable.
        view = Standalone(
            Snapshot(token.visible(), partial(token.case.host.large_value, token.case_id)),
            token.now,
            token.business_key,
            token.case_id,
        )
        with suppress(*FAULTS):
            return storable(to_text(text.evaluate(view)), longest).strip() or None
    return None


def priority_in(text: str) -> int:
    if not (text.strip().removeprefix("-").isdecimal() and len(text) < 10):
        raise Fault(f"A task's priority must be a whole number, not '{text:.80}'.")
    return int(text)
