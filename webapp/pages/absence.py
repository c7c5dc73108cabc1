"""Naming a stand-in for a time away."""

from datetime import timedelta

from flask import Blueprint, redirect, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from amends.engine.operations import staffing
from amends.engine.views import people
from amends.webapp.context import door, engine
from amends.webapp.presenting import formats
from amends.webapp.rendering import Submission, notify
from amends.webapp.routes import opens

_DAY = timedelta(days=1)

blueprint = Blueprint("absence", __name__, url_prefix="/absence")


@blueprint.route("", methods=["GET", "POST"])
@opens(staffing.set_absence)
def edit() -> ResponseReturnValue:
    name, submission, sent = request.args.get("name") or door().by.name, Submission(), request.form
    absence, zone = people.absence(door(), name), formats.zone()
    if request.method == "POST":
        with submission.trying():
            if "end" in sent:
                staffing.end_absence(door(), name)
                notify(_("%(name)s has no stand-in any more.", name=name))
            else:
                first, last = (formats.start_of_day(sent.get(n, "")) for n in ("first", "last"))
                staffing.set_absence(door(), name, sent.get("stand_in", ""), first, last + _DAY)
                notify(_("The stand-in for %(name)s is saved.", name=name))
            return redirect(url_for("tasks.index"), 303)
    return submission.render(
        "tasks/absence.html",
        absent=name,
        absence=absence,
        first=(absence.starts_at if absence else engine().clock.now()).astimezone(zone).date(),
        last=(absence.ends_at - timedelta.resolution).astimezone(zone).date() if absence else "",
        people=people.colleagues(door()),
    )
