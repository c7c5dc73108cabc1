"""What a request can reach: the front door for whoever is asking, and the demo if this is one."""

import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import timedelta
from typing import cast

from flask import current_app, g, request, session

from amends.engine.access.principals import Account, Principal
from amends.engine.door import Door
from amends.engine.engine import Engine
from amends.engine.operations import signing_in, tokens
from amends.engine.operations.long_polls import JobPolls
from amends.engine.views.terms import File
from amends.webapp import oidc
from amends.webapp.hosts.people import FOR_PROGRAMS, VOUCHED, Person, Vouched

_direct: ContextVar[tuple[Door, Sequence[File]] | None] = ContextVar("direct", default=None)


@dataclass(frozen=True)
class Demo:
    move_clock: Callable[[timedelta], object]
    accounts: Sequence[Account]
    """Those that anyone may enter with one click."""


def engine() -> Engine:
    return cast("Engine", current_app.extensions["amends.engine"])


@contextmanager
def calling_directly(door: Door, files: Sequence[File]) -> Iterator[None]:
    """Stands in for a request, where the library calls a route of the API as a function."""
    before = _direct.set((door, files))
    try:
        yield
    finally:
        _direct.reset(before)


def files(default_name: str) -> Sequence[File]:
    """Those that came with a request to the API."""
    if direct := _direct.get():
        return direct[1]
    sent = request.files.getlist("files")
    return [File(each.filename or default_name, each.read()) for each in sent]


def door() -> Door:
    """For a route that nobody reaches without signing in."""
    if direct := _direct.get():
        return direct[0]
    by = visitor()
    assert by is not None
    return Door(engine(), by, g.get("idempotency_key"))


def polls() -> JobPolls:
    return cast("JobPolls", current_app.extensions["amends.polls"])


def demo() -> Demo | None:
    return cast("Demo | None", current_app.extensions["amends.demo"])


def is_api_request() -> bool:
    """Such a request is admitted by a token, and never by a cookie."""
    return request.path.startswith(FOR_PROGRAMS)


def token_check() -> Callable[[], Principal | None]:
    """Says whose the request's token is. A held poll asks again, outside the request's context."""
    given, here, provider = request.authorization, engine(), oidc.provider()
    is_known = given is not None and given.type in ("basic", "bearer")
    secret = (given.password or given.token or "") if given is not None and is_known else ""

    def check() -> Principal | None:
        if provider is None or secret.startswith(tokens.PREFIX):
            return signing_in.with_token(here, secret)
        return provider.service_with(secret) if secret else None

    return check


def visitor() -> Principal | None:
    if "visitor" not in g:
        g.visitor = None
        if is_api_request():
            g.visitor = token_check()()
        elif (host := vouched()) is not None:
            g.visitor = host.person and _signed_in_by_host(host.person)
        elif "secret" in session:
            g.visitor = signing_in.with_session(engine(), session["secret"])
    return cast("Principal | None", g.visitor)


def vouched() -> Vouched | None:
    """Set if the application in which Amends is mounted signs people in."""
    return cast("Vouched | None", request.environ.get(VOUCHED))


def _signed_in_by_host(person: Person) -> Principal:
    identity = person.name if person.id is None else str(person.id)
    by = signing_in.with_host(engine(), identity, person.name, person.roles, person.groups)
    if session.get("person") != by.name:  # The secret signs nobody in. It guards kept answers.
        session.clear()
        session.update(person=by.name, secret=secrets.token_urlsafe(32))
    return by


def start_session(account: Account) -> None:
    end_session()
    session["secret"] = signing_in.start_session(engine(), account.name)


def end_session() -> None:
    if "secret" in session:
        signing_in.end_session(engine(), session["secret"])
    session.clear()
    g.pop("visitor", None)
