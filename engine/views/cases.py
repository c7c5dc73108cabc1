"""Finding cases, and reading one: its data, steps, history and files."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from functools import partial
from typing import Annotated, Any

from msgspec import Meta, Struct

from amends.engine.access.passwords import digest
from amends.engine.access.principals import Permission
from amends.engine.access.visibility import Viewer
from amends.engine.deployment.files import File
from amends.engine.door import Door, needs
from amends.engine.engine import Engine
from amends.engine.errors import Conflict, NotFound, Phrase
from amends.engine.runtime.names import case_id_prefix, checked_name
from amends.engine.runtime.work import CaseState
from amends.engine.transactions import inspection
from amends.engine.transactions.reader import Reader
from amends.engine.views.processes import drawn
from amends.engine.views.rows import Cursor, Paged, Position, from_row, named, paged
from amends.engine.views.searches import search_for
from amends.engine.views.steps import ROWS_AT_ONCE, Step, steps_of
from amends.models.cases import (
    attachments,
    case_lists,
    case_lookup,
    removals,
    status_links,
    timelines,
)
from amends.models.db.filters import Criterion, Filter, equal
from amends.models.db.paging import Page
from amends.models.db.schema import Record
from amends.models.work import task_lists


class Place(Struct):
    element: str
    name: str
    incidents: int


class Case(Struct):
    id: str
    process: str
    version: int
    version_id: int
    business_key: str | None
    state: CaseState
    started_at: datetime
    ended_at: datetime | None
    search: Annotated[dict[str, str], Meta(description="The variables in `amends.search`.")] = {}
    at: Annotated[list[Place], Meta(description="Where its open steps are.")] = []
    stands: Annotated[
        list[str], Meta(description="Of an undone case: the steps whose undo was skipped.")
    ] = []


class HistoryEntry(Struct):
    number: int
    at: datetime
    kind: str
    process: str
    version: int
    element: str | None = None
    name: str | None = None
    step: int | None = None
    since: datetime | None = None
    actor: str | None = None
    details: dict[str, Any] = {}


class Attachment(Struct):
    number: int
    name: str
    size: int
    sha256: str
    by: str
    at: datetime


class Erasure(Struct):
    case_id: str
    process_key: str
    at: datetime
    actor: str | None
    reason: str


class Status(Struct):
    """All that a customer's link discloses."""

    state: CaseState
    started_at: datetime
    ended_at: datetime | None


@needs(Permission.SEE_CASES)
def find(
    door: Door,
    position: Position,
    processes: Collection[str] = (),
    states: Collection[str] = (),
    text: str = "",
    business_key: str | None = None,
) -> Paged[Case]:
    """Newest first. A search also finds the cases that they may open for a task of theirs."""
    with door.reading() as viewer:
        page = _page(viewer, position, processes, states, text, equal(business_key=business_key))
        return paged(viewer, page, cases_of(viewer, page.rows))


@needs(Permission.OVERSEE, unlimited=True)
def ids_of(door: Door, ids_or_keys: Iterable[str]) -> list[str]:
    """Each is a case's id, or a business key that only one case has."""
    names = [checked_name("A case's id or key", each) for each in ids_or_keys]
    with door.reading() as viewer:
        ids = case_lookup.existing(viewer.connection, names)
        by_key = case_lookup.with_keys(viewer.connection, set(names) - ids)
    return [name if name in ids else _only_one(name, by_key.get(name, [])) for name in names]


def _only_one(key: str, found: Sequence[Record]) -> str:
    if not found:
        raise NotFound(f"No case has the id or key '{key}'.")
    if len(found) > 1:
        choices = "".join(f"\n  {row.id}  {row.process_key}, {row.state}" for row in found[:20])
        raise Conflict(f"Several cases have the key '{key}'. Name one by its id:{choices}")
    return str(found[0].id)


@needs(Permission.SEE_CASES)
def show(door: Door, case_id: str) -> Case:
    with door.reading() as viewer:
        return cases_of(viewer, [viewer.case(case_id)])[0]


@needs(Permission.SEE_CASES)
def revision(door: Door, case_id: str) -> int:
    """It differs after every change."""
    with door.reading() as viewer:
        return int(viewer.case(case_id).revision)


@needs(Permission.SEE_CASES)
def variables(door: Door, case_id: str) -> dict[str, Any]:
    return dict(typed_variables(door, case_id))


@needs(Permission.SEE_CASES)
def typed_variables(door: Door, case_id: str) -> Mapping[str, Any]:
    """`types_of` gives their types."""
    with door.reading() as viewer:
        return inspection.variables(viewer, viewer.case(case_id).id, None)


@needs(Permission.SEE_CASES)
def steps(door: Door, case_id: str, position: Position) -> Paged[Step]:
    """The open ones, those with an incident first."""
    with door.reading() as viewer:
        case = viewer.case(case_id)
        page = case_lists.open_steps(viewer.connection, case_id, position)
        return paged(viewer, page, steps_of(viewer, page.rows, business_key=case.business_key))


@needs(Permission.SEE_CASES)
def history(door: Door, case_id: str, position: Position) -> Paged[HistoryEntry]:
    """Newest first."""
    with door.reading() as viewer:
        page = timelines.latest(viewer.connection, viewer.case(case_id).id, position)
        return paged(viewer, page, (named(HistoryEntry, viewer, row) for row in page.rows))


