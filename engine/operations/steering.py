"""What a lead does to cases and their steps. Every decision takes a reason, for the history.

Those that give `Proposed` have changed nothing yet: they wait for a second lead.
"""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, NamedTuple

from amends.engine import commands
from amends.engine.access.principals import Permission
from amends.engine.commands import Proposed
from amends.engine.commands.base import required_reason
from amends.engine.commands.corrections import SetByWorker
from amends.engine.door import Door, needs
from amends.engine.errors import Invalid, Phrase, Rejected
from amends.engine.operations.entering import held_to_fields
from amends.engine.retention import removal
from amends.engine.runtime.seen import Seen

_MAY_WAIT = Proposed | None


class NewDeadline(NamedTuple):
    case_id: str
    step: int
    due_at: datetime
    was: datetime | None
    """The deadline that the caller saw. If the step has another by now, nothing moves."""


@needs(Permission.STEER)
def correct(
    door: Door, case_id: str, variables: Mapping[str, Any], reason: str, *, seen: Seen | None = None
) -> Proposed | None:
    if not variables:
        raise Invalid(Phrase("Name a variable to correct."))
    values = held_to_fields(door, case_id, None, variables)
    return door.run(
        commands.SetVariables(case_id, values, door.by.name, required_reason(reason), seen or {}),
        _MAY_WAIT,
    )


@needs(Permission.SEND_DATA)
def set_variables(
    door: Door, case_id: str, variables: Mapping[str, Any], reason: str
) -> Proposed | None:
    """From a lead, a correction. A worker may set now what it could set with its job's result."""
    if door.by.may(Permission.DO_JOBS) and not door.by.may(Permission.STEER):
        return door.run(SetByWorker(case_id, variables, door.by.name, reason))
    return correct(door, case_id, variables, reason)


@needs(Permission.STEER)
def suspend(door: Door, case_id: str, reason: str) -> None:
    door.run(commands.SuspendCase(case_id, door.by.name, required_reason(reason)))


@needs(Permission.STEER)
def resume(door: Door, case_id: str, reason: str) -> None:
    door.run(commands.ResumeCase(case_id, door.by.name, required_reason(reason)))


@needs(Permission.STEER)
def cancel(door: Door, case_id: str, reason: str) -> None:
    """What the case has done stays as it is."""
    door.run(commands.CancelCase(case_id, door.by.name, required_reason(reason)))


@needs(Permission.STEER)
def undo(door: Door, case_id: str, reason: str, *, override: bool = False) -> None:
    door.run(commands.UndoCase(case_id, door.by.name, required_reason(reason), override))


@needs(Permission.STEER)
def cancel_many(
    door: Door, case_ids: Iterable[str], reason: str, *, with_undo: bool
) -> list[Rejected | None]:
    """It never overrides a point of no return: that is decided for one case at a time."""
    kind, reason = commands.UndoCase if with_undo else commands.CancelCase, required_reason(reason)
    return door.run_each([kind(case_id, door.by.name, reason) for case_id in case_ids])


@needs(Permission.STEER)
def undo_left_standing(door: Door, case_id: str, reason: str) -> None:
    door.run(commands.UndoLeftStanding(case_id, door.by.name, required_reason(reason)))


@needs(Permission.STEER)
def move(
    door: Door, case_id: str, step: int, to: str, reason: str, *, confirmed: bool = False
) -> Proposed | None:
    return door.run(
        commands.MoveStep(case_id, step, to, reason, door.by.name, confirmed), _MAY_WAIT
    )


@needs(Permission.STEER)
def set_priority(
    door: Door, steps: Iterable[tuple[str, int]], priority: int, reason: str
) -> list[Rejected | None]:
    reason = required_reason(reason)
    return door.run_each(
        [commands.SetPriority(*each, priority, reason, door.by.name) for each in steps]
    )


@needs(Permission.STEER)
def move_deadlines(
    door: Door, moves: Iterable[NewDeadline], reason: str
) -> list[datetime | Rejected]:
    """Each result is the deadline that the step then has."""
    reason, by = required_reason(reason), door.by.name
    return door.run_each(
        [commands.MoveDeadline(m.case_id, m.step, m.due_at, reason, by, m.was) for m in moves],
        datetime,
    )


@needs(Permission.ERASE)
def erase(door: Door, case_id: str, reason: str) -> None:
    """Removes a finished case with all its data, for good."""
    reason = required_reason(reason)
    door.write(
        lambda viewer: removal.erase_case(viewer, viewer.case(case_id).id, door.by.name, reason)
    )


@needs(Permission.ERASE)
def check_erasable(door: Door, case_id: str) -> None:
    with door.reading() as viewer:
        removal.check_erasable(viewer, viewer.case(case_id))
