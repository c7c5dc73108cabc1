"""The status link: making it, revoking it, and what the customer sees."""

from flask import Blueprint, redirect, render_template, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from amends.models.cases.status_links import status_behind
from amends.webapp import status_links
from amends.webapp.context import engine, user
from amends.webapp.permissions import Permission, needs
from amends.webapp.presenting import formats
from amends.webapp.rendering import notify
from amends.webapp.visibility import visible_case

blueprint = Blueprint("status", __name__)


@blueprint.get("/status/<token>")
@needs(Permission.PUBLIC)
def show(token: str) -> ResponseReturnValue:
    with engine().database.read() as connection:
        status = status_behind(connection, status_links.digest(token))
    page = render_template("status/show.html", status=status, zone=formats.zone())
    return page, 200 if status else 404, {"X-Robots-Tag": "noindex"}


@blueprint.post("/cases/<case:case_id>/status-link")
@needs(Permission.WORK)
def create(case_id: str) -> ResponseReturnValue:
    with engine().reading() as reader:
        case = visible_case(reader, user(), case_id)
    return render_template("status/created.html", case=case, link=status_links.create(case_id))


@blueprint.post("/cases/<case:case_id>/status-link/revoke")
@needs(Permission.WORK)
def revoke(case_id: str) -> ResponseReturnValue:
    with engine().reading() as reader:
        visible_case(reader, user(), case_id)
    status_links.revoke(case_id)
    notify(_("The link no longer works."))
    return redirect(url_for("cases.show", case_id=case_id), 303)
