"""Incidents: their lists and groups, and what is known about one."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from msgspec import Struct

from amends.engine.access.principals import Permission
from amends.engine.access.visibility import Viewer
from amends.engine.door import Door, needs
from amends.engine.errors import NotFound, Phrase
from amends.engine.runtime.effects import Happened
from amends.engine.runtime.specs.jobs import JobTask
from amends.engine.runtime.work import IncidentKind
from amends.engine.transactions.reader import Reader
from amends.engine.views.cases import HistoryEntry
from amends.engine.views.explanations import explain
from amends.engine.views.rows import Model, Paged, Position, model_of, named, paged
from amends.models.cases import case_lists, timelines
from amends.models.db.filters import Filter, equal
from amends.models.db.schema import Record
from amends.models.work import incident_groups, incidents


class Incident(Struct):
    case_id: str
    number: int
    step: int
    process: str
    version: int
    version_id: int
    element: str
    name: str
    kind: IncidentKind
    cause: str
    details: dict[str, Any]
    opened_at: datetime
    explanation: str = ""
    business_key: str | None = None
    search: dict[str, str] = {}
    resolved_at: datetime | None = None
    resolved_by: str | None = None
    action: str | None = None
    reason: str | None = None


class IncidentGroup(Struct):
    """Open incidents with one cause at one element. It names the oldest of them."""

    size: int
    case_id: str
    number: int
    business_key: str | None
    process: str
    version_id: int
    element: str
    name: str
    kind: IncidentKind
    cause: str
    opened_at: datetime


class IncidentKey(Struct):
    case_id: str
    step: int
    number: int


class Known(NamedTuple):
    incident: Incident
    model: Model
    attempts: list[HistoryEntry]
    """Those that have failed."""
    group_size: int
    may_declare: bool
    """It is open at an unmarked step, so declaring its topic safe would let it be retried."""


@needs(Permission.OVERSEE)
def find(
    door: Door,
    position: Position,
    process: str | None = None,
    element: str | None = None,
    kind: str | None = None,
    case_id: str | None = None,
) -> Paged[Incident]:
    """The open ones, oldest first."""
    criteria = equal(process_key=process, element=element, kind=kind, case_id=case_id)
    with door.reading() as viewer:
        page = incident_groups.matching(viewer.connection, Filter(viewer.limit, criteria), position)
        return paged(viewer, page, _incidents(viewer, page.rows))


@needs(Permission.OVERSEE)
def groups(door: Door, position: Position) -> Paged[IncidentGroup]:
    """Largest first."""
    with door.reading() as viewer:
        page = incident_groups.groups(viewer.connection, position, viewer.limit)
        return paged(viewer, page, (named(IncidentGroup, viewer, row) for row in page.rows))


@needs(Permission.OVERSEE)
def show(door: Door, case_id: str, number: int) -> Known:
    """Open or resolved."""
    with door.reading() as viewer:
        row, connection = row_of(viewer, case_id, number), viewer.connection
        failed = timelines.of_steps(connection, case_id, [row.step], [Happened.ATTEMPT_FAILED])
        return Known(
            _incidents(viewer, [row], business_key=viewer.case(case_id).business_key)[0],
            model_of(viewer.version(row.version_id)),
            [named(HistoryEntry, viewer, each) for each in failed],
            incident_groups.size(connection, row, viewer.limit),
            row.resolved_at is None
            and row.kind == IncidentKind.OUTCOME_UNKNOWN
            and is_unmarked(viewer, row),
        )


@needs(Permission.OVERSEE)
def alike(door: Door, case_id: str, number: int, position: Position) -> Paged[Incident]:
    """The open incidents that have the cause of this one."""
    with door.reading() as viewer:
        example = row_of(viewer, case_id, number)
        page = incident_groups.members(viewer.connection, example, position, viewer.limit)
        return paged(viewer, page, _incidents(viewer, page.rows))


@needs(Permission.OVERSEE)
def keys_of_alike(
    door: Door, case_id: str, number: int, opened_until: datetime, most: int
) -> list[IncidentKey]:
    with door.reading() as viewer:
        example = row_of(viewer, case_id, number)
        rows = incident_groups.keys(viewer.connection, example, opened_until, most, viewer.limit)
    return [IncidentKey(*row) for row in rows]


@needs(Permission.OVERSEE)
def listed(door: Door, keys: Sequence[IncidentKey]) -> list[Incident]:
    """The chosen ones that are still open, for a lead to check before confirming."""
    wanted = {(key.case_id, key.number) for key in keys}
    with door.reading() as viewer:
        ids = sorted({key.case_id for key in keys})
        rows = incident_groups.of_cases(viewer.connection, ids, viewer.limit)
        return _incidents(viewer, [row for row in rows if (row.case_id, row.number) in wanted])


def is_unmarked(reader: Reader, row: Record) -> bool:
    job = reader.version(row.version_id).elements[row.element].activity
    return isinstance(job, JobTask) and job.is_unmarked


def row_of(viewer: Viewer, case_id: str, number: int) -> Record:
    if (row := incidents.find(viewer.connection, viewer.case(case_id).id, number)) is None:
        raise NotFound(Phrase("There is no such incident."))
    return row


def _incidents(reader: Reader, rows: Sequence[Record], **more: Any) -> list[Incident]:
    texts = case_lists.search_values(reader.connection, {row.case_id for row in rows})
    found = [
        named(Incident, reader, row, search=texts.get(row.case_id, {}), **more) for row in rows
    ]
    for each in found:
        each.explanation = explain(each.kind, each.details, each.name, datetime.isoformat)
    return found
