"""The open steps behind a number, and what a lead does to one or many of them."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from flask import Blueprint, redirect, request
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import ngettext

from amends.engine.access.principals import Permission
from amends.engine.errors import Invalid
from amends.engine.operations import steering, tasks
from amends.engine.views import people, steps, undo
from amends.engine.views.steps import Step
from amends.webapp.context import door, engine
from amends.webapp.presenting import formats
from amends.webapp.rendering import Submission, here, notify, page_number, preview, shown_at, tally
from amends.webapp.routes import opens

MAX_DAYS = 3650
_PREVIEWS = 20
_KEY = re.compile(r"([0-9a-f]{26})\.([0-9]{1,18})")

blueprint = Blueprint("steps", __name__, url_prefix="/overview/steps")


def selection() -> steps.Selection:
    """The steps that the address names."""
    asked, names = request.args, ("process", "element", "assignee", "topic", "group")
    named: dict[str, Any] = {name: asked.get(name) or None for name in names}
    named["only"] = asked["only"] if asked.get("only") in ("at_risk", "overdue", "failed") else None
    return steps.Selection(free="free" in asked, **named)


@blueprint.get("")
@opens(steps.find_and_count)
def index() -> ResponseReturnValue:
    return _list(Submission())


@blueprint.post("")
@opens(steering.cancel_many)
def act() -> ResponseReturnValue:
    submission, form = Submission(), request.form
    ticked = {(key[1], int(key[2])) for key in map(_KEY.fullmatch, form.getlist("step")) if key}
    with submission.trying():
        if not (
            chosen := steps.chosen(
                door(), selection(), shown_at(), None if form.get("scope") == "all" else ticked
            )
        ):
            raise Invalid(_("Tick one or more steps that are still in this list."))
        if form.get("action") == "cancel":
            return _cancel(list({step.case_id: step for step in chosen}.values()))
        if done := tally(_change(chosen))[0]:
            notify(ngettext("%(num)s step is changed.", "%(num)s steps are changed.", done))
        return redirect(here(page=None), 303)
    return _list(submission)


def _change(chosen: Sequence[Step]) -> Sequence[object]:
    form, reason = request.form, request.form.get("reason", "")
    keys = [(step.case_id, step.step) for step in chosen]
    match form.get("action"):
        case "assign":
            return tasks.assign_many(door(), keys, form.get("assignee") or None)
        case "priority":
            if (priority := form.get("priority", type=int)) is None:
                raise Invalid(_("Give the priority as a whole number."))
            return steering.set_priority(door(), keys, priority, reason)
        case "deadline":
            moves = [
                steering.NewDeadline(s.case_id, s.step, _new_deadline(s), s.due_at) for s in chosen
            ]
            moved = steering.move_deadlines(door(), moves, reason)
            if any(
                isinstance(due, datetime) and due < move.due_at
                for move, due in zip(moves, moved, strict=True)
            ):
                notify(_("Another deadline now comes first, and has not moved."), "warning")
            return moved
    raise Invalid(_("Choose what is to happen."))


def _new_deadline(step: Step) -> datetime:
    form, zone = request.form, formats.zone()
    days, moment = form.get("days", type=int), form.get("until", type=datetime.fromisoformat)
    if moment is not None and not days:
        return moment.replace(tzinfo=zone)
    if moment is None and days and abs(days) <= MAX_DAYS:
        # By the viewer's calendar, so that the time of day stays across a change of the clocks.
        return (step.due_at or engine().clock.now()).astimezone(zone) + timedelta(days=days)
    raise Invalid(_("Give either a number of days or a new time."))


def _cancel(chosen: Sequence[Step]) -> ResponseReturnValue:
    """Until it is confirmed, no case is named, so that only the reason is checked."""
    case_ids = [step.case_id for step in chosen] if "confirmed" in request.form else []
    outcomes = steering.cancel_many(
        door(), case_ids, request.form.get("reason", ""), with_undo=True
    )
    if not case_ids:
        shown = [(step, undo.preview(door(), step.case_id)) for step in chosen[:_PREVIEWS]]
        left_out = undo.would_be_left_out(door(), [step.case_id for step in chosen])
        count = len(chosen) - len(left_out)
        return preview(Submission(), "overview/cancel.html", steps=chosen, shown=shown, count=count)
    done, past = tally(outcomes)
    if done:
        notify(ngettext("%(num)s case is cancelled.", "%(num)s cases are cancelled.", done))
    if past:
        text = ngettext(
            "%(num)s case is past a point of no return, and goes on. Open it to override.",
            "%(num)s cases are past a point of no return, and go on. Open each to override.",
            past,
        )
        notify(text, "warning")
    return redirect(here(page=None), 303)


def _list(submission: Submission) -> ResponseReturnValue:
    shown, chosen = engine().clock.now(), selection()
    found = steps.find_and_count(door(), chosen, page_number())
    return submission.render(
        "overview/steps.html",
        chosen=chosen,
        shown_at=shown,
        page=found.page,
        process=found.model,
        size=found.size,
        most=steps.MAX_AT_ONCE,
        people=people.colleagues(door()) if door().by.may(Permission.STEER) else [],
    )
