"""Where someone asks to be mailed about their new tasks."""

from flask import Blueprint, redirect, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import get_locale
from flask_babel import gettext as _

from amends.engine.operations import staffing
from amends.engine.views import people
from amends.webapp.context import door
from amends.webapp.rendering import Submission, notify
from amends.webapp.routes import opens

blueprint = Blueprint("mail", __name__, url_prefix="/mail")


@blueprint.route("", methods=["GET", "POST"])
@opens(staffing.set_mail_address)
def edit() -> ResponseReturnValue:
    submission, address = Submission(), request.form.get("address", "").strip()
    if request.method == "POST":
        with submission.trying():
            staffing.set_mail_address(door(), address, get_locale().language)
            notify(_("You will be mailed about new tasks.") if address else _("The mail is off."))
            return redirect(url_for(".edit"), 303)
    return submission.render("mail.html", address=people.mail_address(door()))
