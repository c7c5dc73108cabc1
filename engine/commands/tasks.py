"""What people do with tasks."""

from datetime import datetime
from typing import cast

from amends.engine.access.tasks import Audience
from amends.engine.access.visibility import Viewer
from amends.engine.actors import Actor
from amends.engine.commands import alone
from amends.engine.commands.base import CaseCommand, Variables, find_step
from amends.engine.errors import Conflict, Invalid, NotFound, Phrase, Rejected
from amends.engine.runtime.case import Case
from amends.engine.runtime.effects import Happened
from amends.engine.runtime.incidents import storable
from amends.engine.runtime.names import checked_name
from amends.engine.runtime.seen import Seen, check_unchanged
from amends.engine.runtime.specs.events import hearers, signal_within
from amends.engine.runtime.specs.tasks import UserTask
from amends.engine.runtime.token import Token
from amends.engine.runtime.values import admit_all
from amends.engine.runtime.work import CaseState, Delivery, Stage, TaskWork
from amends.engine.transactions.batch import Batch
from amends.engine.transactions.reader import Reader


class _TaskCommand(CaseCommand[None], frozen=True):
    step: int

    def open_task(self, case: Case) -> tuple[Token, Audience]:
        token = find_step(case, self.step)
        if token is None or token.stage is not Stage.WAIT or token.inbox:
            raise Conflict(Phrase("This task is no longer open."))
        if not isinstance(task := token.task_spec, UserTask):
            raise NotFound(Phrase("'%(step)s' is not a task.", step=task.label))
        if token.incident is not None:
            raise Conflict(Phrase("'%(step)s' is stopped by an incident.", step=task.label))
        if case.state is CaseState.SUSPENDED:
            raise Conflict(Phrase("The case is suspended."))
        if token.work_as(TaskWork).submission:
            raise Conflict(Phrase("This task is no longer open."))
        if token.work_as(TaskWork).hooks:
            raise Conflict(
                Phrase("'%(step)s' waits for a service. Try again in a moment.", step=task.label)
            )
        return token, Audience.of_token(token, task)


class ClaimTask(_TaskCommand, frozen=True):
    actor: Actor

    def change(self, case: Case, batch: Batch) -> None:
        (token, audience), viewer = self.open_task(case), Viewer(batch, self.actor)
        audience.check_may_do(viewer)
        _take(token, audience, viewer)


def _take(token: Token, audience: Audience, viewer: Viewer) -> None:
    """A stand-in is no candidate, so they hold the task as if it had been given to them."""
    name, by_name = viewer.by.name, not audience.is_candidate(viewer)
    audience.task.assign(token, name, name, by_name=by_name or None)


class ReleaseTask(_TaskCommand, frozen=True):
    actor: Actor

    def change(self, case: Case, batch: Batch) -> None:
        token, audience = self.open_task(case)
        if audience.assignee != self.actor.name:
            audience.check_may_do(Viewer(batch, self.actor))
        _set_follow_up(token, None, self.actor.name)
        audience.task.assign(token, None, self.actor.name)


class ReturnTask(CaseCommand[None], frozen=True):
    """Take a task from someone who has lost their access to it, even in a suspended case."""

    step: int
    holder: str
    by: str | None

    def change(self, case: Case, batch: Batch) -> None:
        token = find_step(case, self.step)
        work = token.work if token and isinstance(token.work, TaskWork) else None
        if token is None or work is None or work.submission or work.assignee != self.holder:
            raise Conflict(Phrase("This task is no longer open."))
        _set_follow_up(token, None, self.by)
        cast("UserTask", token.task_spec).assign(token, None, self.by, taken_from=self.holder)


class AssignTask(_TaskCommand, frozen=True):
    """Give a task to anyone who is not barred from it. The caller checks who may do that."""

    assignee: Actor | None
    by: str | None = None
    unless_taken: bool = False

    def change(self, case: Case, batch: Batch) -> None:
        (token, audience), name = (
            self.open_task(case),
            self.assignee.name if self.assignee else None,
        )
        if self.unless_taken and audience.assignee not in (None, name):
            raise audience.taken()
        if self.assignee is not None:
            _check_may_hold(audience, self.assignee)
        if audience.assignee not in (None, name):  # The date was the last holder's own.
            _set_follow_up(token, None, self.by)
        if name and name == audience.assignee and not audience.was_given_by_name(batch):
            # They took it themselves. From now on it stays theirs if they leave the group.
            case.note(Happened.TASK_ASSIGNED, token, by=self.by, assignee=name, by_name=True)
        audience.task.assign(token, name, self.by, by_name=True if name else None)


class HandOverTask(_TaskCommand, frozen=True):
    """Pass a task from someone who may do it to a colleague who could have taken it."""

    actor: Actor
    colleague: Actor

    def change(self, case: Case, batch: Batch) -> None:
        token, audience = self.open_task(case)
        audience.check_may_do(Viewer(batch, self.actor))
        _check_may_hold(audience, self.colleague)
        if not audience.is_candidate(Viewer(batch, self.colleague)):
            raise audience.not_theirs()
        _set_follow_up(token, None, self.actor.name)
        audience.task.assign(token, self.colleague.name, self.actor.name, by_name=False)


