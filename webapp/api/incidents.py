"""Incidents, and resolving them."""

from typing import Annotated, Literal

from msgspec import Meta

from amends.engine.operations import incidents as resolving
from amends.engine.views import incidents
from amends.engine.views.terms import Action, IncidentKind, Proposed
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
    results_of,
)
from amends.webapp.context import door

routes = Routes("incidents")
_ONE = "/incidents/<case:case_id>/<serial:number>"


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
    confirmed_count: Annotated[
        int | None,
        Meta(description="The number of incidents, to send steps again that may have run."),
    ] = None


@routes.get("/incidents", incidents.find)
def index(query: IncidentFilter) -> Listing[incidents.Incident]:
    """List the open incidents, oldest first."""
    return listing(
        incidents.find(
            door(), query.cursor, query.process, query.element, query.kind, query.case_id
        )
    )


@routes.get("/incidents/groups", incidents.groups)
def groups(query: Paging) -> Listing[incidents.IncidentGroup]:
    """List the groups of open incidents, largest first."""
    return listing(incidents.groups(door(), query.cursor))


@routes.get(_ONE, incidents.show)
def show(case_id: str, number: int) -> incidents.Incident:
    """Read an incident, open or resolved."""
    return incidents.show(door(), case_id, number).incident


@routes.post(f"{_ONE}/resolve", resolving.resolve)
def resolve(case_id: str, number: int, body: Resolution) -> Proposed | None:
    """Resolve an incident."""
    resolution = resolving.Resolution(
        body.action, body.reason, body.variables, body.error_code, body.confirmed
    )
    return resolving.resolve(door(), case_id, number, resolution)


@routes.post("/incidents/resolve", resolving.resolve_many)
def resolve_many(body: Resolutions) -> Results[Proposed | None]:
    """Resolve many incidents. Those that need a confirmation take `confirmed_count`."""
    keys = [incidents.IncidentKey(each.case_id, each.step, each.number) for each in body.incidents]
    count = body.confirmed_count
    resolution = resolving.Resolution(Action(body.action), body.reason, confirmed=count is not None)
    return results_of(resolving.resolve_many(door(), keys, resolution, count))
