"""Who has a task, and until when it is put off."""

from collections.abc import Callable

from flask import Blueprint, redirect, request
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from amends.engine.errors import Conflict, Invalid
from amends.engine.operations import tasks
from amends.webapp.context import door
from amends.webapp.errors import cause_of
from amends.webapp.pages import task_lists
from amends.webapp.presenting import formats
from amends.webapp.rendering import notify
from amends.webapp.routes import opens

blueprint = Blueprint("holding", __name__, url_prefix="/tasks/<case:case_id>/<serial:step>")


@blueprint.post("/claim")
@opens(tasks.claim)
def claim(case_id: str, step: int) -> ResponseReturnValue:
    return _change(tasks.claim, case_id, step)


@blueprint.post("/release")
@opens(tasks.release)
def release(case_id: str, step: int) -> ResponseReturnValue:
    return _change(tasks.release, case_id, step)


@blueprint.post("/assign")
@opens(tasks.assign)
def assign(case_id: str, step: int) -> ResponseReturnValue:
    return _change(tasks.assign, case_id, step, request.form.get("assignee") or None)


@blueprint.post("/hand-over")
@opens(tasks.hand_over)
def hand_over(case_id: str, step: int) -> ResponseReturnValue:
    name = request.form.get("assignee", "")
    return _change(
        tasks.hand_over, case_id, step, name, farewell=_("%(name)s has the task now.", name=name)
    )


@blueprint.post("/follow-up")
@opens(tasks.put_off)
def follow_up(case_id: str, step: int) -> ResponseReturnValue:
    at = None if "now" in request.form else formats.start_of_day(request.form.get("day", ""))
    farewell = _("The task comes back on %(time)s.", time=formats.moment(at)) if at else None
    return _change(tasks.put_off, case_id, step, at, farewell=farewell)


def _change(
    operation: Callable[..., None],
    case_id: str,
    step: int,
    *more: object,
    farewell: str | None = None,
) -> ResponseReturnValue:
    """With a `farewell`, the list comes next."""
    try:
        operation(door(), case_id, step, *more)
    except (Conflict, Invalid) as refusal:
        notify(cause_of(refusal), "warning")
    else:
        if farewell:
            notify(farewell)
            return redirect(task_lists.address("tasks.index"), 303)
    return redirect(task_lists.address("tasks.show", case_id=case_id, step=step), 303)
