"""What people do with tasks."""

from collections.abc import Callable
from datetime import datetime

from amends.engine.actors import Actor
from amends.engine.commands.base import CaseCommand, Variables, find_step
from amends.engine.errors import Conflict, Invalid, NotFound, Phrase
from amends.engine.runtime.case import Case
from amends.engine.runtime.effects import Happened
from amends.engine.runtime.incidents import storable
from amends.engine.runtime.names import checked_name
from amends.engine.runtime.specs.tasks import UserTask
from amends.engine.runtime.token import Token
from amends.engine.runtime.values import admit_all
from amends.engine.runtime.work import CaseState, Delivery, Stage, TaskWork
from amends.engine.transactions.batch import Batch
from amends.models.work import done_tasks


class _TaskCommand(CaseCommand[None], frozen=True):
    step: int

    def open_task(self, case: Case, actor: Actor | None) -> tuple[Token, UserTask]:
        """With an actor, it also checks that they may do the task."""
        token = find_step(case, self.step)
        if token is None or token.stage is not Stage.WAIT or token.inbox:
            raise Conflict(Phrase("This task is no longer open."))
        if not isinstance(task := token.task_spec, UserTask):
            raise NotFound(Phrase("'%(step)s' is not a task.", step=task.label))
        if token.incident is not None:
            raise Conflict(Phrase("'%(step)s' is stopped by an incident.", step=task.label))
        if case.state is CaseState.SUSPENDED:
            raise Conflict(Phrase("The case is suspended."))
        if actor is not None:
            task.check_may_do(token, actor)
        return token, task


class ClaimTask(_TaskCommand, frozen=True):
    actor: Actor

    def change(self, case: Case) -> None:
        token, task = self.open_task(case, self.actor)
        task.assign(token, self.actor.name, self.actor.name)


class ReleaseTask(_TaskCommand, frozen=True):
    actor: Actor

    def change(self, case: Case) -> None:
        token, task = self.open_task(case, self.actor)
        _set_follow_up(token, None, self.actor.name)
        task.assign(token, None, self.actor.name)


class AssignTask(_TaskCommand, frozen=True):
    """Give a task to anyone who is not barred from it. The caller checks who may do that."""

    assignee: str | None
    by: str | None = None
    unless_taken: bool = False

    def change(self, case: Case) -> None:
        token, task = self.open_task(case, None)
        taken_by = token.work_as(TaskWork).assignee
        if self.unless_taken and taken_by not in (None, self.assignee):
            raise Conflict(Phrase("%(name)s has taken '%(step)s'.", name=taken_by, step=task.label))
        assignee = None if self.assignee is None else checked_name("An assignee", self.assignee)
        if assignee is not None:
            task.check_not_barred(token, assignee)
        task.assign(token, assignee, self.by)


class HandOverTask(_TaskCommand, frozen=True):
    """Pass a task from someone who may do it to a colleague who could have taken it."""

    actor: Actor
    colleague: Actor

    def change(self, case: Case) -> None:
        token, task = self.open_task(case, self.actor)
        task.check_may_receive(token, self.colleague)
        _set_follow_up(token, None, self.actor.name)
        task.assign(token, self.colleague.name, self.actor.name)


class SetFollowUp(_TaskCommand, frozen=True):
    """Put a task off. That also assigns it, since it leaves the colleagues' lists too."""

    actor: Actor
    at: datetime | None

    def change(self, case: Case) -> None:
        token, task = self.open_task(case, self.actor)
        if self.at is not None:
            if self.at <= case.host.now:
                raise Invalid(Phrase("A follow-up date must lie in the future."))
            assignee = token.work_as(TaskWork).assignee or self.actor.name
            task.assign(token, assignee, self.actor.name)
        _set_follow_up(token, self.at, self.actor.name)


def _set_follow_up(token: Token, at: datetime | None, by: str) -> None:
    work = token.work_as(TaskWork)
    if at != work.follow_up_at:
        work.follow_up_at = at
        token.touch()
        token.case.note(Happened.TASK_FOLLOW_UP_SET, token, by=by, follow_up_at=at)


class CompleteTask(_TaskCommand, frozen=True):
    variables: Variables = {}
    actor: Actor | None = None
    """Without one, the task's assignment is not checked."""

    def prepare(self, batch: Batch) -> Callable[[], None]:
        batch.want(self.case_id)

        def apply() -> None:
            with batch.changing(self.case_id) as case:
                token, task = self.open_task(case, None)
                absent = task.check_may_do(token, self.actor) if self.actor else None
                by = self.actor.name if self.actor else None
                task.complete(token, admit_all(self.variables), by, in_place_of=absent)
            if by is not None:
                place = task.process.version_id, task.process.key, task.bpmn_id
                row = done_tasks.DoneRow(self.case_id, self.step, *place, by, batch.now)
                batch.rows[done_tasks.ADD].append(row)

        return apply


class ReportTaskError(_TaskCommand, frozen=True):
    code: str
    message: str = ""
    variables: Variables = {}
    actor: Actor | None = None

    def change(self, case: Case) -> None:
        token, task = self.open_task(case, self.actor)
        error = business_error(case, self.code, self.message, self.variables)
        error.by = self.actor.name if self.actor else None
        token.deliver(error)
        task.remember(token, error.by)


def business_error(case: Case, code: str, message: str, variables: Variables) -> Delivery:
    code = checked_name("An error code", code)
    packed = case.pack(admit_all(variables))
    return Delivery(variables=packed, error_code=code, error_message=storable(message))
