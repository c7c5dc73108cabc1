"""Accounts, for admins."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from amends.engine.access.principals import Account
from amends.engine.operations import accounts
from amends.engine.operations.accounts import AccountChange, TasksWouldReturn
from amends.engine.views import people, processes
from amends.webapp.context import door, engine, start_session
from amends.webapp.rendering import Submission, notify
from amends.webapp.routes import opens

blueprint = Blueprint("users", __name__, url_prefix="/users")


@blueprint.get("")
@opens(people.list_accounts)
def index() -> ResponseReturnValue:
    return render_template(
        "users/index.html", users=people.list_accounts(door()), names=process_names()
    )


@blueprint.route("/new", methods=["GET", "POST"])
@opens(accounts.create)
def create() -> ResponseReturnValue:
    submission, form = Submission(), request.form
    if request.method == "POST":
        with submission.trying():
            name, password = form.get("name", ""), form.get("password") or None
            created = accounts.create(
                door(),
                name,
                form.getlist("roles"),
                _groups("groups"),
                form.getlist("processes"),
                password,
            )
            is_invited = created.uses_pages and not created.has_password
            return _link_for(created.name) if is_invited else _saved(created)
    return submission.render("users/edit.html", account=None, names=process_names(), returning=0)


@blueprint.route("/edit", methods=["GET", "POST"])
@opens(accounts.change)
def edit() -> ResponseReturnValue:
    submission, account = Submission(), people.account(door(), request.args.get("name", ""))
    if request.method == "POST":
        with submission.trying():
            password, is_own = request.form.get("password") or None, account.name == door().by.name
            seen = _typed(account, "seen.") if "seen.form" in request.form else None
            changed, _count = accounts.change(
                door(),
                account.name,
                _typed(account, ""),
                password,
                seen=seen,
                confirmed=is_confirmed(),
            )
            if is_own and password and not changed.disabled:
                start_session(changed)
            return _saved(changed)
    return submission.render(
        "users/edit.html",
        account=account,
        # A limit to a process that is gone must not be lifted by saving the form.
        names={key: key for key in account.processes or ()} | process_names(),
        tokens=[each for each in people.list_tokens(door()) if each.acts_as == account.name],
        returning=returning_tasks(submission),
    )


@blueprint.post("/reset-link")
@opens(accounts.make_reset_link)
def reset_link() -> ResponseReturnValue:
    return _link_for(request.args.get("name", ""))


def process_names() -> dict[str, str]:
    return {each.process: each.name for each in processes.current(door())}


def is_confirmed() -> bool:
    return "confirmed" in request.form


def returning_tasks(submission: Submission) -> int:
    """If tasks would go back to their groups, the form asks about that in place of a refusal."""
    if not isinstance(submission.rejection, TasksWouldReturn):
        return 0
    submission.refusal = None
    return submission.rejection.count


def _typed(account: Account, prefix: str) -> AccountChange:
    form, is_local = request.form, not account.is_external
    return AccountChange(
        form.getlist(f"{prefix}roles") if is_local else None,
        _groups(f"{prefix}groups") if is_local else None,
        form.getlist(f"{prefix}processes"),
        f"{prefix}disabled" in form,
    )


def _groups(field: str) -> list[str]:
    return [name for name in request.form.get(field, "").split(",") if name.strip()]


def _link_for(name: str) -> ResponseReturnValue:
    root = (engine().settings.public_url or request.url_root).rstrip("/")
    link = f"{root}{accounts.make_reset_link(door(), name)}"
    return render_template(
        "users/link.html", name=name, link=link, until=engine().clock.now() + accounts.RESET_LASTS
    )


def _saved(account: Account) -> ResponseReturnValue:
    notify(_("%(name)s is saved.", name=account.name))
    return redirect(url_for(".index"), 303)
