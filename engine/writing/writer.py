"""The thread that applies commands. All that arrives while it is busy shares its next commit."""

from __future__ import annotations

import logging
import secrets
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

import msgspec
from sqlalchemy import exc

from amends.engine.bell import Bell
from amends.engine.catalog import Catalog
from amends.engine.clock import Clock
from amends.engine.commands.base import Command
from amends.engine.errors import Conflict, Overloaded, Rejected, Unavailable
from amends.engine.phrases import Phrase
from amends.engine.runtime.case import Case
from amends.engine.settings import Settings
from amends.engine.writing import saving
from amends.engine.writing.batch import Again, Batch, BrokenCase
from amends.engine.writing.cache import CaseCache
from amends.engine.writing.commit import Commit, Watcher
from amends.engine.writing.handover import Handover, LocalWorker
from amends.engine.writing.lost_commits import was_committed
from amends.engine.writing.quarantine import Quarantine
from amends.models.database import Database

log = logging.getLogger("amends.engine")

MAX_BATCH = 256
MAX_WAITING = 10_000
LONGEST_WAIT_SECONDS = 15
_MAX_TRIES = 10


@dataclass(slots=True, eq=False)
class _Entry:
    command: Command[Any]
    arrived: float
    future: Future[Any] = field(default_factory=Future)
    tries: int = 0
    broken_cases: int = 0
    result: Any = None
    error: BaseException | None = None


class _Spoiled(Exception):
    """One command has made the whole transaction worthless."""

    def __init__(self, entry: _Entry) -> None:
        self.entry = entry
        self.culprit: str | None = None
        """The case or chore for background work to pass over."""


