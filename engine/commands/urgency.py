"""What a lead does to make a step more or less urgent."""

from datetime import datetime, timedelta
from typing import cast

from amends.engine.commands import alone
from amends.engine.commands.base import CaseCommand, find_step, required_reason
from amends.engine.errors import Conflict, Invalid, Phrase
from amends.engine.runtime import deadlines
from amends.engine.runtime.case import Case
from amends.engine.runtime.effects import Happened, StepKind
from amends.engine.runtime.projection import waiting_kind
from amends.engine.runtime.specs.tasks import UserTask
from amends.engine.runtime.token import Token
from amends.engine.runtime.work import TaskWork
from amends.engine.transactions.batch import Batch

MAX_PRIORITY = 999_999_999
_FURTHEST = timedelta(days=36_500)


class MoveDeadline(CaseCommand[datetime], frozen=True):
    """Move a step's deadline, with its timer. Returns the step's earliest deadline afterwards."""

    step: int
    due_at: datetime
    reason: str
    by: str | None = None
    was: datetime | None = None
    """The deadline that the caller saw. If the step shows another by now, nothing moves."""

    def change(self, case: Case, batch: Batch) -> datetime:
        reason, token = required_reason(self.reason), _open_step(case, self.step)
        now = case.host.now
        if self.due_at.tzinfo is not None and self.due_at <= now:
            raise Invalid(Phrase("That time has passed. Move the deadline into the future."))
        if self.due_at.tzinfo is None or self.due_at >= now + _FURTHEST:
            raise Invalid(
                Phrase("A deadline must be in the next 100 years, and name its time zone.")
            )
        found = deadlines.nearest(token)
        if found is None or waiting_kind(token) is StepKind.DOUBT:
            raise Conflict(Phrase("'%(step)s' has no deadline.", step=token.task_spec.label))
        holder, old = found
        if old.due_at != self.due_at:
            if self.was not in (None, old.due_at):
                raise Conflict(
                    Phrase(
                        "The deadline of '%(step)s' has changed meanwhile.",
                        step=token.task_spec.label,
                    )
                )
            if self.due_at < old.due_at:
                alone.check_timers_hurried(batch, holder)
            deadlines.move(holder, old, self.due_at, self.by, reason)
        return (deadlines.nearest(token) or found)[1].due_at


class SetPriority(CaseCommand[None], frozen=True):
    """Set a task's priority. Higher comes first."""

    step: int
    priority: int
    reason: str
    by: str | None = None

    def change(self, case: Case, batch: Batch) -> None:
        reason, token = required_reason(self.reason), _open_step(case, self.step)
        if abs(self.priority) > MAX_PRIORITY:
            raise Invalid(Phrase("A priority has at most nine digits."))
        if waiting_kind(token) is not StepKind.TASK:
            raise Conflict(
                Phrase(
                    "'%(step)s' is no open task, so it has no priority.", step=token.task_spec.label
                )
            )
        work = token.work_as(TaskWork)
        if work.priority != self.priority:
            was, work.priority = work.priority, self.priority
            cast("UserTask", token.task_spec).note_change(token, priority=was)
            token.touch()
            case.note(
                Happened.TASK_PRIORITY_SET, token, by=self.by, reason=reason, priority=self.priority
            )


def _open_step(case: Case, step: int) -> Token:
    token = find_step(case, step)
    if token is None or (waiting_kind(token) is None and token.incident is None):
        raise Conflict(Phrase("This step is no longer open."))
    return token
