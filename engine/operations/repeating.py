"""Saying once, for a topic, that its jobs may be repeated. It reaches the unmarked steps only."""

from msgspec import Struct

from amends.engine.access.principals import Permission
from amends.engine.commands.topics import DeclareTopic
from amends.engine.door import Door, needs
from amends.engine.operations.incidents import Resolution, resolve_many
from amends.engine.runtime.resolution import Action
from amends.engine.views.topics import explained_incidents


class Declared(Struct):
    retried: int
    still_open: int
    """Incidents that the declaration explains, and that have not been retried."""


@needs(Permission.STEER)
def declare_safe(door: Door, topic: str, reason: str, *, retry: bool = False) -> Declared:
    """To declare it again changes nothing, and can still retry the incidents."""
    door.run(DeclareTopic(topic, True, reason, door.by.name))
    keys = explained_incidents(door, topic)
    # Without the request's key: a repeat finds other incidents, as the retried ones are closed.
    unkeyed = Door(door.engine, door.by)
    outcomes = resolve_many(unkeyed, keys, Resolution(Action.RETRY, reason)) if retry else []
    retried = outcomes.count(None)
    return Declared(retried, len(keys) - retried)


@needs(Permission.STEER)
def withdraw_safe(door: Door, topic: str, reason: str) -> None:
    door.run(DeclareTopic(topic, False, reason, door.by.name))