class Writer:
    def __init__(
        self,
        database: Database,
        catalog: Catalog,
        settings: Settings,
        clock: Clock,
        bell: Bell,
        cache: CaseCache,
    ) -> None:
        self.node = secrets.token_hex(8)
        self.quarantine = Quarantine()
        self.local_workers: tuple[LocalWorker, ...] = ()
        self.watchers: tuple[Watcher, ...] = ()
        self.notes_attempts = False
        self._database, self._catalog, self._settings = database, catalog, settings
        self._clock, self._bell, self._cache = clock, bell, cache
        self._waiting: deque[_Entry] = deque()
        self._arrived = threading.Condition(threading.Lock())
        self._closed = False
        self._busy_since: float | None = None
        self._thread = threading.Thread(target=self._serve, name="amends-writer", daemon=True)
        self._thread.start()

    def submit(self, commands: Sequence[Command[Any]]) -> list[Future[Any]]:
        """Each future is set once its command is committed or refused."""
        arrived = time.monotonic()
        entries = [_Entry(command, arrived) for command in commands]
        with self._arrived:
            if self._closed:
                raise Unavailable("The engine has been stopped.")
            if self._is_behind(arrived) and not any(map(_works_off_load, commands)):
                raise Overloaded("This node has too much to do. Nothing was changed: try again.")
            self._waiting.extend(entries)
            self._arrived.notify()
        return [entry.future for entry in entries]

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    @property
    def is_stuck(self) -> bool:
        """As when a commit waits for a synchronous standby that is gone."""
        since = self._busy_since
        return since is not None and time.monotonic() - since > LONGEST_WAIT_SECONDS

    def close(self) -> None:
        with self._arrived:
            self._closed = True
            self._arrived.notify()
        self._thread.join()

    def _is_behind(self, now: float) -> bool:
        waiting = self._waiting
        return bool(waiting) and (
            len(waiting) >= MAX_WAITING or now - waiting[0].arrived > LONGEST_WAIT_SECONDS
        )

    def _serve(self) -> None:
        while True:
            with self._arrived:
                self._arrived.wait_for(lambda: self._waiting or self._closed)
                entries = [
                    self._waiting.popleft() for _ in range(min(len(self._waiting), MAX_BATCH))
                ]
            if not entries:
                return
            self._busy_since = time.monotonic()
            self._apply(entries)
            self._busy_since = None

    def _apply(self, entries: list[_Entry], *, is_suspect: bool = False) -> None:
        """Answers every entry, or puts it back. No command's failure is another's."""
        while entries:
            try:
                self._transact(entries, is_suspect=is_suspect)
            except _Spoiled as spoiled:
                entries = self._without_cause(entries, spoiled)
            except Exception as error:
                if not self._may_run_again(entries, error):
                    self._give_up(entries, error, is_suspect=is_suspect)
                    return
            else:
                self._answer(entries)
                return

    def _transact(self, entries: list[_Entry], *, is_suspect: bool) -> None:
        """Raises Unavailable if the outcome is open. After any other error nothing is committed."""
        database, handover = self._database, Handover(self.local_workers)
        now, began = self._clock.now(), time.monotonic()
        mark, is_committing = None, False
        try:
            try:
                with database.batch() as connection:
                    left_out = self.quarantine.names()
                    batch = Batch(
                        database,
                        connection,
                        self._catalog,
                        self._settings,
                        now,
                        self._cache,
                        left_out,
                    )
                    saved = self._run(entries, batch, handover, is_suspect=is_suspect)
                    mark = saving.write(batch, self.node)
                    if news := saving.news_of(batch):
                        news.node = self.node
                        database.dialect.notify(connection, msgspec.json.encode(news).decode())
                    is_committing = True
            except exc.DBAPIError as error:
                if not (is_committing and error.connection_invalidated):
                    raise
                if mark is None:
                    raise Unavailable("The database was lost during a commit.") from error
                log.warning("The connection broke during a commit: %s", error.orig)
                if not was_committed(database, mark, lambda: not self._closed):
                    raise
        except BaseException:
            handover.cancel()
            raise
        for case, size in saved:
            if case.ended_at is None:
                self._cache.put(case, size)
        handover.deliver()
        if news:
            self._bell.ring(news)
        if self.watchers:
            done = time.monotonic()
            self._tell(Commit(batch, len(entries), done - began, done - entries[0].arrived))

    def _run(
        self, entries: list[_Entry], batch: Batch, handover: Handover, *, is_suspect: bool
    ) -> list[tuple[Case, int]]:
        """Gives the cases that have changed, each with its size."""
        batch.attempts = [] if self.notes_attempts else None
        try:
            actions = [self._attempt(entry, entry.command.prepare, batch) for entry in entries]
            batch.lock_wanted()
            batch.now = self._clock.now()  # Leases and timers count from here, not from the wait.
            for entry, action in zip(entries, actions, strict=True):
                if entry.error is None:
                    entry.result = self._attempt(entry, action)
            handover.claim(batch)
            try:
                saved = saving.project(batch)
                if is_suspect:
                    saving.try_each_case(batch)
            except BrokenCase as error:
                if is_suspect:
                    raise _Spoiled(entries[0]) from error
                raise
            return saved
        except _Spoiled as spoiled:
            if isinstance(broken := spoiled.__cause__, BrokenCase):
                spoiled.culprit = batch.chore_of.get(broken.case_id) or (
                    None if broken.case_id in batch.started else broken.case_id
                )
            raise

    def _tell(self, commit: Commit) -> None:
        for watcher in self.watchers:
            try:
                watcher(commit)
            except Exception:  # The commit stands, and its callers must hear so.
                log.exception("A commit could not be reported.")

    @staticmethod
    def _attempt(entry: _Entry, step: Callable[..., Any], *arguments: Any) -> Any:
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
            raise _Spoiled(entry) from error

    def _without_cause(self, entries: list[_Entry], spoiled: _Spoiled) -> list[_Entry]:
        entry, error = spoiled.entry, spoiled.__cause__
        assert error is not None
        _log_failure(entry.command, error)
        is_new = spoiled.culprit is not None and self.quarantine.add(spoiled.culprit)
        entry.broken_cases += 1
        if not (is_new and entry.command.picks_its_cases):
            entry.future.set_exception(error)
        elif entry.broken_cases % _MAX_TRIES:
            return entries
        else:  # It goes on finding broken cases, and the others have waited long enough.
            with self._arrived:
                self._waiting.append(entry)
        return [other for other in entries if other is not entry]

    def _may_run_again(self, entries: list[_Entry], error: Exception) -> bool:
        """After a race that it lost, or on a new connection."""
        for entry in entries:
            entry.tries += 1
        return (
            isinstance(error, exc.DBAPIError)
            and (error.connection_invalidated or self._database.dialect.is_contention(error))
            and entries[0].tries < _MAX_TRIES
        )

    def _give_up(self, entries: list[_Entry], error: Exception, *, is_suspect: bool) -> None:
        if isinstance(error, Unavailable) or self._database.dialect.is_outage(error):
            cause = getattr(error, "orig", error)
            log.warning("The database is not available: %s", cause)
            for entry in entries:
                entry.future.set_exception(Unavailable(f"The database is not available: {cause}"))
        elif len(entries) > 1:
            # Saving failed, and nothing says whose rows were at fault: halve until it shows.
            self._apply(entries[: len(entries) // 2])
            self._apply(entries[len(entries) // 2 :])
        elif not is_suspect:
            self._apply(entries, is_suspect=True)
        else:
            _log_failure(entries[0].command, error)
            entries[0].future.set_exception(error)

    def _answer(self, entries: list[_Entry]) -> None:
        again = []
        for entry in entries:
            if entry.error is None:
                entry.future.set_result(entry.result)
            elif not isinstance(entry.error, Again):
                entry.future.set_exception(entry.error)
            elif entry is entries[0] and entry.tries >= _MAX_TRIES:
                entry.future.set_exception(Conflict(Phrase("The case keeps changing. Try again.")))
            else:
                entry.tries += entry is entries[0]
                again.append(entry)
        if again:
            with self._arrived:
                self._waiting.extendleft(reversed(again))


def _works_off_load(command: Command[Any]) -> bool:
    return command.is_answer or command.picks_its_cases


def _log_failure(command: Command[Any], error: BaseException) -> None:
    ids = {name: getattr(command, name, None) for name in ("case_id", "step", "job_id")}
    cause = ""
    if isinstance(error, BrokenCase):  # Its text holds no variable, unlike that of other errors.
        ids["case_id"], cause = error.case_id, f" {error}"
    log.error("A %s command failed.%s", type(command).__name__, cause, exc_info=error, extra=ids)
