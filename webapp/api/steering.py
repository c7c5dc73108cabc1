"""What a lead does to a case as a whole."""

from typing import Annotated

from msgspec import Meta

from amends.engine.commands import (
    CancelCase,
    ResumeCase,
    SetVariables,
    SuspendCase,
    UndoCase,
    UndoLeftStanding,
)
from amends.engine.transactions.inspection import UndoPreview
from amends.webapp.api.cases import ONE_CASE, require_case
from amends.webapp.api.routing import Routes
from amends.webapp.api.shapes import Input, Reason, Variables
from amends.webapp.api.writes import write
from amends.webapp.context import engine, user
from amends.webapp.permissions import Permission

routes = Routes("steering")


class Decision(Input):
    reason: Reason


class Correction(Decision):
    variables: Variables


class Undo(Decision):
    override: Annotated[bool, Meta(description="Undo even past a point of no return.")] = False


@routes.route("PATCH", f"{ONE_CASE}/variables", Permission.STEER, keeps_limits=True)
def correct(case_id: str, body: Correction) -> None:
    """Set variables. The others stay as they are."""
    write(SetVariables(case_id, body.variables, user().name, body.reason))


@routes.post(f"{ONE_CASE}/suspend", Permission.STEER, keeps_limits=True)
def suspend(case_id: str, body: Decision) -> None:
    """Suspend a case: it offers no jobs and fires no timers."""
    write(SuspendCase(case_id, user().name, body.reason))


@routes.post(f"{ONE_CASE}/resume", Permission.STEER, keeps_limits=True)
def resume(case_id: str, body: Decision) -> None:
    """Resume a suspended case."""
    write(ResumeCase(case_id, user().name, body.reason))


@routes.post(f"{ONE_CASE}/cancel", Permission.STEER, keeps_limits=True)
def cancel(case_id: str, body: Decision) -> None:
    """Stop a case, and leave what it has done as it is."""
    write(CancelCase(case_id, user().name, body.reason))


@routes.get(f"{ONE_CASE}/undo", Permission.OVERSEE, keeps_limits=True)
def preview(case_id: str) -> UndoPreview:
    """See what an undo would do."""
    require_case(case_id)
    return engine().undo_preview(case_id)


@routes.post(f"{ONE_CASE}/undo", Permission.STEER, keeps_limits=True)
def undo(case_id: str, body: Undo) -> None:
    """Cancel a case, and undo what it has done."""
    write(UndoCase(case_id, user().name, body.reason, body.override))


@routes.post(f"{ONE_CASE}/undo-left-standing", Permission.STEER, keeps_limits=True)
def undo_left_standing(case_id: str, body: Decision) -> None:
    """Undo the finished steps of activities that the model has interrupted."""
    write(UndoLeftStanding(case_id, user().name, body.reason))
