"""Whoever is asking: a person, or a program."""

from dataclasses import dataclass, field
from enum import StrEnum

from amends.engine.actors import Actor, Limits


class Role(StrEnum):
    ADMIN = "admin"
    MODELER = "modeler"
    LEAD = "lead"
    STAFF = "staff"
    AUDITOR = "auditor"
    SERVICE = "service"


@dataclass(frozen=True)
class User:
    name: str
    roles: tuple[Role, ...]
    groups: tuple[str, ...]
    disabled: bool
    has_password: bool
    stamp: str = field(repr=False)
    """A session is good only while it carries this."""
    topics: frozenset[str] | None = None
    """The topics to which a token is limited. None is no limit."""
    credential: str | None = None
    """Of a caller of the API: it stays the same from request to request, and is no secret."""
    is_person: bool = True
    processes: frozenset[str] | None = None
    """The processes to which they are limited, whatever their roles. None is no limit."""
    granted: frozenset[str] = frozenset()
    """The processes that an admin has opened to them or to one of their groups."""
    is_external: bool = False
    """The identity provider signs them in, and gives their roles and groups."""

    @property
    def limits(self) -> Limits:
        return Limits(self.topics, self.processes)

    @property
    def actor(self) -> Actor:
        does_any_task = Role.ADMIN in self.roles and not self.is_person
        return Actor(self.name, frozenset(self.groups), does_any_task)
