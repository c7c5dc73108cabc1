"""Shares a pool of threads among topics, in a node or in a worker."""

import math
import time
from collections import deque
from collections.abc import Iterable, Mapping

from amends.client.handlers import Terms

_SPARES_A_THREAD_FROM = 8
REPORT_SECONDS = 30
"""How often a node or worker says again that it has abandoned threads."""


class _Share:
    __slots__ = ("abandoned", "is_strict", "most", "rate", "reserved", "running", "span", "starts")

    def __init__(self, terms: Terms, threads: int, is_strict: bool) -> None:
        self.most = terms.concurrency or threads
        self.rate, self.span = terms.rate, terms.per.total_seconds()
        self.is_strict = is_strict or bool(terms.concurrency or terms.rate)
        self.running = self.abandoned = self.reserved = 0
        self.starts: deque[float] = deque()

    @property
    def room(self) -> int:
        room = self.most - self.running - self.abandoned
        if self.rate is not None:
            long_ago = time.monotonic() - self.span
            while self.starts and self.starts[0] <= long_ago:
                self.starts.popleft()
            room = min(room, self.rate - len(self.starts))
        return max(room - self.reserved if self.is_strict else room, 0)


class Shares:
    """How many jobs each topic may start. The caller holds a lock.

    A thread whose handler is past its time-out is abandoned: the pool gets a new one, and the old
    one counts against its own topic until the handler returns.

    What one claim has reserved is not offered to a second claim. With `long_polls` that holds only
    for a stated `concurrency` or `rate`, as a poll would otherwise block its topics while it waits.
    """

    def __init__(
        self, terms: Mapping[str, Terms], threads: int, *, long_polls: bool = False
    ) -> None:
        # No topic takes the last thread, so a job of another need not wait for a slow one.
        has_spare = len(terms) > 1 and threads >= _SPARES_A_THREAD_FROM
        self._shares = {
            topic: _Share(each, threads - has_spare, is_strict=not long_polls)
            for topic, each in terms.items()
        }
        self._reported: dict[str, int] = {}
        self._reported_at = 0.0

    def room(self, topic: str) -> int:
        return self._shares[topic].room

    def running(self, topic: str) -> int:
        return self._shares[topic].running

    def reserve(self, topics: Iterable[str], most: int) -> dict[str, int]:
        """For each topic that has room, how many jobs a claim may take. `release` gives it back."""
        limits = {topic: room for topic in topics if (room := min(self.room(topic), most))}
        for topic, limit in limits.items():
            self._shares[topic].reserved += limit
        return limits

    def release(self, limits: Mapping[str, int]) -> None:
        for topic, limit in limits.items():
            self._shares[topic].reserved -= limit

    def start(self, topic: str) -> None:
        share = self._shares[topic]
        share.running += 1
        if share.rate is not None:
            share.starts.append(time.monotonic())

    def finish(self, topic: str) -> None:
        self._shares[topic].running -= 1

    def abandon(self, topic: str) -> None:
        self.finish(topic)
        self._shares[topic].abandoned += 1

    def recover(self, topic: str) -> None:
        self._shares[topic].abandoned -= 1

    @property
    def is_stuck(self) -> bool:
        """True if abandoned threads have used up the share of every topic."""
        return all(share.abandoned >= share.most for share in self._shares.values())

    def seconds_until_room(self) -> float:
        """Until a topic that has used up its rate may start a job again."""
        ends = (
            share.starts[0] + share.span
            for share in self._shares.values()
            if share.rate and not share.room and len(share.starts) >= share.rate
        )
        return max(min(ends, default=math.inf) - time.monotonic(), 0)

    def report(self) -> dict[str, int] | None:
        """The abandoned threads by topic, if it is time to tell the server."""
        counts = {topic: each.abandoned for topic, each in self._shares.items() if each.abandoned}
        is_old = bool(counts) and time.monotonic() - self._reported_at > REPORT_SECONDS
        if counts == self._reported and not is_old:
            return None
        self._reported, self._reported_at = counts, time.monotonic()
        return counts
