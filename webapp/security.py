"""What every request passes on its way in and out."""

from urllib.parse import urlencode

from flask import Flask, Request, Response, abort, current_app, redirect, request, url_for
from flask.sessions import SecureCookieSession, SecureCookieSessionInterface
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_wtf import CSRFProtect
from werkzeug.datastructures import MultiDict, WWWAuthenticate
from werkzeug.exceptions import Unauthorized

from amends.engine.access.principals import Permission, Requirement
from amends.webapp.context import is_api_request, visitor, vouched

MAX_FORM_BYTES = 1024 * 1024
MAX_UPLOAD_BYTES = 32 * 1024 * 1024

_TAKE_FILES = ("uploads.upload", "notes.add", "editor.index", "editor.save", "editor.verify")
_SHOW_FORMS = ("tasks.complete", "processes.start", "cases.record", "trials.play")
_CHALLENGES = [WWWAuthenticate(scheme, {"realm": "Amends"}) for scheme in ("bearer", "basic")]
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
        "font-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
        "frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
}


class _Sessions(SecureCookieSessionInterface):
    def open_session(self, app: Flask, request: Request) -> SecureCookieSession | None:
        return None if is_api_request() else super().open_session(app, request)

    def get_cookie_secure(self, app: Flask) -> bool:
        # Anyone can send this header, but all it does here is make their own cookie stricter.
        return request.is_secure or request.headers.get("X-Forwarded-Proto") == "https"

    def get_cookie_path(self, app: Flask) -> str:
        return request.script_root or "/"


def protect(app: Flask) -> None:
    app.session_interface = _Sessions()
    app.config.update(
        MAX_CONTENT_LENGTH=MAX_FORM_BYTES,
        MAX_FORM_MEMORY_SIZE=MAX_FORM_BYTES,
        MAX_FORM_PARTS=5000,  # A form with files sends each cell of its lists as a part.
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
    view, is_program = current_app.view_functions[request.endpoint], is_api_request()
    has_files = request.endpoint in _SHOW_FORMS and request.mimetype == "multipart/form-data"
    if is_program or has_files or request.endpoint in _TAKE_FILES:
        request.max_content_length = MAX_UPLOAD_BYTES
    if not getattr(view, "is_public", False):
        if (by := visitor()) is None and is_program:
            cause = "Send a valid token, as Bearer or as the password of Basic."
            # Offered Basic, a browser would hold a script's request behind its own password box.
            is_script = request.headers.get("Sec-Fetch-Dest") == "empty"
            raise Unauthorized(cause, www_authenticate=_CHALLENGES[: 1 if is_script else 2])
        if by is None:
            return ask_to_sign_in()
        if not is_program:
            Requirement(Permission.USE_PAGES).check(by)
        (getattr(view, "requirement", None) or abort(403)).check(by)
    if not is_program:
        current_app.extensions["csrf"].protect(apply_exemptions=True)
    _refuse_nul(request.args if is_program else request.values)
    return None


def _refuse_nul(values: "MultiDict[str, str]") -> None:
    texts = [request.path, *(text for texts in values.listvalues() for text in texts)]
    if any("\0" in text for text in texts):
        abort(400, _("Text cannot hold the NUL character."))


def ask_to_sign_in() -> ResponseReturnValue:
    if "HX-Request" in request.headers:
        return "", 401, {"HX-Refresh": "true"}
    here = request.script_root + request.full_path.removesuffix("?")
    if (host := vouched()) is None:
        return redirect(url_for("sessions.sign_in", next=here if request.method == "GET" else None))
    if not host.sign_in_url:
        abort(403, _("Sign in to the application first."))
    is_page = request.method == "GET" and request.blueprint != "sessions"
    query = urlencode({"next": here if is_page else url_for("sessions.home")})
    return redirect(f"{host.sign_in_url}{'&' if '?' in host.sign_in_url else '?'}{query}")


def _add_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response
