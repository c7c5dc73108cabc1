"""Taking, passing on and doing tasks."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from amends.engine import commands
from amends.engine.access import accounts, principals
from amends.engine.access.principals import Permission, Principal
from amends.engine.actors import Actor
from amends.engine.commands.notes import with_files
from amends.engine.commands.tasks import HasForm
from amends.engine.door import Door, needs
from amends.engine.errors import Conflict, Forbidden, Rejected
from amends.engine.forms.entries import Entered, FormRefused, Typed
from amends.engine.operations.entering import held_to_form
from amends.engine.operations.staffing import check_years
from amends.engine.runtime.names import checked_name
from amends.engine.runtime.seen import Seen
from amends.engine.transactions import inspection
from amends.engine.views import tasks
from amends.engine.views.steps import Step


@needs(Permission.WORK)
def claim(door: Door, case_id: str, step: int, *, for_person: str | None = None) -> None:
    """To claim it for someone else is to assign it, unless a third person has it."""
    if for_person in (None, door.by.name):
        door.run_on(case_id, commands.ClaimTask(case_id, step, door.by))
    else:
        door.run(
            commands.AssignTask(
                case_id, step, _assignee(door, for_person), door.by.name, unless_taken=True
            )
        )


@needs(Permission.WORK)
def claim_next(door: Door, which: tasks.ListName, wanted: tasks.Wanted) -> Step | None:
    """It is taken, or everyone who works down one list would be sent to the same task."""
    for task in tasks.find(door, which, wanted, 1).rows:
        with suppress(Conflict, Forbidden):
            if task.assignee is None:
                door.run(commands.ClaimTask(task.case_id, task.step, door.by))
            return task
    return None


@needs(Permission.WORK)
def release(door: Door, case_id: str, step: int) -> None:
    """A lead or a task list can also release a task that someone else has."""
    if _gives_tasks(door.by):
        door.run(commands.AssignTask(case_id, step, None, door.by.name))
    else:
        door.run_on(case_id, commands.ReleaseTask(case_id, step, door.by))


@needs(Permission.WORK)
def hand_over(door: Door, case_id: str, step: int, to: str) -> None:
    """To a colleague who could have taken it."""
    with door.reading() as viewer:
        viewer.case(case_id)
        colleague = principals.of_account(accounts.worker(viewer.connection, to))
    door.run(commands.HandOverTask(case_id, step, door.by, colleague))


@needs(Permission.WORK)
def put_off(door: Door, case_id: str, step: int, until: datetime | None) -> None:
    """None brings it back."""
    check_years(until)
    door.run_on(case_id, commands.SetFollowUp(case_id, step, door.by, until))


@needs(Permission.STEER)
def assign(door: Door, case_id: str, step: int, to: str | None) -> None:
    """To nobody, which gives it back to its candidates, if `to` is None."""
    give(door, case_id, step, to)


@needs(Permission.WORK)
def give(door: Door, case_id: str, step: int, to: str | None) -> None:
    """As `assign`, and open to a task list's token too."""
    door.run(commands.AssignTask(case_id, step, _assignee(door, to), door.by.name))


@needs(Permission.STEER)
def assign_many(
    door: Door, steps: Iterable[tuple[str, int]], to: str | None
) -> list[Rejected | None]:
    assignee = _assignee(door, to)
    return door.run_each([commands.AssignTask(*each, assignee, door.by.name) for each in steps])


@needs(Permission.WORK)
def complete(
    door: Door, case_id: str, step: int, entered: Entered, *, seen: Seen | None = None
) -> None:
    """They must be one to do it, the case must be as they saw it, and the form must fit."""
    command = commands.CompleteTask(case_id, step, {}, door.by, seen or {})
    if door.by.four_eyes == "exempt" and not isinstance(entered, Typed):
        with suppress(HasForm):  # They may send any variables, so with no form nothing is read.
            door.run(replace(command, variables=entered, unless_form=True))
            return
    try:
        (variables, files), rests_on = held_to_form(door, case_id, step, entered)
    except FormRefused:
        # Whoever may not do the task, or has a stale page, must hear that first.
        with door.reading() as viewer:
            command.check(inspection.load(viewer, case_id), viewer)
        raise
    command = replace(command, variables=variables, seen={**rests_on, **command.seen})
    door.run(with_files(command, case_id, door.by.name, files))


@needs(Permission.WORK)
def press(door: Door, case_id: str, step: int, button: str, *, seen: Seen | None = None) -> None:
    """One of the task's buttons, in place of its form. The same people may as may complete it."""
    door.run_on(case_id, commands.PressButton(case_id, step, button, door.by, seen or {}))


@needs(Permission.SEND_DATA)
def report_error(
    door: Door, case_id: str, step: int, code: str, message: str, variables: Mapping[str, Any]
) -> None:
    """Ends a task in a business error, for the model to catch."""
    door.run_on(case_id, commands.ReportTaskError(case_id, step, code, message, variables, door.by))


def _gives_tasks(by: Principal) -> bool:
    return by.names_people or by.may(Permission.STEER)


def _assignee(door: Door, name: str | None) -> Actor | None:
    """The users of a task list need no account. Anyone else must be able to sign in and do it."""
    if not _gives_tasks(door.by):
        raise Forbidden("Giving a task to someone else takes a lead, or a task list's token.")
    if name is None:
        return None
    name = checked_name("An assignee", name)
    with door.reading() as viewer:
        known = accounts.spelt_like(viewer.connection, name)
        if door.by.names_people and not known:
            return Actor(name)
        return principals.of_account(
            accounts.worker(viewer.connection, known[0] if len(known) == 1 else name)
        )
