"""What a node remembers of the database, so that a batch need not ask. It may be out of date."""

import math
from collections import deque
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from amends.engine.transactions.cache import CaseCache
from amends.engine.wakeups import News
from amends.models.work.job_queues import Offer

_BATCHES_TO_REGAIN_TRUST = 20
_MOST_TURNS = 10_000
_JUST = timedelta(milliseconds=100)


@dataclass(slots=True)
class Turn:
    """Whose turn it is within a topic, as far as this node's claims go."""

    round_began: datetime
    last_crowd: str = ""
    """The case whose crowd of jobs was served last."""
    served: int = 0
    """Orders topics by when they were served last."""
    found_empty_at: datetime | None = None
    leftovers: deque[Offer] = field(default_factory=deque)
    """What a claim for the node's own handlers read of the line at `read_at`, and did not take."""
    read_at: datetime | None = None
    jobs_read: int = 0

    def was_just_empty(self, now: datetime) -> bool:
        return _is_just_past(self.found_empty_at, now)

    def was_just_read(self, now: datetime) -> bool:
        return _is_just_past(self.read_at, now)


def _is_just_past(moment: datetime | None, now: datetime) -> bool:
    return moment is not None and timedelta(0) < now - moment < _JUST


class Memory:
    def __init__(self, cases: CaseCache) -> None:
        self.cases = cases
        self.versions: dict[str, int] = {}
        """The current ones, of processes that are not retired."""
        self.no_topic_is_paused = False
        self.looks_without_signals = 0
        self.last_commit: int | None = None
        """The revision in this node's commit mark."""
        self._batches_in_doubt = self._batches_in_doubt_of_picks = 0
        self._turns: dict[str, Turn] = {}
        self.jobs_served = self.replays_added = 0
        self.asked_for_replays_at: datetime | None = None
        self.restore = 0
        """The number of the last restore while any case is on hold or may yet be, or else 0."""
        self.case_format = 0
        """The newest that every node which may still be running can read."""
        self.looked_at = -math.inf
        """When the node last made sure that its database is no copy."""

    def turn_of(self, topic: str, now: datetime) -> Turn:
        if topic not in self._turns:
            if len(self._turns) >= _MOST_TURNS:
                self._turns.clear()
            self._turns[topic] = Turn(now)
        return self._turns[topic]

    def hear(self, news: News) -> None:
        """A topic that has been given a job is no longer known to be empty."""
        for topic in self._turns if news.any_topic else self._turns.keys() & news.topics:
            self._turns[topic].found_empty_at = None
            if news.has_priority:
                self._turns[topic].read_at = None

    @property
    def trusts_cases(self) -> bool:
        """Not while nodes take turns with the same cases: batch after batch would run twice."""
        return not self._batches_in_doubt

    @property
    def expects_no_signal(self) -> bool:
        """Not while signals come often: each would make a batch run twice."""
        return self.looks_without_signals > _BATCHES_TO_REGAIN_TRUST

    @property
    def trusts_picked_cases(self) -> bool:
        """Those that a claim or a sweep finds. Not while other nodes go for the same ones."""
        return not (self._batches_in_doubt or self._batches_in_doubt_of_picks)

    def doubt_picked_cases(self) -> None:
        self._batches_in_doubt_of_picks = 10 * _BATCHES_TO_REGAIN_TRUST

    def doubt_cases(self) -> None:
        self._batches_in_doubt = _BATCHES_TO_REGAIN_TRUST

    def note_commit(self) -> None:
        self._batches_in_doubt = max(self._batches_in_doubt - 1, 0)
        self._batches_in_doubt_of_picks = max(self._batches_in_doubt_of_picks - 1, 0)

    def forget(self) -> None:
        """The next batch assumes nothing."""
        self.versions, self.no_topic_is_paused, self.last_commit = {}, False, None
        self.looks_without_signals, self.looked_at = 0, -math.inf
        for turn in self._turns.values():
            turn.read_at = None
        self.doubt_cases()
