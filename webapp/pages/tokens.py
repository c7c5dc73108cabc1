"""API tokens, for admins."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from amends.webapp import tokens
from amends.webapp.accounts import Role
from amends.webapp.context import engine, user
from amends.webapp.permissions import Permission, needs
from amends.webapp.rendering import Submission, notify

blueprint = Blueprint("tokens", __name__, url_prefix="/tokens")


@blueprint.get("")
@needs(Permission.SEE_USERS)
def index() -> ResponseReturnValue:
    return render_template("tokens/index.html", tokens=tokens.list_tokens(engine().database))


@blueprint.route("/new", methods=["GET", "POST"])
@needs(Permission.MANAGE_USERS)
def create() -> ResponseReturnValue:
    submission, form, secret = Submission(), request.form, None
    if request.method == "POST":
        with submission.trying():
            # Shown in this answer alone: a notice would put it into the session's cookie.
            secret = tokens.create_token(
                engine().database,
                form.get("name", ""),
                form.get("role", ""),
                topics=_typed_names("topics"),
                processes=_typed_names("processes"),
                acts_as=form.get("acts_as") or None,
                by=user().name,
            )
    return submission.render("tokens/new.html", secret=secret, role_names=list(Role))


@blueprint.post("/revoke")
@needs(Permission.MANAGE_USERS)
def revoke() -> ResponseReturnValue:
    name = request.form.get("name", "")
    tokens.revoke_token(engine().database, name)
    notify(_("%(name)s is revoked.", name=name))
    return redirect(url_for(".index"), 303)


def _typed_names(field: str) -> list[str]:
    text = request.form.get(field, "").strip()
    return text.split(",") if text else []
