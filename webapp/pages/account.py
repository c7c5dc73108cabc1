"""What people set for themselves: their password, and how the pages look in their browser."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from amends.engine.access.principals import Account
from amends.engine.errors import Invalid
from amends.engine.operations import passwords
from amends.engine.views import people
from amends.webapp.context import door, engine, start_session
from amends.webapp.pages.sessions import redirect_to_next, visitors_address
from amends.webapp.presenting import formats
from amends.webapp.rendering import Submission, notify
from amends.webapp.routes import opens, public

_A_YEAR = 365 * 24 * 3600

blueprint = Blueprint("account", __name__)


@blueprint.route("/password", methods=["GET", "POST"])
@opens(passwords.change_own)
def password() -> ResponseReturnValue:
    submission, current = Submission(), request.form.get("current", "")
    if request.method == "POST":
        with submission.trying():
            return _signed_in(
                passwords.change_own(door(), current, _new_password(), visitors_address())
            )
    return submission.render("account/password.html", name=door().by.name, asks_current=True)


@blueprint.route("/reset/<token>", methods=["GET", "POST"])
@public
def reset(token: str) -> ResponseReturnValue:
    submission, name = Submission(), passwords.name_to_reset(engine(), token)
    if request.method == "POST":
        with submission.trying():
            return _signed_in(passwords.reset(engine(), token, _new_password()))
    return submission.render("account/password.html", name=name, asks_current=False)


@blueprint.route("/display", methods=["GET", "POST"])
@public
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


def _signed_in(account: Account) -> ResponseReturnValue:
    start_session(account)
    notify(_("Your password is changed, and you are signed out everywhere else."))
    return redirect(url_for("sessions.home"), 303)


@blueprint.get("/my-tokens")
@opens(people.own_tokens)
def tokens() -> ResponseReturnValue:
    return render_template("account/tokens.html", tokens=people.own_tokens(door()))
