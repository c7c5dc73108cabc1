"""The status link: making it, revoking it, and what the customer sees."""

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from amends.engine.operations import notes
from amends.engine.views import cases
from amends.webapp.context import door, engine
from amends.webapp.presenting import formats
from amends.webapp.rendering import notify, status_address, to_case
from amends.webapp.routes import opens, public

blueprint = Blueprint("status", __name__)


@blueprint.get("/status/<token>")
@public
def show(token: str) -> ResponseReturnValue:
    status = cases.status_behind(engine(), token)
    page = render_template("status/show.html", status=status, zone=formats.zone())
    return page, 200 if status else 404, {"X-Robots-Tag": "noindex"}


@blueprint.post("/cases/<case:case_id>/status-link")
@opens(notes.make_status_link)
def create(case_id: str) -> ResponseReturnValue:
    link = status_address(notes.make_status_link(door(), case_id) or "")
    return render_template("status/created.html", case=cases.show(door(), case_id), link=link)


@blueprint.post("/cases/<case:case_id>/status-link/revoke")
@opens(notes.revoke_status_link)
def revoke(case_id: str) -> ResponseReturnValue:
    notes.revoke_status_link(door(), case_id)
    notify(_("The link no longer works."))
    return to_case(case_id)
