"""Erasing a case on request."""

from flask import Blueprint, redirect, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from amends.engine.retention.removal import erase_case
from amends.webapp.context import engine, user
from amends.webapp.permissions import Permission, needs
from amends.webapp.rendering import Submission, notify
from amends.webapp.visibility import visible_case

blueprint = Blueprint("erasure", __name__)


@blueprint.route("/cases/<case:case_id>/erase", methods=["GET", "POST"])
@needs(Permission.ERASE)
def erase(case_id: str) -> ResponseReturnValue:
    submission = Submission()
    with engine().reading() as reader:
        case = visible_case(reader, user(), case_id)
    if request.method == "POST":
        with submission.trying():
            erase_case(engine(), case_id, user().name, request.form.get("reason", ""))
            notify(_("The case is erased."))
            return redirect(url_for("cases.index"), 303)
    return submission.render("cases/erase.html", case=case)
