"""Holds the jobs that must never run twice, of the cases that may have gone on since a backup.

These are the cases that a restored database already knew, and those that it starts again.
"""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from amends.engine.errors import Phrase
from amends.engine.runtime import attempts
from amends.engine.runtime.effects import Thrown
from amends.engine.runtime.specs.jobs import JobTask
from amends.engine.runtime.token import Token
from amends.engine.runtime.work import Chain, JobWork
from amends.engine.transactions.lookup import Lookup
from amends.models.cases import holds

if TYPE_CHECKING:
    from amends.engine.transactions.batch import Batch


class Cause(StrEnum):
    COPY = "copy"
    RECOVERY = "recovery"
    FAILOVER = "failover"
    LOST_COMMITS = "lost_commits"


WHAT_HAPPENED = {
    Cause.COPY: Phrase("This database is a copy, or was restored from a backup."),
    Cause.RECOVERY: Phrase("This database was recovered to an earlier point in time."),
    Cause.FAILOVER: Phrase("This database is a promoted standby that was not synchronous."),
    Cause.LOST_COMMITS: Phrase("This database has lost commits that it had acknowledged."),
}


class Holds:
    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self.cases = Lookup(lambda ids: dict.fromkeys(holds.among(batch.connection, ids), True))
        self._started: set[str] = set()

    def chain_of(self, thrown: Thrown) -> Chain | None:
        """The chain carries the hold, as the thrower may have ended before its throw arrives."""
        if not (self._batch.memory.restore and self.cases.get(thrown.case_id)):
            return thrown.chain
        return replace(thrown.chain or Chain(self._batch.now), from_held_case=True)

    def note_start(self, case_id: str, caused_at: datetime, chain: Chain | None) -> None:
        """Puts a new case on hold if the same cause may have started one since the backup."""
        if not self._batch.memory.restore or (restored_at := self._restored_at) is None:
            return
        if caused_at < restored_at or (chain and chain.from_held_case):
            self._started.add(case_id)
            self.cases.set(case_id, True)

    @cached_property
    def _restored_at(self) -> datetime | None:
        return holds.restored_at(self._batch.connection)

    def release_all(self) -> int:
        self._restored_at = None
        self._started.clear()
        return holds.release_all(self._batch.connection)

    def must_hold(self, token: Token) -> bool:
        """A job that a lead has released is not held again, until the next restore."""
        restore, spec, work = self._batch.memory.restore, token.task_spec, token.work
        if not (restore and isinstance(spec, JobTask) and isinstance(work, JobWork)):
            return False
        if spec.safe_to_repeat or work.available_at is None or work.held_after == restore:
            return False
        # `_restored_at` comes last: its lock keeps a release of all cases from missing this hold.
        return bool(token.alive and self.cases.get(token.case_id) and self._restored_at)

    def hold(self, tokens: Iterable[Token]) -> bool:
        """True if any had to be held."""
        held = False
        for token in filter(self.must_hold, tokens):
            attempts.hold(token, self._batch.memory.restore)
            held = True
        return held

    def before_saving(self) -> None:
        """Holds the batch's new jobs, and lets go of the cases that can have no more."""
        for case_id in self._batch.cases:
            self.cases.want(case_id)
        for case in self._batch.cases.values():
            self.hold(case.offered)
            if case.ended_at and len(case.tasks) == 1 and not case.ledger.may_have_records:
                self._batch.rows[holds.RELEASE].append(holds.HeldCase(case.id))
            elif case.id in self._started:
                self._batch.rows[holds.HOLD].append(holds.HeldCase(case.id))
