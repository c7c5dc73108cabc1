"""Long polls for jobs. One watcher asks the database for all of a node's held polls."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from datetime import timedelta

from sqlalchemy.exc import SQLAlchemyError

from amends.client import Job
from amends.engine.commands import Command
from amends.engine.engine import Engine
from amends.engine.wakeups import News
from amends.engine.writing.saving import POLL_SECONDS
from amends.models.work import job_offers
from amends.models.work.job_offers import Choice

log = logging.getLogger("amends.engine")

MAX_HELD = 400
"""Each holds one of the server's threads. Further polls answer at once."""
LONGEST_WAIT = timedelta(minutes=30)
_SIGN_OF_LIFE_SECONDS = 10
_SHORTEST_REST, _LONGEST_REST = 0.005, 0.5


@dataclass(eq=False)
class _Poll:
    choices: Sequence[Choice]
    limit: int
    woken: threading.Event = field(default_factory=threading.Event)


class JobPolls:
    def __init__(self, engine: Engine, most_held: int = MAX_HELD) -> None:
        self._engine = engine
        self._most_held = most_held
        self._lock = threading.Lock()
        self._polls: list[_Poll] = []
        self._topics: frozenset[str] = frozenset()
        self._watcher: threading.Thread | None = None
        self._look = threading.Event()
        self._closed = threading.Event()

    @property
    def held(self) -> int:
        return len(self._polls)

    def hold(
        self,
        choices: Sequence[Choice],
        limit: int,
        wait: timedelta,
        claim: Command[list[Job]],
    ) -> Generator[list[Job], None, None]:
        """Wait on behalf of a claim that has just found nothing, and end by yielding its jobs.

        It yields an empty list before each new try, and now and then in between. A caller who
        then finds its client gone closes the generator, and no job is claimed for nobody.
        """
        deadline = time.monotonic() + min(wait, LONGEST_WAIT).total_seconds()
        poll, rest = _Poll(choices, limit), _SHORTEST_REST
        if wait <= timedelta(0) or not self._enter(poll):
            return
        try:
            while (left := deadline - time.monotonic()) > 0 and not self._closed.is_set():
                is_woken = poll.woken.wait(min(left, _SIGN_OF_LIFE_SECONDS))
                yield []
                if is_woken and not self._closed.is_set():
                    jobs = self._engine.execute(claim)
                    if jobs:
                        break
                    # Another node was quicker, or the case is locked or broken: do not spin.
                    self._closed.wait(rest)
                    rest = min(2 * rest, _LONGEST_REST)
                    poll.woken.clear()
                    self._look.set()
            else:
                return
        finally:
            self._leave(poll)
        yield jobs

    def close(self) -> None:
        """Held polls return, and no more are held."""
        with self._lock:
            self._closed.set()
            for poll in self._polls:
                poll.woken.set()
            watcher = self._watcher
        self._look.set()
        if watcher is not None:
            watcher.join(POLL_SECONDS)

    def _enter(self, poll: _Poll) -> bool:
        with self._lock:
            if self._closed.is_set() or len(self._polls) >= self._most_held:
                return False
            self._polls.append(poll)
            self._topics |= {choice.topic for choice in poll.choices}
            if self._watcher is None:
                self._watcher = threading.Thread(
                    target=self._watch, name="amends-polls", daemon=True
                )
                self._watcher.start()
        self._look.set()  # A job may have come since its first try.
        return True

    def _leave(self, poll: _Poll) -> None:
        with self._lock:
            self._polls.remove(poll)
        if poll.woken.is_set():
            self._look.set()  # It may have left jobs behind.

    def _hear(self, news: News) -> None:
        if news.any_topic or not self._topics.isdisjoint(news.topics):
            self._look.set()

    def _watch(self) -> None:
        """Runs for as long as any poll is held."""
        self._engine.wakeups.subscribe(self._hear)
        while True:
            self._look.clear()
            with self._lock:
                polls = list(self._polls)
                self._topics = frozenset(each.topic for poll in polls for each in poll.choices)
                if not polls or self._closed.is_set():
                    self._engine.wakeups.unsubscribe(self._hear)
                    self._watcher = None
                    return
            try:
                self._look.wait(self._wake_enough(polls))
            except Exception as error:
                is_fault = not isinstance(error, SQLAlchemyError)
                log.warning("Cannot look for jobs for held polls: %s", error, exc_info=is_fault)
                time.sleep(POLL_SECONDS)

    def _wake_enough(self, polls: Sequence[_Poll]) -> float:
        """Wakes only as many as the jobs need. Gives the seconds until a retry comes due."""
        with self._engine.reading() as reader:
            now, earliest = reader.now, job_offers.earliest(reader.connection, self._topics)
            takers: defaultdict[Choice, list[_Poll]] = defaultdict(list)
            for poll in polls:
                for choice in poll.choices:
                    if choice.topic in earliest and earliest[choice.topic] <= now:
                        takers[choice].append(poll)
            for choice, waiting in takers.items():
                asleep = [poll for poll in waiting if not poll.woken.is_set()]
                if not asleep:
                    continue
                room = sum(poll.limit for poll in waiting)
                jobs = job_offers.count(reader.connection, choice, now, room)
                jobs -= room - sum(poll.limit for poll in asleep)
                for poll in asleep:
                    if jobs > 0:
                        poll.woken.set()
                        jobs -= poll.limit
        later = ((moment - now).total_seconds() for moment in earliest.values() if moment > now)
        return min([POLL_SECONDS, *later])
