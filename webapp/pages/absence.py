"""Naming a stand-in for a time away."""

from datetime import timedelta

from flask import Blueprint, redirect, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from amends.engine.errors import NeedsConfirmation
from amends.engine.operations import staffing
from amends.engine.views import people
from amends.webapp.context import door, engine
from amends.webapp.presenting import formats
from amends.webapp.rendering import Submission, here, notify
from amends.webapp.routes import opens

_DAY = timedelta(days=1)

blueprint = Blueprint("absence", __name__, url_prefix="/absence")


@blueprint.route("", methods=["GET", "POST"])
@opens(staffing.set_absence)
def edit() -> ResponseReturnValue:
    name, submission, sent = request.args.get("name") or door().by.name, Submission(), request.form
    absences = people.absences(door(), name)
    if request.method == "POST":
        with submission.trying():
            if "end" in sent:
                for each in absences:
                    if each.starts_at.isoformat() == sent["end"]:
                        staffing.end_absence(door(), name, each.starts_at)
                notify(_("The absence is ended."))
                return redirect(here(), 303)
            first, last = (formats.start_of_day(sent.get(n, "")) for n in ("first", "last"))
            stand_in, replaces = sent.get("stand_in", ""), "confirmed" in sent
            staffing.set_absence(door(), name, stand_in, first, last + _DAY, confirmed=replaces)
            notify(_("The stand-in for %(name)s is saved.", name=name))
            return redirect(url_for("tasks.index"), 303)
    return submission.render(
        "tasks/absence.html",
        absent=name,
        absences=absences,
        overlaps=isinstance(submission.rejection, NeedsConfirmation),
        today=engine().clock.now().astimezone(formats.zone()).date(),
        people=people.colleagues(door()),
    )
