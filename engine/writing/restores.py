"""Notices that the database is a copy, or has gone back in time, before any job leaves it."""

import logging
import time
from datetime import datetime

from sqlalchemy import Connection

from amends.engine.transactions.batch import Batch
from amends.engine.transactions.holds import WHAT_HAPPENED, Cause
from amends.engine.transactions.memory import Memory
from amends.engine.writing.lost_commits import KEEP_MARKS
from amends.models.cases import holds
from amends.models.db import commit_marks
from amends.models.db.database import Database
from amends.models.db.origins import Origin
from amends.models.db.own_connection import OwnConnection
from amends.models.db.schema import Record

log = logging.getLogger("amends.engine")


class RestoreWatch:
    def __init__(self, database: Database, own: OwnConnection, memory: Memory) -> None:
        self._dialect, self._own, self._memory = database.dialect, own, memory
        self._tally = database.dialect.tally(database.url)
        self._name = ""
        self.last_mark: commit_marks.Mark | None = None
        """Of this node's last commit that was acknowledged."""

    def look(self, now: datetime) -> bool:
        """True if it has put cases on hold."""
        memory = self._memory
        tally = self._tally.read() if self._tally else ("", 0)  # First, or it could seem ahead.
        connection, held = self._own.as_it_is(), 0
        known, origin = holds.state(connection), self._dialect.origin(connection)
        if not (known and _is_at(known, origin)) or self._went_back(connection, known, tally, now):
            connection = self._own.in_transaction()
            self._dialect.lock(connection, "installation")
            known, origin = holds.state(connection), self._dialect.origin(connection)
            cause = known and (
                _moved(known, origin) or self._went_back(connection, known, tally, now)
            )
            holds.settle_at(connection, origin, tally[1] if known and known.name == tally[0] else 0)
            held = holds.hold_all(connection, cause, now) if cause else 0
            known = holds.state(connection)
            self._own.commit()
            if cause:
                self.last_mark = memory.last_commit = None
            if cause and held:
                log.error("%s Cases on hold: %d. See: amends hold list", WHAT_HAPPENED[cause], held)
        assert known is not None
        self._name, memory.looked_at = known.name, time.monotonic()
        memory.restore = known.restores if known.holds_cases or known.may_hold_more else 0
        return bool(held)

    def count(self, batch: Batch) -> int:
        """Before the commit. What it gives goes to `note` after that."""
        return holds.count_up(batch.connection) if self._tally and batch.sends_never_job else 0

    def note(self, count: int) -> None:
        if self._tally and count:
            self._tally.write(self._name, count)

    def _went_back(
        self, connection: Connection, known: Record, tally: tuple[str, int], now: datetime
    ) -> Cause | None:
        mark = self.last_mark
        # An old mark may have been cleared away, and another node may have noticed the loss.
        since = max(filter(None, (now - KEEP_MARKS / 2, known.noticed_at)))
        if mark and mark.at > since and commit_marks.is_lost(connection, mark):
            return Cause.LOST_COMMITS
        return Cause.LOST_COMMITS if tally[0] == known.name and tally[1] > known.tally else None


def _is_at(known: Record, origin: Origin) -> bool:
    return (known.place, known.timeline, known.has_synchronous_standby) == origin[:3]


def _moved(known: Record, origin: Origin) -> Cause | None:
    if known.place != origin.place:
        return Cause.COPY
    if known.timeline == origin.timeline:
        return None
    if not origin.was_standby:
        return Cause.RECOVERY
    return None if known.has_synchronous_standby else Cause.FAILOVER
