"""How much stands where, who has how much to do, and how the work has gone."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from amends.engine.views import steps, topics, trends
from amends.engine.views.terms import Figure
from amends.webapp.api.routing import Routes
from amends.webapp.api.shapes import Input, Listing, Name, Paging, listing
from amends.webapp.context import door

routes = Routes("overview")


class StepFilter(Paging, kw_only=True):
    process: Name | None = None
    element: Name | None = None
    assignee: Name | None = None
    topic: Name | None = None
    free: Annotated[bool, Meta(description="Tasks not yet taken, of `group` or of none.")] = False
    group: Name | None = None
    only: Literal["at_risk", "overdue", "failed"] | None = None


class Period(Input):
    process: Name | None = None
    days: Annotated[int, Meta(ge=1, le=trends.MAX_DAYS)] = 30


class Behind(Paging, kw_only=True):
    figure: Figure
    process: Name | None = None
    element: Name | None = None
    days: Annotated[int, Meta(ge=1, le=trends.MAX_DAYS)] = 30


@routes.get("/overview", steps.overview)
def show() -> steps.Overview:
    """Count the open cases of each process, and the open steps at each element."""
    return steps.overview(door())


@routes.get("/overview/steps", steps.find)
def list_steps(query: StepFilter) -> Listing[steps.Step]:
    """List the steps behind one of the figures, longest waiting first."""
    selection = msgspec.convert(query, steps.Selection, from_attributes=True)
    return listing(steps.find(door(), selection, query.cursor))


@routes.get("/workload", steps.workload)
def workload() -> steps.Workload:
    """Count the open tasks of each person and group."""
    return steps.workload(door())


@routes.get("/trends", trends.read)
def show_trends(query: Period) -> trends.Trends:
    """Get the figures of each day, and for one process the time per step."""
    return trends.read(door(), query.process, query.days)


@routes.get("/background", topics.background_state)
def background() -> topics.BackgroundState:
    """See whether any node fires timers."""
    return topics.background_state(door())


@routes.get("/trends/counted", trends.counted)
def list_counted(query: Behind) -> Listing[trends.Counted]:
    """List what one figure of the trends has counted, less the cases that are removed."""
    return listing(
        trends.counted(door(), query.figure, query.process, query.days, query.cursor, query.element)
    )
