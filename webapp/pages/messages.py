"""Messages that have found no case."""

from flask import Blueprint, redirect, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from amends.engine.commands import RedirectMessage
from amends.models.cases import message_lists
from amends.webapp.context import engine, user
from amends.webapp.permissions import Permission, needs
from amends.webapp.rendering import Submission, notify, page_number
from amends.webapp.visibility import require_no_limit, visible_messages

blueprint = Blueprint("messages", __name__, url_prefix="/messages")


@blueprint.get("")
@needs(Permission.OVERSEE)
def index() -> ResponseReturnValue:
    return _list(Submission())


@blueprint.post("/<serial:message_id>")
@needs(Permission.STEER)
def correct_key(message_id: int) -> ResponseReturnValue:
    require_no_limit(user())  # Any process may take it, under its new key.
    submission, key = Submission(), request.form.get("key", "")
    with submission.trying():
        receipt = engine().execute(RedirectMessage(message_id, key, user().name))
        if receipt.case_id is None:
            notify(_("No case waits under %(key)s yet, so it is kept.", key=key), "warning")
            return redirect(url_for(".index"), 303)
        notify(_("The message has reached this case."))
        return redirect(url_for("cases.show", case_id=receipt.case_id), 303)
    return _list(submission, message_id)


def _list(submission: Submission, refused_id: int | None = None) -> ResponseReturnValue:
    with engine().reading() as reader:
        page = message_lists.newest(
            reader.connection, page_number(), visible_messages(reader, user())
        )
    return submission.render("messages.html", page=page, refused_id=refused_id)
