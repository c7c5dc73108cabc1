"""What all pages do alike: paging, forms that are refused, and keeping themselves current."""

import hashlib
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from io import BytesIO
from typing import Any
from urllib.parse import quote, urlencode

from flask import (
    Response,
    abort,
    current_app,
    flash,
    g,
    redirect,
    render_template,
    request,
    send_file,
    url_for,
)
from flask.typing import ResponseReturnValue
from flask_babel import get_locale, ngettext
from flask_babel import gettext as _
from werkzeug.routing import BaseConverter, IntegerConverter

from amends.engine.access.principals import Permission
from amends.engine.errors import NeedsConfirmation, Rejected
from amends.engine.views.holds import last_restore
from amends.engine.views.terms import MIN_PASSWORD_LENGTH, Change, Changed, File, Proposed
from amends.engine.views.topics import background_state
from amends.webapp.context import demo, door, engine, visitor
from amends.webapp.errors import cause_of, status_of
from amends.webapp.presenting.formats import languages

_LAST_PAGE = 100_000
_MAX_NOTICE_LENGTH = 400


class _Serial(IntegerConverter):
    regex = "[0-9]{1,18}"


class _VersionId(IntegerConverter):
    regex = "[0-9]{1,9}"


class _CaseId(BaseConverter):
    regex = "[0-9a-f]{26}"


CONVERTERS = {"serial": _Serial, "version": _VersionId, "case": _CaseId}


@dataclass
class Submission:
    """How a form fared. One that is refused is shown again, as it was typed."""

    refusal: str | None = None
    status: int = 200
    rejection: Rejected | None = None

    @contextmanager
    def trying(self) -> Iterator[None]:
        try:
            yield
        except Rejected as rejection:
            self.refusal, self.status = cause_of(rejection), status_of(rejection)
            self.rejection = rejection

    @property
    def changes(self) -> Sequence[Change]:
        return self.rejection.changes if isinstance(self.rejection, Changed) else ()

    def render(self, template: str, **context: Any) -> ResponseReturnValue:
        return render_template(template, refusal=self.refusal, **context), self.status


def notify(text: str, tone: str = "success") -> None:
    """For the next page. It travels in the session's cookie, which must stay small."""
    flash(text[:_MAX_NOTICE_LENGTH], tone)


def notify_outcome(outcome: object, done: str | None = None) -> None:
    if isinstance(outcome, Proposed):
        notify(_("Nothing has changed yet: a different lead must confirm this first."), "warning")
    elif done:
        notify(done)


def tally(outcomes: Sequence[object]) -> tuple[int, int]:
    """Gives how many were done, and how many need a confirmation. It reports the others itself."""
    refusals = [each for each in outcomes if isinstance(each, Rejected)]
    others = [each for each in refusals if not isinstance(each, NeedsConfirmation)]
    if waiting := sum(isinstance(each, Proposed) for each in outcomes):
        text = ngettext(
            "%(num)s change waits for a second lead.",
            "%(num)s changes wait for a second lead.",
            waiting,
        )
        notify(text, "warning")
    if others:
        why = cause_of(others[0])
        notify(_("%(n)s could not be changed: %(why)s", n=len(others), why=why), "warning")
    return len(outcomes) - len(refusals) - waiting, len(refusals) - len(others)


def to_case(case_id: str) -> ResponseReturnValue:
    return redirect(url_for("cases.show", case_id=case_id), 303)


def render_live(template: str, state: object, **context: Any) -> ResponseReturnValue:
    """The page asks again every few seconds, and is replaced only if `state` has changed."""
    if has_seen(state):
        return "", 204
    return render_template(template, seen=_fingerprint(state), **context)


def has_seen(state: object) -> bool:
    return request.headers.get("X-Seen") == _fingerprint(state)


def _fingerprint(state: object) -> str:
    """Changes each minute too, since pages say how long ago things were."""
    minute = _now().replace(second=0, microsecond=0)
    return hashlib.sha256(repr((state, minute)).encode()).hexdigest()[:16]


def _now() -> datetime:
    return engine().clock.now()


def page_number() -> int:
    return min(max(request.args.get("page", 1, type=int), 1), _LAST_PAGE)


def here(**changes: object) -> str:
    """This page's address, with some of its arguments changed."""
    arguments = request.args.to_dict() | changes
    query = urlencode({name: value for name, value in arguments.items() if value})
    return quote(request.script_root + request.path) + (f"?{query}" if query else "")


def may(permission: str) -> bool:
    by = visitor()
    return by is not None and by.may(Permission[permission])


def is_sent_to_own_page() -> bool:
    """True if this answers a form that was sent to the address at which it also opens."""
    routes = current_app.create_url_adapter(request)
    return request.method == "POST" and routes is not None and routes.test(method="GET")


GLOBALS = {
    "is_sent_to_own_page": is_sent_to_own_page,
    "here": here,
    "may": may,
    "form_id": lambda: secrets.token_urlsafe(12),
    "demo": demo,
    "background_state": lambda: background_state(door()),
    "last_restore": lambda: last_restore(door()),
    "languages": languages,
    "shortest_password": MIN_PASSWORD_LENGTH,
    "settings": lambda: engine().settings,
    "now": _now,
    "language": lambda: get_locale().language,
}


def shown_at() -> datetime:
    """When a list was shown. What came into it after that has not been looked at."""
    moment = request.form.get("shown_at", type=datetime.fromisoformat)
    if moment is None or moment.tzinfo is None or not 1970 < moment.year < 9999:
        abort(400)
    return moment


def sent_files() -> list[File]:
    sent = request.files.getlist("files")
    return [File(each.filename, each.read()) for each in sent if each.filename]


def as_download(file: File) -> Response:
    """Whatever it claims to be, a browser saves it and never shows it as a page of ours."""
    name = " ".join(file.name.split())
    response = send_file(
        BytesIO(file.content), "application/octet-stream", True, name, conditional=False
    )
    response.headers["Cache-Control"] = "no-store"
    return response


def status_address(token: str) -> str:
    if public_url := engine().settings.public_url:
        return f"{public_url.rstrip('/')}/status/{token}"
    return url_for("status.show", token=token, _external=True)


def preview(submission: Submission, template: str, **context: Any) -> ResponseReturnValue:
    """The answer to a form that has only looked. It is made anew each time."""
    g.changed_nothing = request.method == "POST"
    return submission.render(template, **context)


def go_to(address: str) -> ResponseReturnValue:
    """The whole page goes there, also if only a part of it has asked."""
    return (
        ("", 204, {"HX-Redirect": address})
        if "HX-Request" in request.headers
        else redirect(address, 303)
    )
