"""What a lead does to a case as a whole."""

from typing import Annotated

from msgspec import Meta

from amends.engine.operations import incidents, steering
from amends.engine.views import undo as undoing
from amends.engine.views.terms import Proposed
from amends.webapp.api.cases import ONE_CASE
from amends.webapp.api.routing import Routes
from amends.webapp.api.shapes import Decision, Seen, Variables
from amends.webapp.context import door

routes = Routes("steering")


class Correction(Decision):
    variables: Variables
    seen: Seen = {}


class Undo(Decision):
    override: Annotated[bool, Meta(description="Undo even past a point of no return.")] = False


class Outcome(Decision):
    happened: bool


@routes.route("PATCH", f"{ONE_CASE}/variables", steering.correct)
def correct(case_id: str, body: Correction) -> Proposed | None:
    """Set variables. The others stay as they are."""
    return steering.correct(door(), case_id, body.variables, body.reason, seen=body.seen)


@routes.post(f"{ONE_CASE}/suspend", steering.suspend)
def suspend(case_id: str, body: Decision) -> None:
    """Suspend a case: it offers no jobs and fires no timers."""
    steering.suspend(door(), case_id, body.reason)


@routes.post(f"{ONE_CASE}/resume", steering.resume)
def resume(case_id: str, body: Decision) -> None:
    """Resume a suspended case."""
    steering.resume(door(), case_id, body.reason)


@routes.post(f"{ONE_CASE}/cancel", steering.cancel)
def cancel(case_id: str, body: Decision) -> None:
    """Stop a case, and leave what it has done as it is."""
    steering.cancel(door(), case_id, body.reason)


@routes.get(f"{ONE_CASE}/undo", undoing.preview)
def preview(case_id: str) -> undoing.UndoPreview:
    """See what an undo would do."""
    return undoing.preview(door(), case_id)


@routes.post(f"{ONE_CASE}/undo", steering.undo)
def undo(case_id: str, body: Undo) -> None:
    """Cancel a case, and undo what it has done."""
    steering.undo(door(), case_id, body.reason, override=body.override)


@routes.post(f"{ONE_CASE}/undo-left-standing", steering.undo_left_standing)
def undo_left_standing(case_id: str, body: Decision) -> None:
    """Undo the finished steps of interrupted activities, and those whose undo was skipped."""
    steering.undo_left_standing(door(), case_id, body.reason)


@routes.post(f"{ONE_CASE}/erase", steering.erase)
def erase(case_id: str, body: Decision) -> None:
    """Remove a finished case with all its data, for good. The reason is kept."""
    steering.erase(door(), case_id, body.reason)


@routes.post(f"{ONE_CASE}/steps/<serial:step>/settle", incidents.settle)
def settle(case_id: str, step: int, body: Outcome) -> None:
    """Say whether a step of the kind `doubt` happened. If so, the model's undo for it runs."""
    incidents.settle(door(), case_id, step, body.reason, happened=body.happened)
