"""A form that is sent again, by a reload, Back or a double click, gets its first answer again.

That answer may show a secret, such as a reset link. So it is stored encrypted, under a key that
only the sender's session can make.
"""

import hashlib
import hmac
import time
from base64 import urlsafe_b64encode
from contextlib import suppress

import msgspec
from cryptography.fernet import Fernet
from flask import (
    Blueprint,
    Flask,
    Response,
    current_app,
    flash,
    g,
    request,
    session,
    url_for,
)
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from sqlalchemy.exc import OperationalError
from sqlalchemy.exc import TimeoutError as NoConnection

from amends.engine.door import Door
from amends.engine.errors import Conflict, NotFound
from amends.engine.operations import answers
from amends.engine.views import cases
from amends.webapp.context import door, is_api_request
from amends.webapp.routes import opens

_KEPT_HEADERS = ("Content-Type", "Location", "HX-Redirect")
_PATIENCE_SECONDS = 30
_BETWEEN_LOOKS_SECONDS = 0.1

blueprint = Blueprint("repeats", __name__)


class _Answer(msgspec.Struct):
    status: int
    headers: list[tuple[str, str]]
    body: bytes
    notices: list[tuple[str, str]]
    endpoint: str | None = None
    case_id: str | None = None


class _Sending:
    """One form, as it was filled in, in one session."""

    def __init__(self, fingerprint: str) -> None:
        key = hmac.digest(session["secret"].encode(), fingerprint.encode(), "sha256")
        self.fingerprint, self.digest = fingerprint, hashlib.sha256(key).hexdigest()
        self.cipher = Fernet(urlsafe_b64encode(key))
        self.door: Door = door()  # The request may end the session.

    def opened(self, stored: bytes) -> _Answer:
        return msgspec.msgpack.decode(self.cipher.decrypt(stored), type=_Answer)


def protect(app: Flask) -> None:
    app.before_request(_answer_a_repeat)
    app.after_request(_keep_the_answer)
    app.register_blueprint(blueprint)


@blueprint.get("/sent/<fingerprint>")
@opens(answers.kept)
def show(fingerprint: str) -> ResponseReturnValue:
    """A page that a form has led to. It has an address, so that a reload sends nothing."""
    sending = _Sending(fingerprint)
    if not (stored := answers.kept(sending.door, sending.digest)):
        raise NotFound(_("This page has expired."))
    answer = sending.opened(stored)
    # They may have lost the role since, or the case may have been erased.
    if view := current_app.view_functions.get(answer.endpoint or ""):
        vars(view)["requirement"].check(sending.door.by)
    if answer.case_id:
        cases.show(sending.door, answer.case_id)
    return Response(answer.body, answer.status, answer.headers)


def _answer_a_repeat() -> ResponseReturnValue | None:
    view = current_app.view_functions.get(request.endpoint or "")
    if request.method != "POST" or is_api_request() or view is None:
        return None
    if {"is_public", "is_repeatable"} & vars(view).keys() or "form_id" not in request.form:
        return None
    sending, give_up_at = _Sending(_fingerprint()), time.monotonic() + _PATIENCE_SECONDS
    while (stored := answers.claim(sending.door, sending.digest)) == answers.UNANSWERED:
        if time.monotonic() > give_up_at:
            raise Conflict(
                _("This was sent before, and may still be under way. Check whether it is done.")
            )
        time.sleep(_BETWEEN_LOOKS_SECONDS)
    if stored is None:
        g.sending, g.earlier_notices = sending, len(session.get("_flashes", ()))
        return None
    answer = sending.opened(stored)
    # After a double click, the browser may have dropped the first answer with its notices.
    for tone, text in answer.notices:
        if (tone, text) not in session.get("_flashes", ()):
            flash(text, tone)
    return _response(sending, answer)


def _keep_the_answer(response: Response) -> Response:
    if (sending := g.pop("sending", None)) is None:
        return response
    if response.status_code >= 400 or g.get("changed_nothing"):
        with suppress(OperationalError, NoConnection):  # The database may be what failed.
            answers.release(sending.door, sending.digest)
        return response
    notices = session.get("_flashes", [])[g.earlier_notices :]
    headers = [each for each in response.headers if each[0] in _KEPT_HEADERS]
    about = request.endpoint, (request.view_args or {}).get("case_id")
    answer = _Answer(response.status_code, headers, response.get_data(), notices, *about)
    answers.keep(
        sending.door, sending.digest, sending.cipher.encrypt(msgspec.msgpack.encode(answer))
    )
    return _response(sending, answer)


def _response(sending: _Sending, answer: _Answer) -> Response:
    if answer.status == 200 and "HX-Request" not in request.headers:
        return Response(
            None, 303, {"Location": url_for("repeats.show", fingerprint=sending.fingerprint)}
        )
    return Response(answer.body, answer.status, answer.headers)


def _fingerprint() -> str:
    fields = [each for each in request.form.items(multi=True) if each[0] != "csrf_token"]
    found = hashlib.sha256(msgspec.msgpack.encode([request.full_path, fields]))
    for _name, file in request.files.items(multi=True):
        found.update(msgspec.msgpack.encode([file.filename, file.read()]))
        file.seek(0)
    return found.hexdigest()
