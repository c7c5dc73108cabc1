"""Incidents, and resolving them."""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from amends.engine.commands import Action, ResolveIncident
from amends.engine.errors import NotFound
from amends.engine.runtime.work import IncidentKind
from amends.engine.transactions.reader import Reader
from amends.engine.views.explanations import explain
from amends.models.db.schema import Record
from amends.models.work import incident_groups, incidents
from amends.webapp.api.routing import Routes
from amends.webapp.api.shapes import (
    Input,
    Items,
    Listing,
    Name,
    Paging,
    Reason,
    Results,
    Serial,
    Variables,
    listing,
    results,
    shaped,
)
from amends.webapp.api.writes import keyed, request_key, write, write_all
from amends.webapp.context import engine, user
from amends.webapp.permissions import Permission
from amends.webapp.visibility import visible_case

routes = Routes("incidents")
_ONE = "/incidents/<case:case_id>/<serial:number>"


class Incident(Struct):
    case_id: str
    number: int
    step: int
    process: str
    version: int
    element: str
    name: str
    kind: IncidentKind
    cause: str
    explanation: str
    details: dict[str, Any]
    opened_at: datetime
    business_key: str | None = None
    resolved_at: datetime | None = None
    resolved_by: str | None = None
    action: str | None = None
    reason: str | None = None


class IncidentGroup(Struct):
    """Open incidents with one cause at one element. It names the oldest of them."""

    size: int
    case_id: str
    number: int
    process: str
    element: str
    name: str
    kind: IncidentKind
    cause: str
    opened_at: datetime


class IncidentFilter(Paging):
    process: Name | None = None
    element: Name | None = None
    kind: IncidentKind | None = None
    case_id: Name | None = None


class Resolution(Input):
    action: Action
    reason: Reason
    variables: Annotated[Variables, Meta(description="The result, or corrections.")] = {}
    error_code: Name | None = None
    confirmed: Annotated[
        bool, Meta(description="Send a step again that must not run twice, and may have run.")
    ] = False


class IncidentKey(Input):
    case_id: Name
    step: Serial
    number: Serial


class Resolutions(Input):
    incidents: Items[IncidentKey]
    action: Literal["retry", "done", "skip"]
    reason: Reason


@routes.get("/incidents", Permission.OVERSEE, keeps_limits=True)
def index(query: IncidentFilter) -> Listing[Incident]:
    """List the open incidents, oldest first."""
    with engine().reading() as reader:
        page = incident_groups.matching(
            reader.connection,
            query.cursor,
            user().processes,
            process_key=query.process,
            element=query.element,
            kind=query.kind,
            case_id=query.case_id,
        )
        return listing((_incident(reader, row) for row in page.rows), page)


@routes.get("/incidents/groups", Permission.OVERSEE, keeps_limits=True)
def groups(query: Paging) -> Listing[IncidentGroup]:
    """List the groups of open incidents, largest first."""
    with engine().reading() as reader:
        page = incident_groups.groups(reader.connection, query.cursor, user().processes)
        return listing((shaped(IncidentGroup, reader, row) for row in page.rows), page)


@routes.get(_ONE, Permission.OVERSEE, keeps_limits=True)
def show(case_id: str, number: int) -> Incident:
    """Read an incident, open or resolved."""
    with engine().reading() as reader:
        key = visible_case(reader, user(), case_id).business_key
        return _incident(reader, _find(reader, case_id, number), business_key=key)


@routes.post(f"{_ONE}/resolve", Permission.STEER, keeps_limits=True)
def resolve(case_id: str, number: int, body: Resolution) -> None:
    """Resolve an incident."""
    with engine().reading() as reader:
        visible_case(reader, user(), case_id)
        step = _find(reader, case_id, number).step
    write(
        ResolveIncident(
            case_id,
            step,
            number,
            body.action,
            body.reason,
            body.variables,
            body.error_code,
            body.confirmed,
            user().name,
        )
    )


@routes.post("/incidents/resolve", Permission.STEER, keeps_limits=True)
def resolve_many(body: Resolutions) -> Results[None]:
    """Resolve many incidents. Those that need a confirmation are refused."""
    action, by = Action(body.action), user().name
    commands = [
        ResolveIncident(each.case_id, each.step, each.number, action, body.reason, by=by)
        for each in body.incidents
    ]
    outcomes = write_all(keyed(commands, request_key(), None))
    return Results(results(outcomes))


def _find(reader: Reader, case_id: str, number: int) -> Record:
    if (row := incidents.find(reader.connection, case_id, number)) is None:
        raise NotFound("There is no such incident.")
    return row


def _incident(reader: Reader, row: Record, **more: Any) -> Incident:
    label = reader.version(row.version_id).label(row.element)
    return shaped(
        Incident, reader, row, explanation=explain(row, label, datetime.isoformat), **more
    )
