"""One decision for many open steps. Each stands alone: one that is refused stops no other."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any

from amends.engine.commands import AssignTask, Command, MoveDeadline, SetPriority, UndoCase
from amends.engine.commands.base import required_reason
from amends.engine.engine import Engine
from amends.engine.errors import Invalid
from amends.engine.phrases import Phrase
from amends.models import step_lists
from amends.models.schema import Record
from amends.webapp.accounts import User, find_user
from amends.webapp.permissions import Permission, allows

MAX_AT_ONCE = 5000

Outcomes = list[tuple[Record, Any]]
"""Each step, with what its command answered or the `Rejected` that it met."""


def reassign(engine: Engine, user: User, steps: Sequence[Record], to: str | None) -> Outcomes:
    """To nobody, which gives them back to their candidates, if `to` is None."""
    if to is not None:
        _check_could_do(engine, to, steps)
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


def _check_could_do(engine: Engine, name: str, steps: Sequence[Record]) -> None:
    """A task that its assignee cannot open would wait unseen."""
    assignee = find_user(engine.database, name)
    if assignee is None or assignee.disabled or not allows(assignee, Permission.WORK):
        raise Invalid(Phrase("'%(name)s' is nobody who can do tasks.", name=name))
    keys = {(row.case_id, row.step) for row in steps}
    with engine.reading() as reader:
        anywhere = step_lists.Selection(now=reader.now, limit=None)
        theirs = step_lists.Selection(now=reader.now, limit=assignee.processes)
        counts = {len(step_lists.named(reader.connection, s, keys)) for s in (anywhere, theirs)}
    if len(counts) > 1:
        raise Invalid(Phrase("'%(name)s' is limited to other processes.", name=name))


def _each(
    engine: Engine, steps: Sequence[Record], command: Callable[[Record], Command[Any]]
) -> Outcomes:
    return list(zip(steps, engine.execute_all([command(row) for row in steps]), strict=True))
