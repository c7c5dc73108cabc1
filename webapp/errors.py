"""Says what went wrong: on a page, or to a program as a problem in the form of RFC 9457."""

import re
from collections.abc import Sequence
from http import HTTPStatus
from typing import Any

from flask import Flask, Response, current_app, flash, g, redirect, render_template, request
from flask.typing import ResponseReturnValue
from flask_babel import gettext as _
from flask_wtf.csrf import CSRFError
from sqlalchemy.exc import OperationalError
from sqlalchemy.exc import TimeoutError as NoConnection
from werkzeug.exceptions import HTTPException, SecurityError

from amends.client.values import encode
from amends.engine.errors import (
    Conflict,
    Forbidden,
    NotFound,
    Overloaded,
    Phrase,
    Rejected,
    Unavailable,
)
from amends.engine.forms.entries import FormRefused
from amends.engine.views.terms import BrokenCase, Changed, ModelRefused, UnknownFormat
from amends.models.db.paging import BadCursor
from amends.webapp.context import is_api_request
from amends.webapp.presenting import formats

PROBLEM = "application/problem+json"
_PLAIN_AND_PASSING = {"Content-Type": "text/plain; charset=utf-8", "Retry-After": "1"}


def status_of(rejection: Rejected) -> int:
    statuses = ((NotFound, 404), (Forbidden, 403), (Conflict, 409))
    return next((status for kind, status in statuses if isinstance(rejection, kind)), 422)


def kind_of(rejection: Rejected) -> str:
    """NeedsConfirmation is `needs-confirmation`."""
    return "-".join(re.findall("[A-Z][a-z]*", type(rejection).__name__)).lower()


def cause_of(rejection: Rejected) -> str:
    """In the viewer's language. Programs get `str(rejection)`, which is English."""
    match rejection:
        case FormRefused():
            return str(_("Nothing is saved yet. Please check the marked fields."))
        case Changed():
            return str(
                _("Nothing is saved yet, because the case has changed since you opened this page.")
            )
        case Rejected(args=[Phrase() as phrase]):
            return formats.translated(phrase)
    return formats.translated(str(rejection))


def register(app: Flask) -> None:
    app.register_error_handler(Rejected, _rejected)
    app.register_error_handler(BadCursor, _bad_cursor)
    app.register_error_handler(HTTPException, _http_error)
    app.register_error_handler(BrokenCase, _broken_case)
    app.register_error_handler(UnknownFormat, _broken_case)
    app.register_error_handler(Overloaded, _overloaded)
    app.register_error_handler(Unavailable, _no_database)
    app.register_error_handler(OperationalError, _no_database)
    app.register_error_handler(NoConnection, _no_database)


def problem(status: int, detail: str, **members: Any) -> Response:
    body = {"title": HTTPStatus(status).phrase, "status": status, "detail": detail, **members}
    return Response(encode(body), status, mimetype=PROBLEM)


def _rejected(error: Rejected) -> ResponseReturnValue:
    if is_api_request():
        return problem(status_of(error), str(error), **particulars(error))
    is_own_form = "form_id" in request.form and (request.referrer or "").startswith(
        request.host_url
    )
    if is_own_form and isinstance(error, NotFound | Conflict):
        # Its page was out of date. That page, as it is now, says more than "Not found" would.
        g.changed_nothing = True
        flash(cause_of(error)[:400], "warning")
        return redirect(request.referrer, 303)
    return _page(status_of(error), cause_of(error))


def _bad_cursor(_error: BadCursor) -> Response:
    cause = "This is not a cursor of this list."
    return problem(422, f"after: {cause}", errors=[{"parameter": "after", "detail": cause}])


def _http_error(error: HTTPException) -> ResponseReturnValue:
    if isinstance(error, SecurityError) or error.code is None:
        return error  # Under a host that is not ours, no link can be built.
    if is_api_request():
        too_large = f"A request may hold at most {request.max_content_length:,} bytes."
        response = problem(error.code, too_large if error.code == 413 else str(error.description))
        response.headers.extend(each for each in error.get_headers() if each[0] != "Content-Type")
        return response
    if isinstance(error, CSRFError):
        return _page(400, _("This form has expired. Go back, reload the page and send it again."))
    causes = {
        404: _("There is nothing at this address."),
        413: _("That is more than one request may hold."),
        429: _("There were too many failed attempts. Try again in a quarter of an hour."),
        502: _("The identity provider did not answer. Try again in a moment."),
        500: _("The fault is in the server's log. Check the case before you try again."),
    }
    return _page(error.code, causes.get(error.code, error.description))


def _no_database(error: Exception) -> ResponseReturnValue:
    current_app.logger.error("The database did not answer: %s", error)
    if is_api_request():
        response = problem(503, "The database did not answer. A write may or may not be committed.")
        response.headers["Retry-After"] = "1"
        return response
    cause = _("The database did not answer. If you were saving something, check whether it is.")
    # The layout would ask the database who is signed in.
    return cause, 503, _PLAIN_AND_PASSING


def _broken_case(error: Exception) -> ResponseReturnValue:
    return problem(500, str(error)) if is_api_request() else _page(500, str(error))


def _overloaded(error: Overloaded) -> ResponseReturnValue:
    if is_api_request():
        return problem(429, str(error), code="overloaded"), {"Retry-After": "1"}
    return _("The server is too busy. Try again in a moment."), 429, _PLAIN_AND_PASSING


def _page(status: int, cause: str | None) -> ResponseReturnValue:
    titles = {403: _("Not allowed"), 404: _("Not found"), 500: _("Something went wrong")}
    title = titles.get(status, _("That did not work"))
    return render_template("error.html", title=title, cause=cause), status


def particulars(rejection: Rejected) -> dict[str, Any]:
    """The members of a problem that a program can act on."""
    members: dict[str, Any] = {"code": kind_of(rejection)}
    if isinstance(rejection, FormRefused):
        members["errors"] = [
            {"pointer": pointer_to(["variables", *each.path]), "detail": str(each.advice)}
            for each in rejection.faults.values()
        ]
    elif isinstance(rejection, Changed):
        members["changes"] = [each._asdict() for each in rejection.changes]
    elif isinstance(rejection, ModelRefused):
        members["findings"] = rejection.findings
    return members


def pointer_to(path: Sequence[str]) -> str:
    return "#" + "".join("/" + part.replace("~", "~0").replace("/", "~1") for part in path)
