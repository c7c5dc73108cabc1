"""Which topics have a worker, as far as one can tell: somebody has asked for their jobs."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from amends.models.db.database import Database
from amends.models.work import asked_topics

REMEMBERED = timedelta(days=1)
_NOTED_EVERY = timedelta(hours=1)


class ServedTopics:
    """Workers live in real time, also where cases run on a virtual clock."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._noted: set[str] = set()
        self._since = datetime.now(UTC)

    def note(self, topics: Iterable[str]) -> None:
        now = datetime.now(UTC)
        if now - self._since > _NOTED_EVERY:
            self._noted, self._since = set(), now
        if new := set(topics) - self._noted:
            with self._database.write() as connection:
                self._database.dialect.lock(connection, "asked_topics")
                asked_topics.save(connection, self._database.dialect, new, now)
                asked_topics.forget_before(connection, now - REMEMBERED)
            self._noted |= new

    def recent(self) -> set[str]:
        with self._database.read() as connection:
            return asked_topics.since(connection, datetime.now(UTC) - REMEMBERED)
