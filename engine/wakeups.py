"""Tells those who wait that there may be work. Missed news costs only time, as they also poll."""

import threading
from collections.abc import Callable

import msgspec


class News(msgspec.Struct, omit_defaults=True):
    topics: list[str] = []
    """Topics with a job to take now."""
    any_topic: bool = False
    has_priority: bool = False
    """One of the jobs has a priority, so it may go ahead of those that are waiting."""
    agenda: bool = False
    """A timer is close, or there may be a message or follow-up to deliver."""
    node: str = ""

    def __bool__(self) -> bool:
        return bool(self.topics or self.any_topic or self.agenda)


class Wakeups:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._hearers: tuple[Callable[[News], None], ...] = ()

    def subscribe(self, hear: Callable[[News], None]) -> None:
        """`hear` is called in the thread that announces, and must not block."""
        with self._lock:
            self._hearers += (hear,)

    def unsubscribe(self, hear: Callable[[News], None]) -> None:
        with self._lock:
            self._hearers = tuple(each for each in self._hearers if each != hear)

    def announce(self, news: News) -> None:
        for hear in self._hearers:
            hear(news)
