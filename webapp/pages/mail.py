"""Where someone asks to be mailed about their new tasks."""

from flask import Blueprint, redirect, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from amends.engine.alerts.tasks import address_of, set_address
from amends.webapp.context import engine, user
from amends.webapp.permissions import Permission, needs
from amends.webapp.rendering import Submission, notify

blueprint = Blueprint("mail", __name__, url_prefix="/mail")


@blueprint.route("", methods=["GET", "POST"])
@needs(Permission.WORK)
def edit() -> ResponseReturnValue:
    submission = Submission()
    if request.method == "POST":
        with submission.trying():
            address = request.form.get("address", "").strip()
            set_address(engine(), user().name, address)
            notify(_("You will be mailed about new tasks.") if address else _("The mail is off."))
            return redirect(url_for(".edit"), 303)
    return submission.render("mail.html", address=address_of(engine(), user().name) or "")
