"""Adds the feed's new entries to the daily figures: exactly once, and off the write path."""

from datetime import datetime
from zoneinfo import ZoneInfo

import msgspec

from amends.engine.engine import Engine
from amends.engine.feed import positions
from amends.models.feed import daily_figures, followers, outbox
from amends.models.feed.daily_figures import SLOT_SECONDS, FigureRow

FOLLOWER = "daily figures"
_ENTRIES_AT_ONCE = 20_000


def roll_up(engine: Engine) -> bool:
    """Whether there is more to add at once. It writes only if there is news."""
    database, zone = engine.database, ZoneInfo(engine.settings.timezone)
    head, more = positions.place_committed(database)
    with engine.reading() as reader:
        connection = reader.connection
        start = followers.position(connection, FOLLOWER) or 0
        if start >= head:
            return more
        # Whole commits only, so the database can sum them up with no entry read here.
        commits = outbox.between(connection, start + 1, start + _ENTRIES_AT_ONCE)
        end = commits[-1].position + commits[-1].size - 1
        spans = (span for row in commits for span in msgspec.json.decode(row.spans))
        news = [
            FigureRow(
                datetime.fromtimestamp(row.slot * SLOT_SECONDS, zone).date(),
                reader.version(row.version_id).key,
                row.figure,
                row.element or "",
                row.number,
                row.seconds or 0.0,
            )
            for row in daily_figures.sum_up(connection, spans)
        ]
        totals = _added(news, daily_figures.of_days(connection, {row.day for row in news}))
    with database.batch() as connection:
        database.dialect.write(
            connection, [(followers.ENROL, [followers.FollowerRow(FOLLOWER, 0)])]
        )
        if followers.advance(connection, FOLLOWER, start, end):
            database.dialect.write(connection, [(daily_figures.SAVE, totals)])
    return more or end < head


def _added(news: list[FigureRow], known: list[FigureRow]) -> list[FigureRow]:
    before = {(row.day, row.process_key, row.figure, row.element): row for row in known}
    changed = {}
    for row in news:
        key = row.day, row.process_key, row.figure, row.element
        total = changed[key] = before.setdefault(key, FigureRow(*key))
        total.number += row.number
        total.seconds += row.seconds
    return list(changed.values())
