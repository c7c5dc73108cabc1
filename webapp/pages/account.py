"""What people set for themselves: their password, and how the pages look in their browser."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from amends.engine.access.principals import Account
from amends.engine.operations import passwords
from amends.engine.views import people
from amends.webapp.context import door, engine, start_session
from amends.webapp.pages.sessions import new_password, redirect_to_next, visitors_address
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
                passwords.change_own(door(), current, new_password(), visitors_address())
            )
    return submission.render("account/password.html", name=door().by.name, asks_current=True)


@blueprint.route("/reset/<token>", methods=["GET", "POST"])
@public
def reset(token: str) -> ResponseReturnValue:
    submission, account = Submission(), passwords.account_to_reset(engine(), token)
    if request.method == "POST":
        with submission.trying():
            return _signed_in(
                passwords.reset(engine(), token, new_password()), is_first=not account.has_password
            )
    return submission.render("account/password.html", name=account.name, asks_current=False)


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
    response, path = redirect_to_next(), request.script_root or "/"
    for name, allowed in choices.items():
        if (chosen := request.form.get(name, "")) in allowed:
            response.set_cookie(
                name, chosen, max_age=_A_YEAR, path=path, samesite="Lax", httponly=True
            )
        elif name in request.form:
            response.delete_cookie(name, path=path)
    return response


def _signed_in(account: Account, *, is_first: bool = False) -> ResponseReturnValue:
    start_session(account)
    if is_first:
        notify(_("Your password is set, and you are signed in as %(name)s.", name=account.name))
    else:
        notify(_("Your password is changed, and you are signed out everywhere else."))
    return redirect(url_for("sessions.home"), 303)


@blueprint.get("/my-tokens")
@opens(people.own_tokens)
def tokens() -> ResponseReturnValue:
    return render_template("account/tokens.html", tokens=people.own_tokens(door()))
