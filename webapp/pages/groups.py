"""Groups and grants, for admins."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from amends.engine.errors import Invalid
from amends.models.versions import processes
from amends.webapp import accounts
from amends.webapp.accounts import groups
from amends.webapp.context import engine, user
from amends.webapp.permissions import Permission, needs
from amends.webapp.rendering import Submission, notify
from amends.webapp.visibility import require_no_limit

blueprint = Blueprint("groups", __name__)
blueprint.before_request(lambda: require_no_limit(user()))


def process_names() -> dict[str, str]:
    with engine().reading() as reader:
        return {row.process_key: row.name for row in processes.current_versions(reader.connection)}


@blueprint.get("/groups")
@needs(Permission.SEE_USERS)
def index() -> ResponseReturnValue:
    with engine().reading() as reader:
        found = groups.list_groups(reader)
    return render_template("groups/index.html", groups=found, names=process_names())


@blueprint.route("/groups/edit", methods=["GET", "POST"])
@needs(Permission.MANAGE_USERS)
def edit() -> ResponseReturnValue:
    database, submission, name = engine().database, Submission(), request.args.get("name", "")
    if request.method == "POST":
        with submission.trying():
            members, saved = request.form.getlist("members"), name or request.form.get("name", "")
            if not name:  # One of this name may be there already, and keeps its members.
                if not members:
                    raise Invalid(_("A new group needs a member."))
                members += [
                    u.name for u in accounts.list_users(database) if saved.strip() in u.groups
                ]
            groups.set_members(database, saved, members)
            notify(_("%(name)s is saved.", name=saved))
            return redirect(url_for(".index"), 303)
    return submission.render("groups/edit.html", name=name, users=accounts.list_users(database))


@blueprint.get("/grants")
@needs(Permission.SEE_USERS)
def grants() -> ResponseReturnValue:
    return _grants_page(Submission())


@blueprint.post("/grants")
@needs(Permission.MANAGE_USERS)
def change_grant() -> ResponseReturnValue:
    submission, form = Submission(), request.form
    with submission.trying():
        kind, _colon, name = form.get("holder", "").partition(":")
        grant = groups.Grant("user" if kind == "user" else "group", name, form.get("process", ""))
        change = groups.withdraw if "withdraw" in form else groups.give
        change(engine().database, grant)
        return redirect(url_for(".grants"), 303)
    return _grants_page(submission)


def _grants_page(submission: Submission) -> ResponseReturnValue:
    with engine().reading() as reader:
        given, every_group = groups.list_grants(reader), groups.list_groups(reader)
    return submission.render(
        "groups/grants.html",
        grants=given,
        groups=every_group,
        users=accounts.list_users(engine().database),
        names=process_names(),
    )
