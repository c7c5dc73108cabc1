"""Follows the feed from a position that is kept in the database and shared by all nodes."""

from collections.abc import Callable, Collection

from amends.engine.engine import Engine
from amends.engine.feed import positions
from amends.engine.settings import Settings
from amends.engine.transactions.reader import Reader
from amends.models.db.bulk import Writes
from amends.models.db.schema import Record
from amends.models.feed import followers

TASK_MAIL = "tasks"
_ENTRIES_AT_ONCE = 2000

Take = Callable[[Reader, list[tuple[int, Record]]], Writes]


class Follower:
    """Commits the writes that `take` returns with the new position, so each entry counts once."""

    def __init__(self, engine: Engine, name: str, kinds: Collection[str], take: Take) -> None:
        self._engine, self._name, self._kinds, self._take = engine, name, kinds, take

    def enrol(self) -> None:
        """A new follower starts at the end of the feed. A known one goes on where it was."""
        database = self._engine.database
        row = followers.FollowerRow(self._name, positions.end_of_feed(database))
        with database.write() as connection:
            database.dialect.write(connection, [(followers.ENROL, [row])])

    def follow(self) -> bool:
        """Whether there is more to read at once."""
        database = self._engine.database
        head, more = positions.place_committed(database)
        with self._engine.reading() as reader:
            start = followers.position(reader.connection, self._name)
            if start is None:
                raise LookupError(f"'{self._name}' has no position in the feed. Restart the node.")
            if start >= head:
                return more
            end = min(head, start + _ENTRIES_AT_ONCE)
            entries = positions.entries_between(reader.connection, start + 1, end, self._kinds)
            writes = self._take(reader, entries) if entries else []
        with database.batch() as connection:
            if followers.advance(connection, self._name, start, end):
                database.dialect.write(connection, writes)
        return more or end < head


def follower_names(settings: Settings) -> list[str]:
    """The configured followers. Retention keeps the events that they have not read."""
    return [
        *(f"webhook:{name}" for name in settings.webhooks),
        *(f"alert:{name}" for name in settings.alerts),
        *([TASK_MAIL] if settings.task_mail else []),
    ]


def is_of(reader: Reader, entry: Record, processes: Collection[str]) -> bool:
    """Whether its case, or its element, is of one of these processes. None named means any."""
    versions = {entry.case_version_id, entry.version_id}
    return not processes or any(reader.version(each).key in processes for each in versions)
