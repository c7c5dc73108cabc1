"""A history entry as a CloudEvent."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from functools import partial
from typing import Any
from urllib.parse import quote

from msgspec import Struct

from amends.client.values import decode
from amends.engine.runtime.effects import Happened
from amends.engine.runtime.event_types import event_type
from amends.engine.runtime.values import Packed
from amends.engine.transactions import inspection
from amends.engine.transactions.lookup import Lookup
from amends.engine.transactions.reader import Reader
from amends.models.db.schema import Record

# Only what is named here leaves the system, so a new detail in the history stays private.
_FACTS = frozenset(
    {"action", "assignee", "attempt", "code", "due_at", "handler", "handler_step"}
    | {"incident", "incident_kind", "outcome", "priority", "timer"}
    | {"from_version", "to_version", "to", "in_doubt"}
)
_FREE_TEXT = frozenset({"cause", "message", "reason"})


class Disclosure(Struct, frozen=True):
    """What an event carries beyond ids and names. By default, nothing."""

    variables: tuple[str, ...] = ()
    free_text: bool = False


NOTHING_PRIVATE = Disclosure()


class EventData(Struct, omit_defaults=True):
    process: str
    version: int
    case_id: str
    business_key: str | None
    entry: int
    """Its number in the case's history."""
    element: str | None = None
    element_name: str | None = None
    step: int | None = None
    called_process: str | None = None
    called_version: int | None = None
    by: str | None = None
    details: dict[str, Any] = {}
    variables: dict[str, Any] | None = None


class Event(Struct, kw_only=True):
    """Encode it with `values.encode`, which keeps decimals exact."""

    specversion: str = "1.0"
    id: str
    source: str
    type: str
    subject: str
    time: datetime
    datacontenttype: str = "application/json"
    data: EventData


def event_id(case_id: str, number: int) -> str:
    return f"{case_id}_{number}"


def events_of(reader: Reader, entries: Sequence[Record], disclosure: Disclosure) -> list[Event]:
    cases = Lookup(partial(_held_now, reader, disclosure.variables))
    for entry in entries:
        cases.want(entry.case_id)
    return [_event(reader, cases, entry, disclosure) for entry in entries]


def _held_now(reader: Reader, names: Collection[str], case_ids: Iterable[str]) -> dict[str, Packed]:
    """Only these variables are kept: a page of whole cases could fill the memory."""
    found: dict[str, Packed] = {}
    for case in inspection.load_all(reader, case_ids):
        held = case.task_tree.data
        found[case.id] = case.pack({name: held[name] for name in names if name in held})
    return found


def _event(reader: Reader, cases: Lookup[Packed], entry: Record, disclosure: Disclosure) -> Event:
    process = reader.version(entry.case_version_id)
    data = EventData(process.key, process.number, entry.case_id, entry.business_key, entry.number)
    data.step, data.by = entry.step, entry.actor
    owner = reader.version(entry.version_id)
    if owner.key == process.key:
        data.version = owner.number  # The case may have been migrated since.
    if entry.element is not None:
        data.element, data.element_name = entry.element, owner.label(entry.element)
        if owner.key != process.key:
            data.called_process, data.called_version = owner.key, owner.number
    details = decode(entry.details) if entry.details else {}
    # The message that a step received is a name from the model; that of an error is free text.
    shows_text = disclosure.free_text or entry.kind == Happened.MESSAGE_RECEIVED
    data.details = {
        name: value
        for name, value in details.items()
        if name in _FACTS or (shows_text and name in _FREE_TEXT)
    }
    if entry.kind == Happened.INCIDENT_OPENED:
        data.details["incident"] = entry.number
    if disclosure.variables:
        is_only_asked_for = entry.kind in (Happened.CHANGE_PROPOSED, Happened.TASK_SUBMITTED)
        written = Packed(**{} if is_only_asked_for else details.get("variables", {}))
        data.variables = _variables(reader, cases, entry.case_id, written, disclosure.variables)
    return Event(
        id=event_id(entry.case_id, entry.number),
        source=f"/amends/processes/{quote(process.key, safe='')}",
        type=event_type(entry.kind),
        subject=entry.case_id,
        time=entry.at,
        data=data,
    )


def _variables(
    reader: Reader, cases: Lookup[Packed], case_id: str, written: Packed, names: Collection[str]
) -> dict[str, Any]:
    """What the entry itself recorded, and otherwise what the case holds now."""
    found = _unpacked(reader, case_id, written, names)
    missing = [name for name in names if name not in found]
    if missing and (held := cases.get(case_id)) is not None:
        found |= _unpacked(reader, case_id, held, missing)
    return found


def _unpacked(
    reader: Reader, case_id: str, packed: Packed, names: Collection[str]
) -> dict[str, Any]:
    found = {name: packed.small[name] for name in names if name in packed.small}
    for name in packed.large.keys() & names:
        found[name] = decode(reader.large_value(case_id, packed.large[name]))
    return found
