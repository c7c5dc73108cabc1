"""What every request passes on its way in and out."""

from flask import Flask, Response, abort, current_app, redirect, request, url_for
from flask.sessions import SecureCookieSessionInterface
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_wtf import CSRFProtect

from amends.webapp.context import visitor
from amends.webapp.permissions import allows, permission_of

MAX_FORM_BYTES = 1024 * 1024
MAX_UPLOAD_BYTES = 32 * 1024 * 1024

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
}


class _Sessions(SecureCookieSessionInterface):
    def get_cookie_secure(self, app: Flask) -> bool:
        # Anyone can send this header, but all it does here is make their own cookie stricter.
        return request.is_secure or request.headers.get("X-Forwarded-Proto") == "https"


def protect(app: Flask) -> None:
    app.session_interface = _Sessions()
    app.config.update(
        MAX_CONTENT_LENGTH=MAX_FORM_BYTES,
        MAX_FORM_MEMORY_SIZE=MAX_FORM_BYTES,
        PERMANENT_SESSION_LIFETIME=12 * 3600,
        SESSION_COOKIE_NAME="amends_session",
        SESSION_COOKIE_SAMESITE="Lax",
        WTF_CSRF_CHECK_DEFAULT=False,  # `_admit` checks, once it knows who is asking.
        WTF_CSRF_TIME_LIMIT=None,
    )
    CSRFProtect(app)
    app.before_request(_admit)
    app.after_request(_add_headers)


def _admit() -> ResponseReturnValue | None:
    if request.endpoint in (None, "static"):
        return None
    if not allows(visitor(), permission_of(current_app.view_functions[request.endpoint])):
        if visitor() is None:
            return _ask_to_sign_in()
        abort(403, _("Your roles do not allow this."))
    if request.endpoint == "processes.upload":
        request.max_content_length = MAX_UPLOAD_BYTES
    current_app.extensions["csrf"].protect(apply_exemptions=True)
    texts = [request.path, *(text for texts in request.values.listvalues() for text in texts)]
    if any("\0" in text for text in texts):
        abort(400, _("Text cannot hold the NUL character."))
    return None


def _ask_to_sign_in() -> ResponseReturnValue:
    if "HX-Request" in request.headers:
        return "", 401, {"HX-Refresh": "true"}
    here = request.script_root + request.full_path.removesuffix("?")
    return redirect(url_for("sessions.sign_in", next=here if request.method == "GET" else None))


def _add_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response
