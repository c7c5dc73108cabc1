"""What all pages do alike: paging, forms that are refused, and keeping themselves current."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from urllib.parse import quote, urlencode

from flask import flash, render_template, request
from flask.typing import ResponseReturnValue
from flask_babel import get_locale
from werkzeug.routing import BaseConverter, IntegerConverter

from amends.engine.errors import Rejected
from amends.webapp.accounts import MIN_PASSWORD_LENGTH
from amends.webapp.context import demo, engine, visitor
from amends.webapp.errors import cause_of, status_of
from amends.webapp.oversight.health import background_state
from amends.webapp.permissions import Permission, allows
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

    @contextmanager
    def trying(self) -> Iterator[None]:
        try:
            yield
        except Rejected as rejection:
            self.refusal, self.status = cause_of(rejection), status_of(rejection)

    def render(self, template: str, **context: Any) -> ResponseReturnValue:
        return render_template(template, refusal=self.refusal, **context), self.status


def notify(text: str, tone: str = "success") -> None:
    """For the next page. It travels in the session's cookie, which must stay small."""
    flash(text[:_MAX_NOTICE_LENGTH], tone)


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
    return allows(visitor(), Permission[permission])


GLOBALS = {
    "here": here,
    "may": may,
    "demo": demo,
    "background_state": lambda: background_state(engine().database),
    "languages": languages,
    "shortest_password": MIN_PASSWORD_LENGTH,
    "settings": lambda: engine().settings,
    "now": _now,
    "language": lambda: get_locale().language,
}
