"""Accounts, for admins."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from amends.engine.errors import NotFound
from amends.webapp import accounts
from amends.webapp.context import engine, start_session, user
from amends.webapp.permissions import Permission, needs
from amends.webapp.rendering import Submission, notify

blueprint = Blueprint("users", __name__, url_prefix="/users")


@blueprint.get("")
@needs(Permission.SEE_USERS)
def index() -> ResponseReturnValue:
    return render_template("users/index.html", users=accounts.list_users(engine().database))


@blueprint.route("/new", methods=["GET", "POST"])
@needs(Permission.MANAGE_USERS)
def create() -> ResponseReturnValue:
    submission, form = Submission(), request.form
    if request.method == "POST":
        with submission.trying():
            created = accounts.create_user(
                engine().database,
                form.get("name", ""),
                roles=form.getlist("roles"),
                groups=_typed_groups(),
                password=form.get("password") or None,
            )
            return _saved(created)
    return submission.render("users/edit.html", account=None, shortest=accounts.MIN_PASSWORD_LENGTH)


@blueprint.route("/edit", methods=["GET", "POST"])
@needs(Permission.MANAGE_USERS)
def edit() -> ResponseReturnValue:
    database, submission, form = engine().database, Submission(), request.form
    account = accounts.find_user(database, request.args.get("name", ""))
    if account is None:
        raise NotFound(_("There is no such user."))
    if request.method == "POST":
        with submission.trying():
            changed = accounts.change_user(
                database,
                account.name,
                roles=form.getlist("roles"),
                groups=_typed_groups(),
                disabled="disabled" in form,
                password=form.get("password") or None,
            )
            if changed.name == user().name and not changed.disabled:
                start_session(changed)
            return _saved(changed)
    return submission.render(
        "users/edit.html", account=account, shortest=accounts.MIN_PASSWORD_LENGTH
    )


def _typed_groups() -> list[str]:
    return [name for name in request.form.get("groups", "").split(",") if name.strip()]


def _saved(account: accounts.User) -> ResponseReturnValue:
    notify(_("%(name)s is saved.", name=account.name))
    return redirect(url_for(".index"), 303)
