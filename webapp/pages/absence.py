"""Naming a stand-in for a time away."""

from datetime import timedelta

from flask import Blueprint, redirect, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from amends.models.people import staffing
from amends.webapp import colleagues
from amends.webapp.context import engine
from amends.webapp.permissions import Permission, needs
from amends.webapp.presenting import formats
from amends.webapp.rendering import Submission, notify

_DAY = timedelta(days=1)

blueprint = Blueprint("absence", __name__, url_prefix="/absence")


@blueprint.route("", methods=["GET", "POST"])
@needs(Permission.WORK)
def edit() -> ResponseReturnValue:
    absent, submission, sent = (
        colleagues.absent_one(request.args.get("name")),
        Submission(),
        request.form,
    )
    if request.method == "POST":
        with submission.trying():
            if "end" in sent:
                colleagues.end_absence(absent)
                notify(_("%(name)s has no stand-in any more.", name=absent.name))
            else:
                first, last = (colleagues.start_of_day(sent.get(n, "")) for n in ("first", "last"))
                colleagues.save_absence(absent, sent.get("stand_in", ""), first, last + _DAY)
                notify(_("The stand-in for %(name)s is saved.", name=absent.name))
            return redirect(url_for("tasks.index"), 303)
    with engine().reading() as reader:
        absence, now = staffing.absence_of(reader.connection, absent.name, reader.now), reader.now
    zone = formats.zone()
    return submission.render(
        "tasks/absence.html",
        absent=absent,
        absence=absence,
        first=(absence.starts_at if absence else now).astimezone(zone).date(),
        last=(absence.ends_at - timedelta.resolution).astimezone(zone).date() if absence else "",
        people=[each.name for each in colleagues.working()],
    )
