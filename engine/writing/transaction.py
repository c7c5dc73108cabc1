"""Takes a batch of commands to its commit, and then tells those who must know."""

from __future__ import annotations

import logging
import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from sqlalchemy import exc

from amends.engine.clock import Clock
from amends.engine.commands.base import Command
from amends.engine.errors import Rejected, Unavailable
from amends.engine.runtime import formats
from amends.engine.runtime.case import Case
from amends.engine.transactions.batch import Again, Batch, BrokenCase
from amends.engine.transactions.cache import CaseCache
from amends.engine.transactions.memory import Memory
from amends.engine.transactions.reader import Sources
from amends.engine.wakeups import News, Wakeups
from amends.engine.writing import saving
from amends.engine.writing.commit import Commit, Watcher
from amends.engine.writing.handover import Handover, LocalWorker
from amends.engine.writing.lost_commits import was_committed
from amends.engine.writing.quarantine import Quarantine
from amends.engine.writing.restores import RestoreWatch
from amends.models.db import releases
from amends.models.db.own_connection import OwnConnection

log = logging.getLogger("amends.engine")

_TRUSTED_SECONDS = 1.0
"""How often a node looks at its database. Behind a pooler, that can change at any time."""


class Recipient(Protocol):
    """Hears what became of a command, on the writer's thread. A Future is one."""

    def set_result(self, result: Any, /) -> None: ...

    def set_exception(self, error: BaseException, /) -> None: ...


@dataclass(slots=True, eq=False)
class Entry:
    command: Command[Any]
    arrived: float
    recipient: Recipient
    tries: int = 0
    broken_cases: int = 0
    result: Any = None
    error: BaseException | None = None

    def answer(self, error: BaseException | None) -> None:
        try:
            if error is None:
                self.recipient.set_result(self.result)
            else:
                self.recipient.set_exception(error)
        except Exception:  # Such as a cancelled Future. The writer must go on for the others.
            log.exception("A %s command could not be answered.", type(self.command).__name__)


class Spoiled(Exception):
    """One command failed unexpectedly, so the transaction must be rolled back."""

    def __init__(self, entry: Entry) -> None:
        self.entry = entry
        self.culprit: str | None = None
        """The case or chore for background work to pass over."""


class _OutOfDate(Exception):
    """The batch has assumed something that no longer holds, or may not."""


