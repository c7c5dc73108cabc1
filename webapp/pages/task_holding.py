"""Who has a task, and until when it is put off."""

from collections.abc import Callable

from flask import Blueprint, g, redirect, request
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from amends.engine.errors import Conflict, Forbidden, Invalid, NotFound
from amends.engine.operations import tasks
from amends.engine.views import tasks as task_views
from amends.webapp.context import door
from amends.webapp.errors import cause_of
from amends.webapp.pages import task_lists
from amends.webapp.presenting import formats
from amends.webapp.rendering import go_to, notify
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
    task_page = task_lists.address("tasks.show", case_id=case_id, step=step)
    try:
        operation(door(), case_id, step, *more)
    except (Conflict, Invalid) as refusal:
        g.changed_nothing = True
        notify(cause_of(refusal), "warning")
        return go_to(task_page if _may_open(case_id, step) else task_lists.address("tasks.index"))
    if not farewell and _may_open(case_id, step):
        return redirect(task_page, 303)
    notify(farewell or _("The task is no longer yours."))
    return go_to(task_lists.address("tasks.index"))


def _may_open(case_id: str, step: int) -> bool:
    try:
        task_views.show(door(), case_id, step)
    except (NotFound, Forbidden):
        return False
    return True