@needs(Permission.SEE_CASES)
def files(door: Door, case_id: str) -> list[Attachment]:
    with door.reading() as viewer:
        return files_of(viewer, viewer.case(case_id).id)


@needs(Permission.SEE_CASES)
def file(door: Door, case_id: str, number: int) -> File:
    with door.reading() as viewer:
        if (row := attachments.find(viewer.connection, viewer.case(case_id).id, number)) is None:
            raise NotFound(Phrase("There is no such file."))
    return File(row.name, row.content)


@needs(Permission.SEE_CASES)
def diagram(door: Door, case_id: str, version_id: int | None = None) -> str:
    """That of the case, or of a called process in which it has a step."""
    with door.reading() as viewer:
        own = viewer.case(case_id).version_id
        places = case_lists.positions(viewer.connection, [case_id]).get(case_id, [])
        if version_id not in (None, *(each.version_id for each in places)):
            raise NotFound(Phrase("This step is no longer open."))
        return drawn(viewer, version_id or own)


@needs(Permission.ERASE)
def erasures(door: Door) -> list[Erasure]:
    with door.reading() as viewer:
        rows = removals.all_erasures(viewer.connection)
    return [from_row(Erasure, row) for row in rows if door.by.limits.has_process(row.process_key)]


def status_behind(engine: Engine, token: str) -> Status | None:
    """The link's secret admits its holder, so this needs no door."""
    with engine.database.read() as connection:
        row = status_links.status_behind(connection, digest(token))
    return None if row is None else from_row(Status, row)


def cases_of(reader: Reader, rows: Sequence[Record]) -> list[Case]:
    ids = [row.id for row in rows]
    found, standing = case_lists.search_values(reader.connection, ids), still_standing(reader, rows)
    places = {
        case_id: [
            Place(r.element, reader.version(r.version_id).label(r.element), r.incidents) for r in at
        ]
        for case_id, at in case_lists.positions(reader.connection, ids).items()
    }
    return [
        named(
            Case,
            reader,
            r,
            search=found.get(r.id, {}),
            at=places.get(r.id, []),
            stands=standing.get(r.id, []),
        )
        for r in rows
    ]


def files_of(reader: Reader, case_id: str) -> list[Attachment]:
    return [
        from_row(Attachment, row, by=row.actor)
        for row in attachments.of_case(reader.connection, case_id)
    ]


@needs(Permission.SEE_CASES)
def every_one(
    door: Door,
    processes: Collection[str],
    states: Collection[str],
    text: str,
    since: datetime | None,
) -> Iterator[tuple[Case, dict[str, Any]]]:
    """All that `find` would list, each with its indexed variables, and numbers as numbers.

    It reads a piece at a time, so no connection is held while a slow client downloads.
    """
    started = [] if since is None else [Criterion("id", "at least", case_id_prefix(since))]

    def read(after: str, viewer: Viewer) -> tuple[list[tuple[Case, dict[str, Any]]], str | None]:
        page = _page(viewer, Cursor(after, ROWS_AT_ONCE), processes, states, text, started)
        values: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        for row in case_lists.search_rows(viewer.connection, (row.id for row in page.rows)):
            values[row.case_id][row.name] = Decimal(row.value) if row.is_number else row.value
        standing = still_standing(viewer, page.rows)
        piece = (named(Case, viewer, row, stands=standing.get(row.id, [])) for row in page.rows)
        return [(case, values[case.id]) for case in piece], page.next

    after: str | None = ""
    while after is not None:
        piece, after = door.report(partial(read, after))
        yield from piece


def _page(
    viewer: Viewer,
    position: Position,
    processes: Collection[str],
    states: Collection[str],
    text: str,
    criteria: list[Criterion],
) -> Page:
    search, by = search_for(viewer, text), viewer.by
    chosen = [row for row in viewer.deployed() if not processes or row.process_key in processes]
    keys = {row.process_key for row in viewer.visible_processes()} & {
        row.process_key for row in chosen
    }
    also = []
    if versions := viewer.older_versions_of([row for row in chosen if row.process_key not in keys]):
        also.append(case_lists.open_on(versions))
    if not by.oversees and (search or criteria):
        also.append(task_lists.cases_involving(viewer.person, [row.process_key for row in chosen]))
    criteria = [*criteria, Criterion("state", "in", list(states or CaseState))]
    if also and processes:  # Each of `also` says so too, but no index can use that.
        criteria.append(Criterion("process_key", "in", [row.process_key for row in chosen]))
    criteria += [Criterion("also", "is", each) for each in also]
    return case_lists.newest(viewer.connection, Filter(keys, criteria), search, position)


def still_standing(reader: Reader, rows: Sequence[Record]) -> dict[str, list[str]]:
    """For each of these cases that was undone: the names of the steps that were not."""
    undone = [row.id for row in rows if row.state == CaseState.COMPENSATED]
    found: dict[str, list[str]] = {}
    for record in inspection.left_standing(reader, undone):
        found.setdefault(record.case_id, []).append(
            reader.version(record.version_id).label(record.element)
        )
    return found
