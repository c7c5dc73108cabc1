"""Workload, trends, and whether background work runs."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from amends.models.work import overview
from amends.webapp.api.routing import Routes
from amends.webapp.api.shapes import Input, Name, from_row
from amends.webapp.context import engine, user
from amends.webapp.oversight import health, trends
from amends.webapp.permissions import Permission

routes = Routes("oversight")


class Load(Struct):
    name: str | None
    waiting: int
    at_risk: int
    overdue: int
    since: datetime


class Workload(Struct):
    people: Annotated[list[Load], Meta(description="The tasks that each has taken.")]
    groups: Annotated[list[Load], Meta(description="Tasks not yet taken. Null is no group.")]


class Period(Input):
    process: Name | None = None
    days: Annotated[int, Meta(ge=1, le=trends.MAX_DAYS)] = 30


@routes.get("/workload", Permission.OVERSEE, keeps_limits=True)
def workload() -> Workload:
    """Count the open tasks of each person and group."""
    with engine().reading() as reader:
        people = overview.tasks_by_assignee(reader.connection, reader.now, user().processes)
        groups = overview.free_tasks_by_group(reader.connection, reader.now, user().processes)
    return Workload(*([from_row(Load, row) for row in rows] for rows in (people, groups)))


@routes.get("/trends", Permission.OVERSEE, keeps_limits=True)
def show_trends(query: Period) -> trends.Trends:
    """Get the figures of each day, and for one process the time per step."""
    return trends.read(engine(), user(), query.process, query.days)


@routes.get("/background", Permission.OVERSEE, keeps_limits=True)
def background() -> health.BackgroundState:
    """See whether any node fires timers."""
    return health.background_state(engine().database)
