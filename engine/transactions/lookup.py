"""Reads that the commands of a batch share."""

from collections.abc import Callable, Iterable, Mapping
from typing import Generic, TypeVar

V = TypeVar("V")


class Lookup(Generic[V]):
    """Commands say what they will ask for; the first question fetches it all in one query."""

    def __init__(self, fetch: Callable[[Iterable[str]], Mapping[str, V]]) -> None:
        self._fetch = fetch
        self._wanted: set[str] = set()
        self._known: dict[str, V | None] = {}

    def want(self, key: str) -> None:
        if key not in self._known:
            self._wanted.add(key)

    def get(self, key: str) -> V | None:
        if key not in self._known:
            wanted, self._wanted = self._wanted | {key}, set()
            found = self._fetch(wanted)
            self._known.update({each: found.get(each) for each in wanted})
        return self._known[key]

    def named(self) -> list[str]:
        """All that have been wanted or asked for."""
        return [*self._known, *self._wanted]

    def set(self, key: str, value: V) -> None:
        self._wanted.discard(key)
        self._known[key] = value
