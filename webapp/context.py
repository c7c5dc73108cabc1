"""What a request can reach: the engine, the demo if this is one, and who is signed in."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

from flask import current_app, g, request, session

from amends.engine.clock import VirtualClock
from amends.engine.engine import Engine
from amends.engine.operations.long_polls import JobPolls
from amends.webapp.accounts import User, find_user
from amends.webapp.tokens import caller_with

_FOR_PROGRAMS = ("/api/", "/engine-rest/", "/metrics")


@dataclass(frozen=True)
class Demo:
    clock: VirtualClock
    users: Sequence[str]
    """The accounts that anyone may enter with one click."""


def engine() -> Engine:
    return cast("Engine", current_app.extensions["amends.engine"])


def polls() -> JobPolls:
    return cast("JobPolls", current_app.extensions["amends.polls"])


def is_api_request() -> bool:
    """Such a request is admitted by a token, and never by a cookie."""
    return request.path.startswith(_FOR_PROGRAMS)


def presented_secret() -> str:
    given = request.authorization
    if given is None or given.type not in ("basic", "bearer"):
        return ""
    return (given.password if given.type == "basic" else given.token) or ""


def demo() -> Demo | None:
    return cast("Demo | None", current_app.extensions["amends.demo"])


def visitor() -> User | None:
    """Read afresh for each request, so that a change to an account holds at once."""
    if "user" not in g:
        g.user = None
        if is_api_request():
            g.user = caller_with(engine(), presented_secret())
        elif "user" in session:
            found = find_user(engine().database, session["user"])
            if found and not found.disabled and found.stamp == session["stamp"]:
                g.user = found
    return cast("User | None", g.user)


def user() -> User:
    """For a route that nobody reaches without signing in."""
    signed_in = visitor()
    assert signed_in is not None
    return signed_in


def start_session(account: User) -> None:
    session.clear()
    session.update(user=account.name, stamp=account.stamp)
    g.user = account
