"""Changes that wait for a second lead."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_babel import ngettext

from amends.engine.operations.proposals import confirm, decline
from amends.engine.views import proposals
from amends.webapp.context import door
from amends.webapp.rendering import notify, page_number, tally
from amends.webapp.routes import opens

blueprint = Blueprint("proposals", __name__, url_prefix="/proposals")


@blueprint.get("")
@opens(proposals.find)
def index() -> ResponseReturnValue:
    return render_template("proposals.html", page=proposals.find(door(), page_number()))


@blueprint.post("")
@opens(confirm)
def decide() -> ResponseReturnValue:
    ids = request.form.getlist("proposal")
    if not ids:
        notify(_("Tick the changes to decide on."), "warning")
    elif "decline" in request.form:
        if done := tally(decline(door(), ids, request.form.get("reason")))[0]:
            notify(ngettext("%(num)s change is declined.", "%(num)s changes are declined.", done))
    else:
        done, outdated = tally(confirm(door(), ids))
        if done:
            notify(ngettext("%(num)s change is made.", "%(num)s changes are made.", done))
        if outdated:
            notify(
                _("A step may have run since the change was asked for. Decline it, and ask again."),
                "warning",
            )
    return redirect(url_for(".index"), 303)