def _check_may_hold(audience: Audience, holder: Actor) -> None:
    if not holder.limits.has_process(audience.process):
        raise Invalid(Phrase("'%(name)s' is limited to other processes.", name=holder.name))
    audience.check_not_barred(holder)


class SetFollowUp(_TaskCommand, frozen=True):
    """Put a task off. That also assigns it, since it leaves the colleagues' lists too."""

    actor: Actor
    at: datetime | None

    def change(self, case: Case, batch: Batch) -> None:
        (token, audience), viewer = self.open_task(case), Viewer(batch, self.actor)
        audience.check_may_do(viewer)
        if self.at is not None:
            if self.at <= case.host.now:
                raise Invalid(Phrase("A follow-up date must lie in the future."))
            if audience.assignee is None:
                _take(token, audience, viewer)
        _set_follow_up(token, self.at, self.actor.name)


def _set_follow_up(token: Token, at: datetime | None, by: str | None) -> None:
    work = token.work_as(TaskWork)
    if at != work.follow_up_at:
        was, work.follow_up_at = work.follow_up_at, at
        token.touch()
        token.case.note(Happened.TASK_FOLLOW_UP_SET, token, by=by, follow_up_at=at)
        cast("UserTask", token.task_spec).note_change(token, followUpDate=was)


class HasForm(Rejected):
    """Only `operations.tasks.complete` hears it."""


class CompleteTask(_TaskCommand, frozen=True):
    variables: Variables = {}
    actor: Actor | None = None
    """Without one, the task's assignment is not checked."""
    seen: Seen = {}
    unless_form: bool = False
    """Raise HasForm if the task has one, since the variables have not been held to it."""

    def check(self, case: Case, reader: Reader) -> tuple[Token, UserTask, Actor | None, str | None]:
        """Changes nothing. Gives the task, who does it, and for which absent person."""
        token, audience = self.open_task(case)
        task, actor = audience.task, _doer(audience, self.actor)
        if self.unless_form and task.process.elements[task.bpmn_id].activity.form is not None:
            raise HasForm
        absent = audience.check_may_do(Viewer(reader, actor)) if actor else None
        check_unchanged(token, self.seen)
        return token, task, actor, absent

    def change(self, case: Case, batch: Batch) -> None:
        (token, task, actor, absent), values = self.check(case, batch), admit_all(self.variables)
        alone.check_at_step(batch, token, values)
        through = self.actor and (self.actor.through if actor is self.actor else self.actor.name)
        by, made_by = (actor.name, actor.made_by) if actor else (None, None)
        task.submit(token, values, by, made_by, in_place_of=absent, through=through)


class PressButton(_TaskCommand, frozen=True):
    """Sets off a signal on the task's boundary. Only the task's own case hears it."""

    button: str
    actor: Actor | None = None
    seen: Seen = {}

    def change(self, case: Case, batch: Batch) -> None:
        token, audience = self.open_task(case)
        if (actor := _doer(audience, self.actor)) is not None:
            audience.check_may_do(Viewer(batch, actor))
        signals = {each.id: each.signal for each in audience.task.buttons(token)}
        if self.button not in signals:
            raise NotFound(Phrase("This task has no such button."))
        check_unchanged(token, self.seen)
        # The model gives this button to the task's doer. That does not hold for other hearers.
        for hearer in hearers(case, signals[self.button]):
            if hearer.task_spec.bpmn_id != self.button:
                alone.check_at_step(batch, hearer, {})
        by = actor.name if actor else None
        audience.task.note_acting(token, by)
        signal_within(case, signals[self.button], {}, by)
        for name in (actor.name, actor.made_by) if actor else ():
            audience.task.remember(token, name)


class ReportTaskError(_TaskCommand, frozen=True):
    code: str
    message: str = ""
    variables: Variables = {}
    actor: Actor | None = None

    def change(self, case: Case, batch: Batch) -> None:
        token, audience = self.open_task(case)
        if (actor := _doer(audience, self.actor)) is not None:
            audience.check_may_do(Viewer(batch, actor))
        alone.check_at_step(batch, token, admit_all(self.variables))
        alone.check_error(batch, token, self.code)
        error = business_error(case, self.code, self.message, self.variables)
        error.by = actor.name if actor else None
        token.deliver(error)
        for name in (actor.name, actor.made_by) if actor else ():
            audience.task.remember(token, name)


def _doer(audience: Audience, actor: Actor | None) -> Actor | None:
    """A task list has signed its user in itself, and has claimed the task under their name."""
    if actor is not None and actor.names_people and audience.assignee not in (None, actor.name):
        return Actor(audience.assignee or "", does_any_task=True)
    return actor


def business_error(case: Case, code: str, message: str, variables: Variables) -> Delivery:
    code = checked_name("An error code", code)
    packed = case.pack(admit_all(variables))
    return Delivery(variables=packed, error_code=code, error_message=storable(message))
