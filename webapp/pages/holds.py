"""The cases that are on hold after a restore, and releasing them."""

from flask import Blueprint, redirect, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from amends.engine.errors import Invalid, Phrase
from amends.engine.operations import holds
from amends.engine.views import holds as held
from amends.webapp.context import door
from amends.webapp.rendering import Submission, notify, page_number
from amends.webapp.routes import opens

blueprint = Blueprint("holds", __name__, url_prefix="/holds")


@blueprint.get("")
@opens(held.find)
def index() -> ResponseReturnValue:
    return _list(Submission())


@blueprint.post("")
@opens(holds.release)
def release() -> ResponseReturnValue:
    submission, reason = Submission(), request.form.get("reason", "")
    with submission.trying():
        if request.form.get("scope") == "all":
            count = holds.release_all(door(), reason)
        elif ticked := request.form.getlist("case"):
            count = holds.release(door(), ticked, reason).count(None)
        else:
            raise Invalid(Phrase("Tick the cases to release."))
        notify(_("Cases released: %(count)s", count=count))
        return redirect(url_for(".index"), 303)
    return _list(submission)


def _list(submission: Submission) -> ResponseReturnValue:
    page, restore = held.find(door(), page_number()), held.last_restore(door())
    what_happened = restore and restore.what_happened.translated(_)
    return submission.render("holds.html", page=page, restore=restore, what_happened=what_happened)
