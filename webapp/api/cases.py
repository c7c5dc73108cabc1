"""Starting cases, and reading them."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any

from msgspec import Meta, Struct

from amends.engine.commands import StartCase, Started
from amends.engine.errors import Rejected
from amends.engine.runtime.effects import StepKind
from amends.engine.runtime.work import CaseState
from amends.engine.transactions import inspection
from amends.engine.transactions.reader import Reader
from amends.engine.views.export import export_case
from amends.models.cases import case_lists, timelines
from amends.models.db.schema import Record
from amends.webapp.api import held_to_forms
from amends.webapp.api.routing import Routes
from amends.webapp.api.shapes import (
    Input,
    Items,
    Listing,
    Name,
    Number,
    Paging,
    Results,
    Step,
    Variables,
    listing,
    results,
    shaped,
)
from amends.webapp.api.writes import keyed, request_key, write, write_all
from amends.webapp.context import engine, user
from amends.webapp.permissions import Permission
from amends.webapp.visibility import find_cases, visible_case

routes = Routes("cases")
ONE_CASE = "/cases/<case:case_id>"


class NewCase(Input):
    process: Name
    business_key: Name | None = None
    variables: Variables = {}
    version: Annotated[Number | None, Meta(description="By default the current one.")] = None
    request_id: Annotated[
        Name | None, Meta(description="Starts one case of the process, however late it repeats.")
    ] = None


class NewCases(Input):
    cases: Items[NewCase]


class Wait(Struct):
    step: int
    element: str
    kind: StepKind


class StartedCase(Struct):
    id: str
    is_new: Annotated[bool, Meta(description="False if its `request_id` has come before.")]
    waits_at: list[Wait]


class Case(Struct):
    id: str
    process: str
    version: int
    business_key: str | None
    state: CaseState
    started_at: datetime
    ended_at: datetime | None
    search: Annotated[dict[str, str], Meta(description="The variables in `amends.search`.")]


class CaseFilter(Paging):
    process: list[Name] = []
    state: list[CaseState] = []
    business_key: Name | None = None
    q: Annotated[str, Meta(description="An id, or how a key or searchable value begins.")] = ""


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


@routes.post("/cases", Permission.WORK, keeps_limits=True, status=201)
def start(body: NewCase) -> StartedCase:
    """Start a case."""
    return _started(write(_command(body, ()), Started))


@routes.post("/cases/batch", Permission.WORK, keeps_limits=True)
def start_many(body: NewCases) -> Results[StartedCase]:
    """Start many cases. Each is started or refused by itself."""
    commands = [_command(each, ("cases", str(n))) for n, each in enumerate(body.cases)]
    outcomes = write_all(keyed(commands, request_key(), Started))
    return Results(
        results(each if isinstance(each, Rejected) else _started(each) for each in outcomes)
    )


@routes.get("/cases", Permission.SEE_CASES, keeps_limits=True)
def index(query: CaseFilter) -> Listing[Case]:
    """List cases, newest first."""
    with engine().reading() as reader:
        states = query.state or list(CaseState)
        page = find_cases(
            reader, user(), query.process, states, query.q, query.cursor, query.business_key
        )
        return listing(_cases(reader, page.rows), page)


@routes.get(ONE_CASE, Permission.SEE_CASES, keeps_limits=True)
def show(case_id: str) -> Case:
    """Read a case."""
    with engine().reading() as reader:
        return _cases(reader, [visible_case(reader, user(), case_id)])[0]


@routes.get(f"{ONE_CASE}/variables", Permission.SEE_CASES, keeps_limits=True)
def variables(case_id: str) -> Variables:
    """Read a case's variables."""
    with engine().reading() as reader:
        visible_case(reader, user(), case_id)
        found = inspection.variables(reader, case_id, None)
    return dict(found)


@routes.get(f"{ONE_CASE}/steps", Permission.SEE_CASES, keeps_limits=True)
def steps(case_id: str, query: Paging) -> Listing[Step]:
    """List a case's open steps, those with an incident first."""
    with engine().reading() as reader:
        visible_case(reader, user(), case_id)
        page = case_lists.open_steps(reader.connection, case_id, query.cursor)
        return listing((shaped(Step, reader, row) for row in page.rows), page)


@routes.get(f"{ONE_CASE}/history", Permission.SEE_CASES, keeps_limits=True)
def history(case_id: str, query: Paging) -> Listing[HistoryEntry]:
    """List a case's history, newest first."""
    with engine().reading() as reader:
        visible_case(reader, user(), case_id)
        page = timelines.latest(reader.connection, case_id, query.cursor)
        return listing((shaped(HistoryEntry, reader, row) for row in page.rows), page)


@routes.get(f"{ONE_CASE}/export", Permission.OVERSEE, keeps_limits=True)
def export(case_id: str) -> dict[str, Any]:
    """Export a whole case, for an audit."""
    require_case(case_id)
    return export_case(engine(), case_id)


def require_case(case_id: str) -> None:
    with engine().reading() as reader:
        visible_case(reader, user(), case_id)


def _command(new: NewCase, path: Sequence[str]) -> StartCase:
    given = held_to_forms.at_start(new.process, new.version, new.variables, path)
    return StartCase(new.process, new.business_key, given, user().name, new.request_id, new.version)


def _started(started: Started) -> StartedCase:
    return StartedCase(started.case_id, started.is_new, [Wait(*each) for each in started.waits_at])


def _cases(reader: Reader, rows: Sequence[Record]) -> list[Case]:
    found = case_lists.search_values(reader.connection, (row.id for row in rows))
    return [
        Case(
            row.id,
            row.process_key,
            reader.version(row.version_id).number,
            row.business_key,
            CaseState(row.state),
            row.started_at,
            row.ended_at,
            found.get(row.id, {}),
        )
        for row in rows
    ]
