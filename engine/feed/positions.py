"""Gives committed history entries their positions in the feed, and reads them by position."""

from collections.abc import Collection

import msgspec
from sqlalchemy import Connection

from amends.client.values import decode
from amends.models.db.database import Database
from amends.models.db.schema import Record
from amends.models.feed import outbox
from amends.models.feed.outbox import Span

_ROWS_AT_ONCE = 2000
_read_spans = msgspec.json.Decoder(list[Span]).decode


def place_committed(database: Database) -> tuple[int, bool]:
    """Gives the last position, and whether more is waiting. It writes only if there is news.

    Only committed rows are visible here, and one caller at a time places them, so nothing ever
    appears behind a reader. Of two commits on one case, the later has the higher id, because it
    waited for the case's lock.
    """
    with database.read() as connection:
        head, has_unplaced = outbox.head(connection)
    if not has_unplaced:
        return head, False
    with database.batch() as connection:
        database.dialect.lock(connection, "feed")
        head, _ = outbox.head(connection)
        places = []
        for row in outbox.unplaced(connection, _ROWS_AT_ONCE):
            places.append(outbox.PlaceRow(row.id, head + 1))
            head += row.size
        database.dialect.write(connection, [(outbox.PLACE, places)])
    return head, len(places) == _ROWS_AT_ONCE


def end_of_feed(database: Database) -> int:
    """The position of the last entry that has been committed."""
    head, more = place_committed(database)
    while more:
        head, more = place_committed(database)
    return head


def entries_between(
    connection: Connection, first: int, last: int, kinds: Collection[str] | None = None
) -> list[tuple[int, Record]]:
    """Each with its position, in order. What happened before a case was imported is left out:
    whoever acts on a finished step, such as with a mail or a booking, would do so again."""
    spans: list[Span] = []
    positions: dict[tuple[str, int], int] = {}
    for row in outbox.between(connection, first, last):
        position = row.position
        for case_id, start, end in _read_spans(row.spans):
            shift = position - start
            position += end - start + 1
            if numbers := range(max(start, first - shift), min(end, last - shift) + 1):
                spans.append((case_id, numbers[0], numbers[-1]))
                positions.update({(case_id, number): number + shift for number in numbers})
    found = outbox.entries(connection, spans, kinds)
    placed = {positions[entry.case_id, entry.number]: entry for entry in found}
    return sorted((at, entry) for at, entry in placed.items() if not _is_imported(entry))


def _is_imported(entry: Record) -> bool:
    return '"imported"' in (entry.details or "") and "imported" in decode(entry.details)
