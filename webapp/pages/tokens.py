"""API tokens, for admins."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from amends.engine.operations import tokens
from amends.engine.views import people
from amends.webapp.context import door
from amends.webapp.rendering import Submission, notify
from amends.webapp.routes import opens

blueprint = Blueprint("tokens", __name__, url_prefix="/tokens")


@blueprint.get("")
@opens(people.list_tokens)
def index() -> ResponseReturnValue:
    return render_template("tokens/index.html", tokens=people.list_tokens(door()))


@blueprint.route("/new", methods=["GET", "POST"])
@opens(tokens.create)
def create() -> ResponseReturnValue:
    submission, form, secret = Submission(), request.form, None
    if request.method == "POST":
        with submission.trying():
            # Shown in this answer alone: a notice would put it into the session's cookie.
            secret = tokens.create(
                door(),
                form.get("name", ""),
                form.get("role", ""),
                topics=form.getlist("topics")
                + form.get("other_topics", "").replace(",", " ").split(),
                processes=form.getlist("processes"),
                acts_as=form.get("acts_as") or None,
                task_list="task_list" in form,
            )
    accounts = [each for each in people.list_accounts(door()) if not each.disabled]
    return submission.render(
        "tokens/new.html", secret=secret, known=people.limit_choices(door()), accounts=accounts
    )


@blueprint.post("/revoke")
@opens(tokens.revoke)
def revoke() -> ResponseReturnValue:
    name = request.form.get("name", "")
    tokens.revoke(door(), name)
    notify(_("%(name)s is revoked.", name=name))
    return redirect(url_for(".index"), 303)
