"""One decision for many open steps or cases. Each item stands alone."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta

from amends.engine.operations import steering
from amends.engine.views.terms import MAX_PRIORITY
from amends.webapp.api.routing import Routes
from amends.webapp.api.shapes import (
    Input,
    Items,
    Moment,
    Name,
    Reason,
    Results,
    Serial,
    results_of,
)
from amends.webapp.context import door

routes = Routes("steps")


class OpenStep(Input):
    case_id: Name
    step: Serial


class NewDeadline(OpenStep):
    due_at: Moment
    was: Annotated[Moment | None, Meta(description="Refuse if its deadline is another.")] = None


class NewDeadlines(Input):
    steps: Items[NewDeadline]
    reason: Reason


class NewPriority(Input):
    steps: Items[OpenStep]
    priority: Annotated[int, Meta(ge=-MAX_PRIORITY, le=MAX_PRIORITY)]
    reason: Reason


class CasesToUndo(Input):
    case_ids: Items[Name]
    reason: Reason


@routes.post("/steps/deadlines", steering.move_deadlines)
def move_deadlines(body: NewDeadlines) -> Results[datetime]:
    """Move deadlines, with their timers. Each result is the deadline that the step then has."""
    moves = [
        steering.NewDeadline(each.case_id, each.step, each.due_at, each.was) for each in body.steps
    ]
    return results_of(steering.move_deadlines(door(), moves, body.reason))


@routes.post("/steps/priority", steering.set_priority)
def set_priority(body: NewPriority) -> Results[None]:
    """Change the priority of tasks."""
    steps = [(each.case_id, each.step) for each in body.steps]
    return results_of(steering.set_priority(door(), steps, body.priority, body.reason))


@routes.post("/cases/undo", steering.cancel_many)
def undo_cases(body: CasesToUndo) -> Results[None]:
    """Cancel cases with undo. One that is past a point of no return is refused."""
    return results_of(steering.cancel_many(door(), body.case_ids, body.reason, with_undo=True))
