"""Removes what has outlived its period, one small transaction at a time."""

import logging
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import takewhile

import msgspec
from sqlalchemy import Connection

from amends.engine.engine import Engine
from amends.engine.feed import roll_ups
from amends.engine.feed.following import follower_names
from amends.engine.retention.removal import remove
from amends.engine.runtime.lifecycle import OPEN_STATES
from amends.engine.runtime.names import case_id_prefix
from amends.engine.runtime.work import CaseState
from amends.engine.settings import Settings
from amends.engine.settings.retention import cutoff
from amends.engine.transactions.batch import KEEP_REPLAYS
from amends.engine.transactions.reader import Reader
from amends.models.cases import removals, replays, trimming

log = logging.getLogger("amends.engine")

CASES_AT_ONCE = 100
ROWS_AT_ONCE = 2000
_FINISHED = [state for state in CaseState if state not in OPEN_STATES]


def sweep(engine: Engine) -> Iterator[tuple[str, int]]:
    """After each transaction, what it removed and how many. Nodes may sweep at the same time."""
    periods, database, now = engine.settings.retention, engine.database, engine.clock.now()
    for process_key in periods.cases:
        with engine.reading() as reader:
            if reader.current_version_id(process_key) is None:
                log.warning("[retention.cases] names '%s', which is not deployed.", process_key)
        for state in _FINISHED:
            yield from _remove_cases(engine, process_key, state, now)
    for what, period, trim in (
        ("request ids", periods.request_ids, trimming.trim_requests),
        ("expired messages", periods.expired_messages, trimming.trim_messages),
    ):
        count = ROWS_AT_ONCE
        while period and count == ROWS_AT_ONCE:
            with database.write() as connection:
                count = trim(connection, cutoff(period, now), ROWS_AT_ONCE)
            yield what, count
    while periods.events and (count := _trim_feed(engine, cutoff(periods.events, now))):
        yield "commits of the feed", count
    while _has_old_replays(engine, now):
        with database.write() as connection:
            replays.find_and_forget(connection, now - KEEP_REPLAYS, [])
        yield "batches of stored answers", 1


def _has_old_replays(engine: Engine, now: datetime) -> bool:
    with engine.database.read() as connection:
        return trimming.has_replays_before(connection, now - KEEP_REPLAYS)


def _remove_cases(
    engine: Engine, process_key: str, state: str, now: datetime
) -> Iterator[tuple[str, int]]:
    database, after = engine.database, ""
    latest = cutoff(engine.settings.retention.cases[process_key], now)
    while True:
        with database.read() as connection:
            ids = removals.ended_before(
                connection,
                process_key,
                state,
                latest,
                (after, case_id_prefix(latest)),
                CASES_AT_ONCE,
            )
        if not ids:
            return
        after = ids[-1]
        _catch_up(engine)
        with database.write() as connection:
            count = _remove_due(engine.reader(connection, now), ids)
        if count is None:
            log.warning("Retention waits for a webhook or an alert that is behind in the feed.")
            return
        yield "cases", count


def _remove_due(reader: Reader, ids: Sequence[str]) -> int | None:
    """Everything is looked at again once the cases are locked: one may just have been undone."""
    connection, periods = reader.connection, reader.settings.retention
    rows = removals.lock_free(connection, ids)
    # In this order, because a follower moves on and queues its deliveries in one commit.
    unread = trimming.spans_after(connection, _slowest(connection, reader.settings), ROWS_AT_ONCE)
    if len(unread) >= ROWS_AT_ONCE:
        return None
    held = {span[0] for spans in unread for span in msgspec.json.decode(spans)}
    held |= removals.unfinished(connection, ids).keys() | removals.undelivered(connection, ids)
    due = [
        row
        for row in rows
        if row.id not in held
        and (until := periods.kept_until(row.process_key, row.ended_at))
        and until <= reader.now
    ]
    if due:
        remove(reader, due)
    return len(due)


def _trim_feed(engine: Engine, before: datetime) -> int:
    _catch_up(engine)
    with engine.database.write() as connection:
        engine.database.dialect.lock(connection, "trimming")
        read = _slowest(connection, engine.settings)
        old = list(
            takewhile(
                lambda row: row.at < before and row.position + row.size - 1 <= read,
                trimming.oldest_commits(connection, ROWS_AT_ONCE),
            )
        )
        if len(old) < 2:
            return 0
        # Keep the last old row: cursors are checked against it, and new positions follow it.
        for name in trimming.trim_feed(connection, old[-1].position):
            log.warning("'%s' is not in the settings, and has lost its place in the feed.", name)
    return len(old) - 1


def _catch_up(engine: Engine) -> None:
    """The daily figures outlast cases and events, so they are counted first."""
    while roll_ups.roll_up(engine):
        pass


def _slowest(connection: Connection, settings: Settings) -> int:
    return trimming.slowest(connection, [roll_ups.FOLLOWER, *follower_names(settings)])
