"""Who gives a command."""

from msgspec import Struct


class Actor(Struct, frozen=True):
    name: str
    groups: frozenset[str] = frozenset()
    does_any_task: bool = False
    """Whoever it is meant for, unless `amends.notSameAs` bars them."""
