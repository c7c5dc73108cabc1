"""Who gives a command."""

from msgspec import Struct


class Actor(Struct, frozen=True):
    name: str
    groups: frozenset[str] = frozenset()
