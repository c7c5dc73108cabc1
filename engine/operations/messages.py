"""Messages and signals."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from amends.engine.access.principals import Permission
from amends.engine.commands import Command, DeliverEvent, Receipt, SendMessage, SendSignal
from amends.engine.commands.cases import optional_name
from amends.engine.commands.events import StartByMessage
from amends.engine.commands.notes import with_files
from amends.engine.commands.promises import DismissMessage, SendAgain
from amends.engine.door import Door, needs
from amends.engine.errors import Conflict, NotFound, Rejected
from amends.engine.forms.entries import Accepted, Entered, Typed
from amends.engine.operations.entering import held_to_form, held_to_message_forms, is_held_to_forms
from amends.engine.runtime.names import checked_name
from amends.engine.transactions import matching
from amends.models.cases import messages
from amends.models.db.filters import Criterion
from amends.models.versions import processes

log = logging.getLogger("amends.engine")


@needs(Permission.SEND_DATA)
def send(
    door: Door,
    name: str,
    key: str | None,
    variables: Mapping[str, Any],
    message_id: str | None = None,
    *,
    keep: bool = True,
) -> Receipt:
    """It moves one waiting step, starts a case, or is kept."""
    if is_held_to_forms(door.by):
        variables = held_to_message_forms(door, name, key, variables)
    return door.run(SendMessage(name, key, variables, door.by.name, message_id, keep), Receipt)


@needs(Permission.SEND_DATA)
def send_to_case(
    door: Door, case_id: str, name: str, key: str | None, variables: Mapping[str, Any]
) -> Receipt:
    """With a key, the case must have that one too."""
    with door.reading() as viewer:
        has_key = key in (None, viewer.case(case_id).business_key)
        awaited = messages.awaited_by(viewer.connection, case_id) if has_key else []
    takers = [row for row in awaited if (row.kind, row.name) == ("message", name)]
    if len(takers) != 1:
        raise NotFound(f"{len(takers)} steps of this case wait for {name!r:.80}, and one must.")
    record(door, case_id, takers[0].step, variables)
    return Receipt("delivered", case_id)


@needs(Permission.SEND_DATA)
def send_to_matching(
    door: Door,
    name: str,
    key: str | None,
    variables: Mapping[str, Any],
    having: Mapping[str, Any],
    *,
    to_all: bool,
) -> list[Receipt]:
    """To the waiting steps whose cases have these variables. It is not kept.

    It starts a case if no step takes it, and with `to_all` in any event.
    """
    name, key = checked_name("A message's name", name), optional_name("A key", key)
    with door.reading() as viewer:
        most = matching.MOST_CASES + 1
        waiting = messages.listeners(viewer.connection, "message", name, key, most)
        tests = [Criterion(variable, "is", value) for variable, value in having.items()]
        fitting = set(matching.cases_with(viewer, [row.case_id for row in waiting], tests))
        starts = bool(processes.starts_on(viewer.connection, "message", name))
    takers = [row for row in waiting if row.case_id in fitting]
    if len(takers) > 1 and not to_all:
        raise Conflict(f"{len(takers)} steps wait for {name!r:.80} with these variables.")
    outcomes = door.run_made(takers, lambda row: _delivery(door, row.case_id, row.step, variables))
    receipts = []
    for row, outcome in zip(takers, outcomes, strict=True):
        if not isinstance(outcome, Rejected):
            receipts.append(Receipt("delivered", row.case_id))
        # A case outside the caller's limits, or one that has moved on meanwhile, is no taker.
        elif not (to_all and isinstance(outcome, NotFound | Conflict)):
            raise outcome
    if starts and (to_all or not receipts):
        if is_held_to_forms(door.by):
            variables = held_to_message_forms(door, name, key, variables)
        # Beside steps that have taken it, a key that is in use only means that no case is new.
        with suppress(*((Conflict,) if receipts else ())):
            receipts.append(door.run(StartByMessage(name, key, variables, door.by.name), Receipt))
    if not (receipts or to_all):
        raise NotFound(f"Nothing waits for {name!r:.80} with these variables.")
    return receipts


@needs(Permission.WORK)
def record(door: Door, case_id: str, step: int, entered: Entered) -> None:
    """Gives one step the message that it waits for, as when a report has come by mail."""
    door.run(_delivery(door, case_id, step, entered))


def _delivery(door: Door, case_id: str, step: int, entered: Entered) -> Command[None]:
    if isinstance(entered, Typed) or is_held_to_forms(door.by):
        accepted, _ = held_to_form(door, case_id, step, entered)
    else:
        accepted = Accepted(entered)
    command = DeliverEvent(case_id, step, accepted.variables, door.by.name)
    return with_files(command, case_id, door.by.name, accepted.files)


@needs(Permission.STEER, unlimited=True)
def redirect(door: Door, message_id: int, key: str) -> Receipt:
    """Sends a message that has found no case again, under a corrected key."""
    return door.run(SendAgain(message_id, key, door.by.name), Receipt)


@needs(Permission.STEER, unlimited=True)
def dismiss(door: Door, message_id: int) -> None:
    """Deletes a listed message or refusal. It has no case, and so only the log tells of it."""
    door.run(DismissMessage(message_id))
    log.info("%s has dismissed message %s.", door.by.name, message_id)


@needs(Permission.SEND_DATA, unlimited=True)
def signal(door: Door, name: str, variables: Mapping[str, Any]) -> int:
    """Gives the number of listeners."""
    return door.run(SendSignal(name, variables, door.by.name), int)
