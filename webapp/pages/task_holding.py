"""Who has a task, and until when it is put off."""

from collections.abc import Callable

from flask import Blueprint, redirect, request
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from amends.engine.commands import (
    AssignTask,
    ClaimTask,
    Command,
    HandOverTask,
    ReleaseTask,
    SetFollowUp,
)
from amends.engine.errors import Conflict, Invalid
from amends.webapp import colleagues, task_views
from amends.webapp.context import engine, user
from amends.webapp.errors import cause_of
from amends.webapp.permissions import Permission, needs
from amends.webapp.presenting import formats
from amends.webapp.rendering import notify
from amends.webapp.visibility import require_case

blueprint = Blueprint("holding", __name__, url_prefix="/tasks/<case:case_id>/<serial:step>")


@blueprint.post("/claim")
@needs(Permission.WORK)
def claim(case_id: str, step: int) -> ResponseReturnValue:
    return _change(case_id, step, lambda _key: ClaimTask(case_id, step, user().actor))


@blueprint.post("/release")
@needs(Permission.WORK)
def release(case_id: str, step: int) -> ResponseReturnValue:
    return _change(case_id, step, lambda _key: ReleaseTask(case_id, step, user().actor))


@blueprint.post("/assign")
@needs(Permission.STEER)
def assign(case_id: str, step: int) -> ResponseReturnValue:
    def command(process_key: str) -> Command[None]:
        name = request.form.get("assignee")
        assignee = colleagues.named(name, process_key).name if name else None
        return AssignTask(case_id, step, assignee, user().name)

    return _change(case_id, step, command)


@blueprint.post("/hand-over")
@needs(Permission.WORK)
def hand_over(case_id: str, step: int) -> ResponseReturnValue:
    name = request.form.get("assignee", "")

    def command(process_key: str) -> Command[None]:
        return HandOverTask(case_id, step, user().actor, colleagues.named(name, process_key).actor)

    return _change(case_id, step, command, _("%(name)s has the task now.", name=name))


@blueprint.post("/follow-up")
@needs(Permission.WORK)
def follow_up(case_id: str, step: int) -> ResponseReturnValue:
    at = None if "now" in request.form else colleagues.start_of_day(request.form.get("day", ""))
    farewell = _("The task comes back on %(time)s.", time=formats.moment(at)) if at else None
    return _change(
        case_id, step, lambda _key: SetFollowUp(case_id, step, user().actor, at), farewell
    )


def _change(
    case_id: str, step: int, command: Callable[[str], Command[None]], farewell: str | None = None
) -> ResponseReturnValue:
    """`command` takes the key of the case's process. With a `farewell`, the list comes next."""
    case = require_case(case_id)
    try:
        engine().execute(command(case.process_key))
    except (Conflict, Invalid) as refusal:
        notify(cause_of(refusal), "warning")
    else:
        if farewell:
            notify(farewell)
            return redirect(task_views.address("tasks.index"), 303)
    return redirect(task_views.address("tasks.show", case_id=case_id, step=step), 303)
