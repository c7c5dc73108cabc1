"""What all hosts share: the prefix, and who the host says is asking."""

import re
from collections.abc import Awaitable, Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple
from wsgiref.types import StartResponse, WSGIEnvironment

from flask import Flask

from amends.engine.access.principals import ACCOUNT_ROLES

VOUCHED = "amends.vouched"
"""The key of a `Vouched` in the WSGI environment. No header can set it."""
FOR_PROGRAMS = ("/api/", "/engine-rest/", "/metrics")
"""These are admitted by a token, and never by a cookie."""

_PREFIX = re.compile(r"(/[\w~-][\w.~-]*)+", re.ASCII)


@dataclass(frozen=True)
class Person:
    """Someone whom the host has signed in. Their account follows what is said here."""

    name: str
    roles: Collection[str]
    """With none they are refused."""
    groups: Collection[str] = ()
    id: str | int | None = None
    """What stays the same if they are renamed. By default, the name."""

    def __post_init__(self) -> None:
        if isinstance(self.roles, str) or isinstance(self.groups, str):
            raise TypeError('roles and groups take lists, such as ["staff"].')
        # Now, since a lazy query of the host's could not run in another thread.
        object.__setattr__(self, "roles", tuple(self.roles))
        object.__setattr__(self, "groups", tuple(self.groups))
        if not all(isinstance(each, str) for each in (self.name, *self.groups)):
            raise TypeError("A person's name and groups are text.")
        if self.id == "":
            raise ValueError("An empty id would make one person of all who have it.")
        if unknown := set(self.roles) - set(ACCOUNT_ROLES):
            raise ValueError(f"{unknown.pop()!r} is none of the roles {', '.join(ACCOUNT_ROLES)}.")


SignIn = Callable[[Any], Person | Awaitable[Person | None] | None]
"""It takes the host's own request object."""


class Vouched(NamedTuple):
    person: Person | None
    sign_in_url: str


@dataclass
class Mounted:
    app: Callable[[], Flask]
    """Asked at each request, since each process has its own."""
    prefix: str
    sign_in: SignIn | None
    sign_in_url: str

    def __post_init__(self) -> None:
        self.prefix = f"/{self.prefix.strip('/')}"
        if not _PREFIX.fullmatch(self.prefix):
            raise ValueError(f"A prefix is a path such as /amends, not {self.prefix!r}.")
        if self.sign_in_url and self.sign_in is None:
            raise ValueError("sign_in_url needs sign_in, which says who has signed in there.")

    def hook_for(self, path: str) -> SignIn | None:
        """`path` is under the prefix. Only pages need to know the person."""
        return None if path.startswith((*FOR_PROGRAMS, "/static/")) else self.sign_in

    def serve(
        self, person: object, environ: WSGIEnvironment, start_response: StartResponse
    ) -> Iterable[bytes]:
        if not (person is None or isinstance(person, Person)):
            raise TypeError(f"sign_in must give a Person or None, not {type(person).__name__}.")
        if self.sign_in is not None:
            environ[VOUCHED] = Vouched(person, self.sign_in_url)
        return self.app()(environ, start_response)
