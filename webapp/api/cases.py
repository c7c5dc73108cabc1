"""Starting cases, and reading them."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from amends.engine.errors import Rejected
from amends.engine.operations import cases as starting
from amends.engine.operations import imports
from amends.engine.views import cases
from amends.engine.views.export import export_case
from amends.engine.views.steps import Step
from amends.engine.views.terms import CaseState, Started, StepKind
from amends.webapp.api.routing import Routes
from amends.webapp.api.shapes import (
    Input,
    Items,
    Listing,
    Name,
    Number,
    Paging,
    Results,
    Variables,
    listing,
    results_of,
)
from amends.webapp.context import door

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


class Workflows(Input):
    workflows: Annotated[
        Items[dict[str, Any]], Meta(description="As SpiffWorkflow 2 or 3 has serialized them.")
    ]
    version: Annotated[Number | None, Meta(description="By default the current one.")] = None
    key_variable: Annotated[Name | None, Meta(description="It holds the business key.")] = None
    initiator_variable: Annotated[
        Name | None, Meta(description="It holds the name of the user who started the workflow.")
    ] = None
    dry_run: bool = False


class ImportedCase(Struct):
    id: Annotated[str | None, Meta(description="Null for one that a dry run would make.")]
    is_new: Annotated[bool, Meta(description="False if it has been imported before.")]
    waits_at: list[str]
    warnings: list[str]


class CaseFilter(Paging):
    process: list[Name] = []
    state: list[CaseState] = []
    business_key: Name | None = None
    q: Annotated[str, Meta(description="An id, or how a key or searchable value begins.")] = ""


@routes.post("/cases", starting.start, status=201)
def start(body: NewCase) -> StartedCase:
    """Start a case."""
    return _started(starting.start(door(), _new(body)))


@routes.post("/cases/batch", starting.start_many)
def start_many(body: NewCases) -> Results[StartedCase]:
    """Start many cases. Each is started or refused by itself."""
    outcomes = starting.start_many(door(), list(map(_new, body.cases)))
    return results_of(each if isinstance(each, Rejected) else _started(each) for each in outcomes)


@routes.post("/cases/import", imports.import_cases)
def import_cases(body: Workflows) -> Results[ImportedCase]:
    """Make cases of running SpiffWorkflow workflows. Each is imported whole, or refused."""
    outcomes = imports.import_cases(
        door(),
        body.workflows,
        version=body.version,
        key_variable=body.key_variable,
        initiator_variable=body.initiator_variable,
        dry_run=body.dry_run,
    )
    return results_of(
        each
        if isinstance(each, Rejected)
        else ImportedCase(each.case_id, each.is_new, [*each.waits_at], [*each.warnings])
        for each in outcomes
    )


@routes.get("/cases", cases.find)
def index(query: CaseFilter) -> Listing[cases.Case]:
    """List cases, newest first."""
    return listing(
        cases.find(door(), query.cursor, query.process, query.state, query.q, query.business_key)
    )


@routes.get(ONE_CASE, cases.show)
def show(case_id: str) -> cases.Case:
    """Read a case."""
    return cases.show(door(), case_id)


@routes.get(f"{ONE_CASE}/variables", cases.variables)
def variables(case_id: str) -> Variables:
    """Read a case's variables."""
    return cases.variables(door(), case_id)


@routes.get(f"{ONE_CASE}/steps", cases.steps)
def steps(case_id: str, query: Paging) -> Listing[Step]:
    """List a case's open steps, those with an incident first."""
    return listing(cases.steps(door(), case_id, query.cursor))


@routes.get(f"{ONE_CASE}/history", cases.history)
def history(case_id: str, query: Paging) -> Listing[cases.HistoryEntry]:
    """List a case's history, newest first."""
    return listing(cases.history(door(), case_id, query.cursor))


@routes.get(f"{ONE_CASE}/export", export_case)
def export(case_id: str) -> dict[str, Any]:
    """Export a whole case, for an audit."""
    return export_case(door(), case_id)


def _started(started: Started) -> StartedCase:
    return StartedCase(started.case_id, started.is_new, [Wait(*each) for each in started.waits_at])


def _new(new: NewCase) -> starting.NewCase:
    return starting.NewCase(
        new.process, new.business_key, new.variables, new.request_id, new.version
    )
