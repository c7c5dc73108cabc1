"""A case's history as people read it: without the routing, and each undo paired with its step."""

from datetime import datetime
from typing import Any, NamedTuple

from msgspec import Struct

from amends.client.values import decode
from amends.engine.runtime.effects import Happened
from amends.engine.runtime.process import Process
from amends.engine.runtime.specs.triggers import MessageTrigger, SignalTrigger
from amends.engine.transactions.reader import Reader
from amends.engine.views.rows import Paged, Position, from_row, paged
from amends.models.cases import timelines
from amends.models.db.schema import Record

_DONE = (Happened.STEP_COMPLETED, Happened.LATE_SUCCESS)
_COMMENTING = (Happened.CASE_COMMENTED, Happened.CASE_FILE_ATTACHED)


class Ending(Struct):
    """An entry of the history, as another refers to it."""

    number: int
    kind: Happened
    at: datetime
    actor: str | None


class Entry(Ending):
    version_id: int
    element: str | None
    details: dict[str, Any]
    """Its variables are left packed, so that no large value is read."""
    undoes: Ending | None
    undone_by: Ending | None


class Comment(NamedTuple):
    number: int
    at: datetime
    actor: str
    text: str


def entries(reader: Reader, case_id: str, position: Position) -> Paged[Entry]:
    """The pages go from the latest to the earliest, and each has its oldest entry first."""
    page = timelines.latest(reader.connection, case_id, position)
    steps = {row.step for row in page.rows if row.step is not None}
    paired = timelines.of_steps(reader.connection, case_id, steps, [*_DONE, Happened.STEP_UNDONE])
    done = {row.step: row for row in paired if row.kind in _DONE}
    undone = {row.step: row for row in paired if row.kind == Happened.STEP_UNDONE}
    # An undo and the completion of its handler are one event to the reader.
    handlers = {
        _details(row)["handler_step"] for row in page.rows if row.kind == Happened.STEP_UNDONE
    }
    found = []
    for row in reversed(page.rows):
        details, is_done, is_undo = (
            _details(row),
            row.kind in _DONE,
            row.kind == Happened.STEP_UNDONE,
        )
        if (is_done and row.step in handlers) or _is_routing(reader.version(row.version_id), row):
            continue
        handled = done.get(details["handler_step"]) if is_undo else None
        found.append(
            from_row(
                Entry,
                row,
                actor=(handled or row).actor,
                details=(_details(handled) if handled else {}) | details,
                undoes=_ending(done.get(row.step)) if is_undo else None,
                undone_by=_ending(undone.get(row.step)) if is_done else None,
            )
        )
    return paged(reader, page, found)


def comments(reader: Reader, case_id: str) -> list[Comment]:
    """The latest ones, oldest first."""
    return [
        Comment(row.number, row.at, row.actor, text)
        for row in reversed(timelines.latest_of_kinds(reader.connection, case_id, _COMMENTING))
        if (text := _details(row).get("comment"))
    ]


def _ending(row: Record | None) -> Ending | None:
    return None if row is None else from_row(Ending, row)


def _details(row: Record) -> dict[str, Any]:
    details: dict[str, Any] = decode(row.details or "{}")
    return details


def _is_routing(process: Process, row: Record) -> bool:
    """What only a modeler would miss. The export has it all."""
    if row.kind == Happened.UNDO_STARTED:
        return True
    if row.kind != Happened.STEP_COMPLETED:
        return False
    element = process.elements[row.element]
    if element.tag == "boundaryEvent" and row.actor is None:
        # An error or a deadline has its own entry, under the step that it befell.
        return not isinstance(getattr(element, "trigger", None), MessageTrigger | SignalTrigger)
    if row.details:
        return False
    if element.tag == "endEvent" and element.scope is not process.spec:
        return True
    is_unnamed_event = element.tag.endswith("Event") and element.label == row.element
    return is_unnamed_event or element.tag.endswith("Gateway") or element.tag == "startEvent"
