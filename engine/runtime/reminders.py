"""Notes in the history that a deadline is at risk, or that a task's due date has passed.

Neither moves the case. A reminder is a timer row like any other, so it fires once, on one node.
"""

from datetime import datetime

from amends.engine.runtime.effects import Happened
from amends.engine.runtime.token import Token
from amends.engine.runtime.work import CaseState, Stage, TaskWork


def reminder_step(token_id: int) -> int:
    """The `step` of a reminder's timer row: negative, so as not to clash with the token's timer."""
    return -token_id


def split_timer_step(step: int) -> tuple[int, bool]:
    """The id of the token that a timer row belongs to, and whether the row is a reminder."""
    return abs(step), step < 0


def next_reminder(token: Token) -> datetime | None:
    case, deadline = token.case, token.deadline
    if deadline is None or token.stage is not Stage.WAIT:
        return None
    if case.state is CaseState.SUSPENDED or case.ended_at is not None:
        return None
    if not deadline.warned:
        return min(deadline.warn_at, deadline.due_at)
    return token.work.passes_at if isinstance(token.work, TaskWork) else None


def remind(token: Token) -> None:
    case, deadline, work = token.case, token.deadline, token.work
    now = case.host.now
    token.touch()
    if deadline is not None and not deadline.warned and next_reminder(token) is not None:
        deadline.warned = True
        # After an outage it may be too late for a warning.
        if now < deadline.due_at:
            case.note(Happened.DEADLINE_AT_RISK, token, due_at=deadline.due_at)
    if isinstance(work, TaskWork) and work.passes_at is not None and work.passes_at <= now:
        case.note(Happened.DEADLINE_PASSED, token, due_at=work.passes_at)
        work.passes_at = None
