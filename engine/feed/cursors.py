"""The feed, page by page, for readers that keep their own place in it."""

import re
import zlib

from msgspec import Struct
from sqlalchemy import Connection

from amends.engine.engine import Engine
from amends.engine.errors import Conflict, Invalid
from amends.engine.feed import positions
from amends.engine.feed.events import NOTHING_PRIVATE, Disclosure, Event, events_of
from amends.models.feed import outbox

MAX_PAGE = 1000
_CURSOR = re.compile(r"([0-9]{1,18})-[0-9a-f]{8}")


class CursorTooOld(Conflict):
    """Retention has removed events that this reader has not seen."""


class EventPage(Struct):
    events: list[Event]
    cursor: str
    """Where to go on from, now or later."""
    more: bool
    """Whether to ask again at once. A page can be short, or empty, where cases were erased."""


def read_events(
    engine: Engine,
    after: str | None = None,
    limit: int = 100,
    disclosure: Disclosure = NOTHING_PRIVATE,
) -> EventPage:
    """The events after a cursor, from the beginning without one, or from now on after "now"."""
    if not 1 <= limit <= MAX_PAGE:
        raise Invalid(f"The limit must be from 1 to {MAX_PAGE}, not {limit}.")
    if after == "now":
        end = positions.end_of_feed(engine.database)
        with engine.database.read() as connection:
            return EventPage([], _cursor_at(connection, end), False)
    head, more_to_place = positions.place_committed(engine.database)
    with engine.reading() as reader:
        oldest = outbox.first_position(reader.connection) - 1
        start = oldest if after is None else _position_of(reader.connection, after, oldest, head)
        end = min(start + limit, head)
        entries = positions.entries_between(reader.connection, start + 1, end)
        events = events_of(reader, [entry for _, entry in entries], disclosure)
        return EventPage(events, _cursor_at(reader.connection, end), more_to_place or end < head)


def _cursor_at(connection: Connection, position: int) -> str:
    """With a checksum, because a database that is restored gives its positions out again."""
    row = outbox.holding(connection, position)
    return f"{position}-{zlib.crc32(row.spans.encode()) if row else 0:08x}"


def _position_of(connection: Connection, cursor: str, oldest: int, head: int) -> int:
    if not (match := _CURSOR.fullmatch(cursor)):
        raise Invalid(f"{cursor!r:.80} is not a cursor of the event feed.")
    position = int(match[1])
    if position < oldest:
        raise CursorTooOld(
            "Events after this cursor have outlived their retention period, and are gone. "
            "Read without a cursor to go on from the oldest that is kept."
        )
    if 0 < position == oldest:
        return position  # Nothing after it is lost, and nothing is left to check it against.
    if position > head or cursor != _cursor_at(connection, position):
        raise Conflict(
            "This cursor is from another database, or from after the backup that this one was "
            "restored from. Read from an earlier cursor, and pass over the events that you know."
        )
    return position