class Transactions:
    """Only the writer's thread runs them."""

    def __init__(self, sources: Sources, clock: Clock, wakeups: Wakeups, cache: CaseCache) -> None:
        self.node = secrets.token_hex(8)
        self.quarantine = Quarantine()
        self.local_workers: tuple[LocalWorker, ...] = ()
        self.watchers: tuple[Watcher, ...] = ()
        self.notes_attempts = False
        self._closed = self._is_outdated = False
        self._sources, self._clock, self._wakeups = sources, clock, wakeups
        self._memory = Memory(cache)
        self._connection = OwnConnection(sources.database)
        self._restores = RestoreWatch(sources.database, self._connection, self._memory)

    def _transact(self, entries: Sequence[Entry], *, is_suspect: bool) -> None:
        """Raises Unavailable if the outcome is open. After any other error nothing is committed."""
        try:
            self._try(entries, is_suspect=is_suspect)
        # The node's memory is cleared by now, so the second try assumes nothing.
        except _OutOfDate:
            self._try(entries, is_suspect=is_suspect)

    def _try(self, entries: Sequence[Entry], *, is_suspect: bool) -> None:
        began, memory, handover = time.monotonic(), self._memory, Handover(self.local_workers)
        batch = Batch(
            self._sources, self._clock.now(), self._connection, memory, self.quarantine.names()
        )
        try:
            if began - memory.looked_at >= _TRUSTED_SECONDS:
                self._check_release()
                batch.news.agenda = self._restores.look(batch.now)
            batch.effects.case_format = memory.case_format
            if memory.last_commit is None or not self._connection.seems_alive:
                self._connection.in_transaction()
            saved = self._run(entries, batch, handover, is_suspect=is_suspect)
            news = saving.news_of(batch, self.node)
            tally = self._restores.count(batch)
            self._commit(batch, news)
        except BaseException as error:
            handover.cancel()
            memory.forget()
            self._connection.roll_back()
            if batch.assumed and isinstance(error, Spoiled):
                raise _OutOfDate from error
            raise
        try:
            memory.note_commit()
            self._restores.note(tally)
            handover.deliver()
            if news:
                memory.hear(news)
                self._wakeups.announce(news)
            if self.watchers:
                done = time.monotonic()
                self._tell(Commit(batch, len(entries), done - began, done - entries[0].arrived))
            self._put_away(batch, saved)
        except Exception:  # The commit stands, so the batch must not run again.
            log.exception("A batch is committed, but its jobs may not have been handed out.")

    def _put_away(self, batch: Batch, saved: Sequence[tuple[Case, int]]) -> None:
        for case, size in saved:
            if case.ended_at is None:
                self._memory.cases.put(case, size)
            else:
                case.discard()
        batch.discard()

    def _check_release(self) -> None:
        oldest = releases.oldest(self._connection.as_it_is())
        if oldest > releases.THIS:
            if not self._is_outdated:
                log.error(releases.WHY_OUTDATED)
            self._is_outdated = True
            raise Unavailable(releases.WHY_OUTDATED)
        self._memory.case_format = formats.read_since(oldest)

    def _run(
        self, entries: Sequence[Entry], batch: Batch, handover: Handover, *, is_suspect: bool
    ) -> list[tuple[Case, int]]:
        """Gives the cases that have changed, each with its size."""
        batch.attempts = [] if self.notes_attempts else None
        try:
            actions = [_attempt(entry, entry.command.prepare, batch) for entry in entries]
            batch.lock_wanted()
            batch.now = self._clock.now()  # Leases and timers count from here, not from the wait.
            for entry, action in zip(entries, actions, strict=True):
                if entry.error is None:
                    entry.result = _attempt(entry, action)
            if batch.memory.restore:
                batch.holds.before_saving()
            handover.claim_new(batch)
            if batch.answered and not (is_suspect or batch.memory.restore):
                handover.top_up(batch)
            try:
                saved = saving.project(batch)
                if is_suspect:
                    saving.try_each_case(batch)
            except BrokenCase as error:
                if is_suspect:
                    raise Spoiled(entries[0]) from error
                raise
            return saved
        except Spoiled as spoiled:
            if isinstance(broken := spoiled.__cause__, BrokenCase):
                spoiled.culprit = batch.chore_of.get(broken.case_id) or (
                    None if broken.case_id in batch.started else broken.case_id
                )
            raise

    def _commit(self, batch: Batch, news: News) -> None:
        """Write and commit. A batch that made no query is one statement, which commits itself."""
        own, last_commit = self._connection, self._memory.last_commit
        writes, mark = saving.writes_and_mark(batch, self.node, self._restores.last_mark)
        if batch.effects.resolutions:
            own.in_transaction()
        may_have_committed = stands_alone = not own.is_in_transaction
        batch.assumed.release_may_write = bool(writes) or not stands_alone
        if last_commit is not None and (stands_alone or mark is not None):
            # If a lone statement is delayed, `was_committed` changes the mark, so it cannot commit
            # later. And a database that has gone back in time has an older mark.
            batch.assumed.mark = self.node, last_commit
        try:
            if not saving.write(batch, own.as_it_is(), writes, news):
                raise _OutOfDate
            may_have_committed = True
            own.commit()
        except exc.DBAPIError as error:
            if not (may_have_committed and error.connection_invalidated):
                raise
            own.roll_back()
            if mark is None:
                if stands_alone:
                    raise
                raise Unavailable("The database was lost during a commit.") from error
            log.warning("The connection broke during a commit: %s", error.orig)
            if not was_committed(batch.database, mark, lambda: not self._closed):
                raise
        if mark is not None:
            self._memory.last_commit, self._restores.last_mark = mark.revision, mark

    def _tell(self, commit: Commit) -> None:
        for watcher in self.watchers:
            try:
                watcher(commit)
            except Exception:  # The commit stands, and its callers must hear so.
                log.exception("A commit could not be reported.")


def _attempt(entry: Entry, step: Callable[..., Any], *arguments: Any) -> Any:
    entry.error = None
    try:
        return step(*arguments)
    except (Rejected, Again) as rejection:
        entry.error = rejection
        return None
    except exc.DBAPIError:
        raise
    except Exception as error:
        entry.error = error
        raise Spoiled(entry) from error
