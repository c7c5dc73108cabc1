"""What people set for themselves: their password, and how the pages look in their browser."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from amends.engine.errors import Forbidden, Invalid
from amends.webapp import accounts
from amends.webapp.accounts import links
from amends.webapp.context import engine, start_session, user
from amends.webapp.pages.sessions import redirect_to_next, try_password
from amends.webapp.permissions import Permission, needs
from amends.webapp.presenting import formats
from amends.webapp.rendering import Submission, notify

_A_YEAR = 365 * 24 * 3600

blueprint = Blueprint("account", __name__)


@blueprint.route("/password", methods=["GET", "POST"])
@needs(Permission.USE_PAGES)
def password() -> ResponseReturnValue:
    submission = Submission()
    if request.method == "POST":
        with submission.trying():
            new = _new_password()
            if try_password(user().name, request.form.get("current", "")) is None:
                raise Forbidden(_("That is not your current password."))
            return _signed_in(accounts.set_password(engine().database, user().name, new))
    return submission.render("account/password.html", name=user().name, asks_current=True)


@blueprint.route("/reset/<token>", methods=["GET", "POST"])
@needs(Permission.PUBLIC)
def reset(token: str) -> ResponseReturnValue:
    database, now, submission = engine().database, engine().clock.now(), Submission()
    name = links.name_to_reset(database, token, now)
    if request.method == "POST":
        with submission.trying():
            return _signed_in(links.reset_password(database, token, _new_password(), now))
    return submission.render("account/password.html", name=name, asks_current=False)


@blueprint.route("/display", methods=["GET", "POST"])
@needs(Permission.PUBLIC)
def display() -> ResponseReturnValue:
    """These are kept in cookies, so that they hold on the sign-in page too."""
    choices = formats.display_choices()
    if request.method != "POST":
        return render_template(
            "account/display.html",
            zones=[(name, name.replace("_", " ")) for name in sorted(choices["chosen_zone"])],
        )
    response = redirect_to_next()
    for name, allowed in choices.items():
        if (chosen := request.form.get(name, "")) in allowed:
            response.set_cookie(name, chosen, max_age=_A_YEAR, samesite="Lax", httponly=True)
        elif name in request.form:
            response.delete_cookie(name)
    return response


def _new_password() -> str:
    if (new := request.form.get("password", "")) != request.form.get("again"):
        raise Invalid(_("The two new passwords differ."))
    return new


def _signed_in(account: accounts.User) -> ResponseReturnValue:
    start_session(account)
    notify(_("Your password is changed, and you are signed out everywhere else."))
    return redirect(url_for("sessions.home"), 303)
