"""One decision for many open steps. Each stands alone: one that is refused stops no other."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

from amends.engine.commands import AssignTask, Command, MoveDeadline, SetPriority, UndoCase
from amends.engine.commands.base import required_reason
from amends.engine.engine import Engine
from amends.models.db.schema import Record
from amends.webapp import colleagues
from amends.webapp.accounts import User

MAX_AT_ONCE = 5000

Outcomes = list[tuple[Record, Any]]
"""Each step, with what its command answered or the `Rejected` that it met."""


def reassign(engine: Engine, user: User, steps: Sequence[Record], to: str | None) -> Outcomes:
    """To nobody, which gives them back to their candidates, if `to` is None."""
    if to is not None:
        colleagues.named(to, *{row.called_from or row.process_key for row in steps})
    return _each(engine, steps, lambda row: AssignTask(row.case_id, row.step, to, user.name))


def set_priority(
    engine: Engine, user: User, steps: Sequence[Record], priority: int, reason: str
) -> Outcomes:
    reason = required_reason(reason)
    return _each(
        engine, steps, lambda row: SetPriority(row.case_id, row.step, priority, reason, user.name)
    )


def move_deadlines(
    engine: Engine,
    user: User,
    steps: Sequence[Record],
    new_deadline: Callable[[Record], datetime],
    reason: str,
) -> Outcomes:
    reason = required_reason(reason)

    def move(row: Record) -> MoveDeadline:
        return MoveDeadline(row.case_id, row.step, new_deadline(row), reason, user.name, row.due_at)

    return _each(engine, steps, move)


def cancel_with_undo(engine: Engine, user: User, steps: Sequence[Record], reason: str) -> Outcomes:
    """It never overrides a point of no return: that is decided for one case, on its own page."""
    reason = required_reason(reason)
    return _each(engine, one_a_case(steps), lambda row: UndoCase(row.case_id, user.name, reason))


def one_a_case(steps: Sequence[Record]) -> list[Record]:
    return list({row.case_id: row for row in steps}.values())


def _each(
    engine: Engine, steps: Sequence[Record], command: Callable[[Record], Command[Any]]
) -> Outcomes:
    return list(zip(steps, engine.execute_all([command(row) for row in steps]), strict=True))
