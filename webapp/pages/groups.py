"""Groups and grants, for admins."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from amends.engine.operations import groups
from amends.engine.views import people
from amends.engine.views.terms import Grant
from amends.webapp.context import door
from amends.webapp.pages.users import is_confirmed, process_names, returning_tasks
from amends.webapp.rendering import Submission, notify
from amends.webapp.routes import opens

blueprint = Blueprint("groups", __name__)


@blueprint.get("/groups")
@opens(people.list_groups)
def index() -> ResponseReturnValue:
    return render_template(
        "groups/index.html", groups=people.list_groups(door()), names=process_names()
    )


@blueprint.route("/groups/edit", methods=["GET", "POST"])
@opens(groups.set_members)
def edit() -> ResponseReturnValue:
    submission, name, form = Submission(), request.args.get("name", ""), request.form
    if request.method == "POST":
        with submission.trying():
            members, saved = form.getlist("members"), name or form.get("name", "")
            groups.set_members(
                door(), saved, members, seen=form.getlist("seen.members"), confirmed=is_confirmed()
            )
            notify(_("%(name)s is saved.", name=saved))
            return redirect(url_for(".index"), 303)
    users = people.list_accounts(door())
    members = [each.name for each in users if name in each.groups and not each.is_external]
    return submission.render(
        "groups/edit.html",
        name=name,
        users=users,
        members=members,
        returning=returning_tasks(submission),
    )


@blueprint.get("/grants")
@opens(people.list_grants)
def grants() -> ResponseReturnValue:
    return _grants_page(Submission())


@blueprint.post("/grants")
@opens(groups.give)
def change_grant() -> ResponseReturnValue:
    submission, form = Submission(), request.form
    with submission.trying():
        kind, _colon, name = form.get("holder", "").partition(":")
        grant = Grant("user" if kind == "user" else "group", name, form.get("process", ""))
        (groups.withdraw if "withdraw" in form else groups.give)(door(), grant)
        return redirect(url_for(".grants"), 303)
    return _grants_page(submission)


def _grants_page(submission: Submission) -> ResponseReturnValue:
    return submission.render(
        "groups/grants.html",
        grants=people.list_grants(door()),
        groups=people.list_groups(door()),
        users=people.list_accounts(door()),
        names=process_names(),
    )
