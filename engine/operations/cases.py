"""Starting cases."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from amends.engine.access.principals import Permission
from amends.engine.commands import StartCase, Started
from amends.engine.door import Door, needs
from amends.engine.errors import Forbidden, Invalid, Rejected
from amends.engine.expressions.standalone import Standalone
from amends.engine.forms.entries import Entered, Typed, accept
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
            variables = accept(form, row.values, context) if form else row.values
        except Invalid as fault:
            raise Invalid(f"Line {row.line}: {fault}") from None
        found[row.line] = NewCase(key, row.key, variables, row.id)
    return found


def _command(door: Door, new: NewCase) -> StartCase:
    by, key, variables = door.by, new.business_key, new.entered
    if isinstance(variables, Typed) or is_held_to_forms(by):
        key, variables = _held_to_form(door, new)
    return StartCase(new.process, key, variables, by.name, new.request_id, new.version)


def _held_to_form(door: Door, new: NewCase) -> tuple[str | None, Mapping[str, Any]]:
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
        now = viewer.local_now
        variables = accept(form, variables, Standalone({}, now))
    return key, variables
