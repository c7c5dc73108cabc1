"""What a node knows of the jobs that wait for its handlers."""

import time
from collections.abc import Collection

from amends.engine.engine import Engine
from amends.engine.wakeups import News
from amends.engine.writing.saving import POLL_SECONDS
from amends.models.work import steps

_LONGEST_OVERTAKING_SECONDS = 1


class Backlog:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._since: float | None = None
        self._topics: set[str] = set()
        self._may_have_other_topics = True
        self._polled_at = 0.0

    def __bool__(self) -> bool:
        return self._since is not None

    @property
    def needs_a_poll(self) -> bool:
        return time.monotonic() - self._polled_at >= POLL_SECONDS

    @property
    def may_be_overtaken(self) -> bool:
        since = self._since
        return since is None or time.monotonic() - since < _LONGEST_OVERTAKING_SECONDS

    def hear(self, news: News, served: Collection[str]) -> bool:
        """True if the news may mean new jobs on the served topics."""
        topics = {topic for topic in news.topics if topic in served}
        if news.any_topic or not topics <= self._topics:
            self._may_have_other_topics = True
        if is_concerned := bool(news.any_topic or topics):
            self.assume_some()
        return is_concerned

    def assume_some(self) -> None:
        self._since = self._since or time.monotonic()

    def take_topics(self, served: Collection[str]) -> list[str]:
        """The topics to claim from. The list is cached while claims come back full."""
        self._since = None
        if self._may_have_other_topics or self.needs_a_poll:
            self._topics, self._may_have_other_topics = set(), False
            self._polled_at = time.monotonic()
            self._engine.served_topics.note(served)
            with self._engine.reading() as reader:
                self._topics = set(steps.topics_with_jobs(reader.connection, served, reader.now))
        return list(self._topics)

    @property
    def known_topics(self) -> list[str]:
        """The topics with waiting jobs. Empty if none waits, or the list must be read again."""
        is_known = self and not (self._may_have_other_topics or self.needs_a_poll)
        return list(self._topics) if is_known else []

    def note_claim(self, *, was_full: bool, may_have_left_some: bool) -> None:
        if not was_full:
            self._may_have_other_topics = True
        if was_full or may_have_left_some:
            self._since = time.monotonic()
