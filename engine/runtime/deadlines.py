"""Finds the deadline that applies to a step, and moves it."""

from collections.abc import Iterator
from datetime import datetime
from typing import cast

from amends.engine.runtime.effects import Happened
from amends.engine.runtime.specs.listeners import Listener
from amends.engine.runtime.specs.tasks import UserTask
from amends.engine.runtime.specs.triggers import TimerTrigger, Timing
from amends.engine.runtime.token import Token
from amends.engine.runtime.work import Deadline, TaskWork, TimerWait


def nearest(token: Token) -> tuple[Token, Deadline] | None:
    """The earliest deadline of the step and of all around it, with the token that has it."""
    found = None
    around: Token | None = token
    # Deadlines of the normal flow do not apply to an undo.
    while around is not None and not around.task_spec.stops_errors:
        deadline = around.deadline
        if deadline is not None and (found is None or deadline.due_at < found[1].due_at):
            found = around, deadline
        around = around.owner
    return found


def move(holder: Token, old: Deadline, due_at: datetime, by: str | None, reason: str) -> None:
    """Move one deadline with its timers. Another may then be the earliest, and take its place."""
    case, work = holder.case, holder.work
    timers = [wait for wait, _ in _running_timers(holder) if wait.due_at == old.due_at]
    for wait in timers:
        wait.due_at = due_at
    # A timer that has fired does not fire again; a task's due date can pass once more.
    if isinstance(work, TaskWork) and work.passes_at == (
        old.due_at if timers or work.passes_at else None
    ):
        work.passes_at = due_at
        cast("UserTask", holder.task_spec).note_change(holder, dueDate=old.due_at)
    warn_at = max(old.start, old.warn_at + (due_at - old.due_at))
    holder.deadline = Deadline(old.start, warn_at, due_at, old.warned and warn_at <= case.host.now)
    tighten_to_pending(holder)
    case.note(Happened.DEADLINE_MOVED, holder, by=by, reason=reason, due_at=due_at, was=old.due_at)
    inside = [holder]
    for token in inside:  # Their step rows show the deadline, so save them again.
        token.touch()
        inside.extend(token.below())


def tighten_to_pending(holder: Token) -> None:
    for start, due_at, timing in _pending(holder):
        warn_at = timing.warn_at.moment(start, due_at, timing.place(holder.case.host))
        holder.tighten_deadline(Deadline(start, warn_at, due_at))


def _running_timers(holder: Token) -> Iterator[tuple[TimerWait, Timing]]:
    for child in holder.loaded_children.values():
        spec = child.task_spec
        if (
            isinstance(spec, Listener)
            and isinstance(spec.trigger, TimerTrigger)
            and isinstance(child.work, TimerWait)
            and spec.is_listening(child)
        ):
            yield child.work, spec.trigger.timing


def _pending(holder: Token) -> Iterator[tuple[datetime, datetime, Timing]]:
    for wait, timing in _running_timers(holder):
        if wait.due_at is not None:
            yield wait.start, wait.due_at, timing
    spec, work = holder.task_spec, holder.work
    if isinstance(spec, UserTask) and isinstance(work, TaskWork) and work.passes_at is not None:
        yield holder.since, work.passes_at, spec.timing
