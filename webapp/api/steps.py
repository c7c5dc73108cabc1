"""One decision for many open steps or cases. Each item stands alone."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta

from amends.engine.commands import MoveDeadline, SetPriority, UndoCase
from amends.engine.commands.urgency import MAX_PRIORITY
from amends.webapp.api.routing import Routes
from amends.webapp.api.shapes import Input, Items, Name, Reason, Results, Serial, results
from amends.webapp.api.writes import keyed, request_key, write_all
from amends.webapp.context import user
from amends.webapp.permissions import Permission

routes = Routes("steps")
Moment = Annotated[datetime, Meta(tz=True)]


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


@routes.post("/steps/deadlines", Permission.STEER, keeps_limits=True)
def move_deadlines(body: NewDeadlines) -> Results[datetime]:
    """Move deadlines, with their timers. Each result is the deadline that the step then has."""
    commands = [
        MoveDeadline(each.case_id, each.step, each.due_at, body.reason, user().name, each.was)
        for each in body.steps
    ]
    outcomes = write_all(keyed(commands, request_key(), datetime))
    return Results(results(outcomes))


@routes.post("/steps/priority", Permission.STEER, keeps_limits=True)
def set_priority(body: NewPriority) -> Results[None]:
    """Change the priority of tasks."""
    commands = [
        SetPriority(each.case_id, each.step, body.priority, body.reason, user().name)
        for each in body.steps
    ]
    outcomes = write_all(keyed(commands, request_key(), None))
    return Results(results(outcomes))


@routes.post("/cases/undo", Permission.STEER, keeps_limits=True)
def undo_cases(body: CasesToUndo) -> Results[None]:
    """Cancel cases with undo. One that is past a point of no return is refused."""
    commands = [UndoCase(case_id, user().name, body.reason) for case_id in body.case_ids]
    outcomes = write_all(keyed(commands, request_key(), None))
    return Results(results(outcomes))
