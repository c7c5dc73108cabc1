"""How much stands where."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from amends.engine.runtime.lifecycle import OPEN_STATES
from amends.models.work import incident_groups, overview, step_lists
from amends.webapp.api.routing import Routes
from amends.webapp.api.shapes import Listing, Name, Paging, Step, listing, shaped
from amends.webapp.context import engine, user
from amends.webapp.permissions import Permission
from amends.webapp.visibility import visible_processes

routes = Routes("overview")


class ElementFigures(Struct):
    process: str
    element: str
    name: str
    waiting: int
    at_risk: int
    overdue: int
    failed: int
    since: datetime


class Overview(Struct):
    open_cases: dict[str, int]
    open_incidents: int
    elements: list[ElementFigures]


class StepFilter(Paging, kw_only=True):
    process: Name | None = None
    element: Name | None = None
    assignee: Name | None = None
    topic: Name | None = None
    free: Annotated[bool, Meta(description="Tasks not yet taken, of `group` or of none.")] = False
    group: Name | None = None
    only: Literal["at_risk", "overdue", "failed"] | None = None


@routes.get("/overview", Permission.OVERSEE, keeps_limits=True)
def show() -> Overview:
    """Count the open cases of each process, and the open steps at each element."""
    limit = user().processes
    with engine().reading() as reader:
        connection = reader.connection
        keys = [row.process_key for row in visible_processes(reader, user())]
        return Overview(
            dict.fromkeys(keys, 0) | overview.case_counts(connection, keys, OPEN_STATES),
            incident_groups.open_count(connection, limit),
            [
                ElementFigures(
                    row.process_key,
                    row.element,
                    reader.version(row.version_id).label(row.element),
                    row.waiting,
                    row.at_risk,
                    row.overdue,
                    row.failed,
                    row.since,
                )
                for row in overview.step_counts(connection, reader.now, limit)
            ],
        )


@routes.get("/overview/steps", Permission.OVERSEE, keeps_limits=True)
def steps(query: StepFilter) -> Listing[Step]:
    """List the steps behind one of the figures, longest waiting first."""
    with engine().reading() as reader:
        named = {name: getattr(query, name) for name in StepFilter.__annotations__}
        chosen = step_lists.Selection(now=reader.now, limit=user().processes, **named)
        page = step_lists.page(reader.connection, chosen, query.cursor)
        return listing((shaped(Step, reader, row) for row in page.rows), page)
