"""What people do with tasks."""

from amends.engine.actors import Actor
from amends.engine.commands.base import CaseCommand, Variables, find_step
from amends.engine.errors import Conflict, NotFound
from amends.engine.runtime.case import Case
from amends.engine.runtime.incidents import storable
from amends.engine.runtime.names import checked_name
from amends.engine.runtime.specs.tasks import UserTask
from amends.engine.runtime.token import Token
from amends.engine.runtime.values import admit_all
from amends.engine.runtime.work import CaseState, Delivery, Stage


class _TaskCommand(CaseCommand[None], frozen=True):
    step: int

    def open_task(self, case: Case, actor: Actor | None) -> tuple[Token, UserTask]:
        """With an actor, it also checks that they may do the task."""
        token = find_step(case, self.step)
        if token is None or token.stage is not Stage.WAIT or token.inbox:
            raise Conflict("This task is no longer open.")
        if not isinstance(task := token.task_spec, UserTask):
            raise NotFound(f"'{task.label}' is not a task.")
        if token.incident is not None:
            raise Conflict(f"'{task.label}' is stopped by an incident.")
        if case.state is CaseState.SUSPENDED:
            raise Conflict("The case is suspended.")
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
        task.assign(token, None, self.actor.name)


class AssignTask(_TaskCommand, frozen=True):
    """Give a task to anyone who is not barred from it. The caller checks who may do that."""

    assignee: str | None
    by: str | None = None

    def change(self, case: Case) -> None:
        token, task = self.open_task(case, None)
        assignee = None if self.assignee is None else checked_name("An assignee", self.assignee)
        if assignee is not None:
            task.check_not_barred(token, assignee)
        task.assign(token, assignee, self.by)


class CompleteTask(_TaskCommand, frozen=True):
    variables: Variables = {}
    actor: Actor | None = None
    """Without one, the task's assignment is not checked."""

    def change(self, case: Case) -> None:
        token, task = self.open_task(case, self.actor)
        task.complete(token, admit_all(self.variables), self.actor.name if self.actor else None)


class ReportTaskError(_TaskCommand, frozen=True):
    code: str
    message: str = ""
    variables: Variables = {}
    actor: Actor | None = None

    def change(self, case: Case) -> None:
        token, _ = self.open_task(case, self.actor)
        error = business_error(case, self.code, self.message, self.variables)
        error.by = self.actor.name if self.actor else None
        token.deliver(error)


def business_error(case: Case, code: str, message: str, variables: Variables) -> Delivery:
    code = checked_name("An error code", code)
    packed = case.pack(admit_all(variables))
    return Delivery(variables=packed, error_code=code, error_message=storable(message))
