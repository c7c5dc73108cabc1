"""Starting cases."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from amends.engine.access.principals import Permission
from amends.engine.commands import Command, StartCase, Started
from amends.engine.commands.notes import with_files
from amends.engine.door import Door, needs
from amends.engine.errors import Forbidden, Invalid, Rejected
from amends.engine.expressions.standalone import Standalone
from amends.engine.forms.entries import Accepted, Entered, Typed, accept
from amends.engine.forms.sheets import Spelling, read_sheet
from amends.engine.operations.entering import is_held_to_forms


class NewCase(NamedTuple):
    process: str
    business_key: str | None = None
    entered: Entered = {}
    request_id: str | None = None
    """A second start with this id starts nothing."""
    version: int | None = None
    """By default, the current one."""


@needs(Permission.WORK)
def start(door: Door, new: NewCase) -> Started:
    return door.run(_command(door, new), Started)


@needs(Permission.WORK)
def start_many(door: Door, cases: Sequence[NewCase]) -> list[Started | Rejected]:
    """Each is started or refused by itself."""
    return door.run_made(cases, partial(_command, door), Started)


@needs(Permission.WORK)
def from_sheet(door: Door, key: str, content: bytes, spelling: Spelling) -> dict[int, NewCase]:
    """A case to start for each row of a CSV file, by line. Every row must fit the start form."""
    with door.reading() as viewer:
        door.by.limits.check_process(key)
        form = viewer.visible_process(key).start_form
    context = Standalone({}, viewer.local_now)
    found = {}
    for row in read_sheet(content, form, spelling):
        try:
            variables = accept(form, row.values, context).variables if form else row.values
        except Invalid as fault:
            raise Invalid(f"Line {row.line}: {fault}") from None
        found[row.line] = NewCase(key, row.key, variables, row.id)
    return found


def _command(door: Door, new: NewCase) -> Command[Started]:
    by, key = door.by, new.business_key
    if isinstance(new.entered, Typed) or is_held_to_forms(by):
        key, accepted = _held_to_form(door, new)
    else:
        accepted = Accepted(new.entered)
    command = StartCase(new.process, key, accepted.variables, by.name, new.request_id, new.version)
    return with_files(command, None, by.name, accepted.files)


def _held_to_form(door: Door, new: NewCase) -> tuple[str | None, Accepted]:
    sends_data = door.by.may(Permission.SEND_DATA)
    with door.reading() as viewer:
        door.by.limits.check_process(new.process)
        process = viewer.visible_process(new.process)
        if new.version not in (None, process.number):
            if not sends_data:
                raise Forbidden("This token's role starts only the current version.")
            process = viewer.model(new.process, new.version)
    form, key, variables = process.start_form, (new.business_key or "").strip() or None, new.entered
    if isinstance(variables, Typed) or form is not None or not sends_data:
        return key, accept(form, variables, Standalone({}, viewer.local_now))
    return key, Accepted(variables)
