"""Tasks: steps for a person, and who may do them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from amends.engine.actors import Actor
from amends.engine.errors import Conflict, Forbidden
from amends.engine.expressions import Expression, to_text
from amends.engine.runtime.effects import Happened, StepKind, StepRow
from amends.engine.runtime.names import checked_name
from amends.engine.runtime.specs.element import Element
from amends.engine.runtime.specs.triggers import Timing
from amends.engine.runtime.values import Values
from amends.engine.runtime.work import Fault, Stage, TaskWork
from amends.engine.timing import parse_moment

if TYPE_CHECKING:
    from datetime import datetime

    from amends.engine.runtime.token import Token


class UserTask(Element):
    assignee: Expression | None = None
    candidate_users: Expression | None = None
    candidate_groups: Expression | None = None
    priority: Expression | None = None
    due: Expression | None = None
    follow_up: Expression | None = None
    not_same_as: Sequence[str] = ()
    timing: Timing

    def begin(self, token: Token) -> None:
        work = TaskWork(
            users=_names(token, self.candidate_users),
            groups=_names(token, self.candidate_groups),
            follow_up_at=self._moment(token, self.follow_up),
        )
        if self.assignee is not None and (name := to_text(self.assignee.evaluate(token))):
            work.assignee = checked_name("An assignee", name)
        if self.priority is not None:
            work.priority = _priority(to_text(self.priority.evaluate(token)))
        if (self.candidate_users or self.candidate_groups) and not (
            work.users or work.groups or work.assignee
        ):
            raise Fault("Its candidates came out empty, which would open the task to everyone.")
        if work.assignee in self.barred(token):
            raise Fault(f"It is assigned to {work.assignee}, who has done the step before it.")
        if due_at := self._moment(token, self.due):
            token.tighten_deadline(self.timing.deadline(token, due_at))
            work.passes_at = due_at
        token.work = work
        if self.not_same_as:
            token.case.watchers.add(token.id)
        token.case.note(Happened.TASK_OPENED, token, assignee=work.assignee)

    def step_kind(self, token: Token) -> StepKind:
        return StepKind.TASK

    def fill_row(self, token: Token, row: StepRow) -> None:
        work: TaskWork = token.work
        row.assignee, row.priority = work.assignee, work.priority
        row.follow_up_at = work.follow_up_at

    def barred(self, token: Token) -> list[str]:
        performers = token.case.performers
        return [name for task in self.not_same_as for name in performers.get(self._key(task), ())]

    def check_may_do(self, token: Token, actor: Actor) -> None:
        work: TaskWork = token.work
        self.check_not_barred(token, actor.name)
        if work.assignee is not None:
            if work.assignee != actor.name:
                raise Conflict(f"{work.assignee} has taken '{self.label}'.")
        elif (work.users or work.groups) and not (
            actor.name in work.users or actor.groups.intersection(work.groups)
        ):
            raise Forbidden(f"'{self.label}' is for {', '.join(work.groups + work.users)}.")

    def check_not_barred(self, token: Token, name: str) -> None:
        for task in self.not_same_as:
            if name in token.case.performers.get(self._key(task), ()):
                raise Forbidden(
                    f"{name} has done '{self.process.label(task)}', "
                    f"so someone else must do '{self.label}'."
                )

    def assign(self, token: Token, assignee: str | None, by: str | None) -> None:
        if assignee != token.work.assignee:
            token.work.assignee = assignee
            token.touch()
            token.case.note(Happened.TASK_ASSIGNED, token, by=by, assignee=assignee)

    def complete(
        self, token: Token, results: Values, by: str | None = None, **details: object
    ) -> None:
        performer = by or (token.work.assignee if token.work else None)
        super().complete(token, results, by, **details)
        if performer is not None and self.bpmn_id in self.process.remembered_tasks:
            self._remember(token, performer)

    def _remember(self, token: Token, performer: str) -> None:
        performers = token.case.performers.setdefault(self._key(self.bpmn_id), [])
        if performer not in performers:
            performers.append(performer)
        for other in token.case.watching():
            spec = other.task_spec
            if isinstance(spec, UserTask) and other.stage is Stage.WAIT:
                other.touch()
                if other.work.assignee in spec.barred(other):
                    spec.assign(other, None, None)

    def _key(self, task_id: str) -> str:
        return f"{self.process.key}/{task_id}"

    def _moment(self, token: Token, expression: Expression | None) -> datetime | None:
        text = to_text(expression.evaluate(token)).strip() if expression else ""
        return (
            parse_moment(text, token.instant, self.timing.place(token.case.host)) if text else None
        )


def _names(token: Token, expression: Expression | None) -> list[str]:
    value = expression.evaluate(token) if expression else []
    names = map(to_text, value) if isinstance(value, list) else to_text(value).split(",")
    return list(dict.fromkeys(checked_name("A candidate", name) for name in names if name.strip()))


def _priority(text: str) -> int:
    if not (text.strip().removeprefix("-").isdecimal() and len(text) < 10):
        raise Fault(f"A task's priority must be a whole number, not '{text:.80}'.")
    return int(text)
