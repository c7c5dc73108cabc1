"""Messages that have found no case."""

from flask import Blueprint, redirect, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _

from amends.engine.operations.messages import dismiss as dismiss_message
from amends.engine.operations.messages import redirect as redirect_message
from amends.engine.views import messages
from amends.webapp.context import door
from amends.webapp.rendering import Submission, notify, page_number, to_case
from amends.webapp.routes import opens

blueprint = Blueprint("messages", __name__, url_prefix="/messages")


@blueprint.get("")
@opens(messages.find)
def index() -> ResponseReturnValue:
    return _list(Submission())


@blueprint.post("/<serial:message_id>")
@opens(redirect_message)
def correct_key(message_id: int) -> ResponseReturnValue:
    submission, key = Submission(), request.form.get("key", "")
    with submission.trying():
        receipt = redirect_message(door(), message_id, key)
        if receipt.case_id is None:
            notify(_("No case waits under %(key)s yet, so it is kept.", key=key), "warning")
            return redirect(url_for(".index"), 303)
        notify(_("The message has reached this case."))
        return to_case(receipt.case_id)
    return _list(submission, message_id)


@blueprint.post("/<serial:message_id>/dismiss")
@opens(dismiss_message)
def dismiss(message_id: int) -> ResponseReturnValue:
    submission = Submission()
    with submission.trying():
        dismiss_message(door(), message_id)
        notify(_("It has been dismissed."))
        return redirect(url_for(".index"), 303)
    return _list(submission)


def _list(submission: Submission, refused_id: int | None = None) -> ResponseReturnValue:
    return submission.render(
        "messages.html", page=messages.find(door(), page_number()), refused_id=refused_id
    )
