"""Accounts, for admins."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from amends.engine.errors import NotFound
from amends.webapp import accounts
from amends.webapp.accounts import links
from amends.webapp.context import engine, start_session, user
from amends.webapp.pages.groups import process_names
from amends.webapp.permissions import Permission, needs
from amends.webapp.rendering import Submission, notify
from amends.webapp.visibility import require_no_limit

blueprint = Blueprint("users", __name__, url_prefix="/users")
blueprint.before_request(lambda: require_no_limit(user()))


@blueprint.get("")
@needs(Permission.SEE_USERS)
def index() -> ResponseReturnValue:
    everyone = accounts.list_users(engine().database)
    return render_template("users/index.html", users=everyone, names=process_names())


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
                processes=form.getlist("processes"),
            )
            return _saved(created) if created.has_password else _link_for(created.name)
    return submission.render("users/edit.html", account=None, names=process_names())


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
                roles=None if account.is_external else form.getlist("roles"),
                groups=None if account.is_external else _typed_groups(),
                disabled="disabled" in form,
                password=form.get("password") or None,
                processes=form.getlist("processes"),
            )
            if changed.name == user().name and not changed.disabled:
                start_session(changed)
            return _saved(changed)
    # A limit to a process that is gone must not be lifted by saving the form.
    names = {key: key for key in sorted(account.processes or ())} | process_names()
    return submission.render("users/edit.html", account=account, names=names)


@blueprint.post("/reset-link")
@needs(Permission.MANAGE_USERS)
def reset_link() -> ResponseReturnValue:
    return _link_for(request.args.get("name", ""))


def _link_for(name: str) -> ResponseReturnValue:
    now = engine().clock.now()
    base = engine().settings.public_url or request.url_root
    link = base.rstrip("/") + links.reset_path(engine().database, name, now)
    return render_template("users/link.html", name=name, link=link, until=now + links.RESET_LASTS)


def _typed_groups() -> list[str]:
    return [name for name in request.form.get("groups", "").split(",") if name.strip()]


def _saved(account: accounts.User) -> ResponseReturnValue:
    notify(_("%(name)s is saved.", name=account.name))
    return redirect(url_for(".index"), 303)
