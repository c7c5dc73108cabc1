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
from amends.engine.errors import Conflict, Rejected, Unavailable
from amends.engine.settings import Settings
from amends.engine.writing import saving
from amends.engine.writing.batch import Again, Batch, BrokenCase
from amends.engine.writing.cache import CaseCache
from amends.engine.writing.commit import Commit, Watcher
from amends.engine.writing.handover import Handover, LocalWorker
from amends.models.database import Database

log = logging.getLogger("amends.engine")

MAX_BATCH = 256
_MAX_TRIES = 10
_LEFT_OUT_SECONDS = 60


@dataclass(slots=True, eq=False)
class _Entry:
    command: Command[Any]
    arrived: float
    future: Future[Any] = field(default_factory=Future)
    tries: int = 0
    result: Any = None
    error: BaseException | None = None


class _Spoiled(Exception):
    """One command has made the whole transaction worthless."""

    def __init__(self, entry: _Entry) -> None:
        self.entry = entry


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
        self.node = secrets.token_hex(4)
        self.local_workers: tuple[LocalWorker, ...] = ()
        self.watchers: tuple[Watcher, ...] = ()
        self.notes_attempts = False
        self._database, self._catalog, self._settings = database, catalog, settings
        self._clock, self._bell, self._cache = clock, bell, cache
        self._waiting: deque[_Entry] = deque()
        self._arrived = threading.Condition(threading.Lock())
        self._closed = False
        self._broken: dict[str, float] = {}
        self._thread = threading.Thread(target=self._serve, name="amends-writer", daemon=True)
        self._thread.start()

    def submit(self, commands: Sequence[Command[Any]]) -> list[Future[Any]]:
        """Each future is set once its command is committed or refused."""
        arrived = time.monotonic()
        entries = [_Entry(command, arrived) for command in commands]
        with self._arrived:
            if self._closed:
                raise Unavailable("The engine has been stopped.")
            self._waiting.extend(entries)
            self._arrived.notify()
        return [entry.future for entry in entries]

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    def close(self) -> None:
        with self._arrived:
            self._closed = True
            self._arrived.notify()
        self._thread.join()

    def _serve(self) -> None:
        while True:
            with self._arrived:
                self._arrived.wait_for(lambda: self._waiting or self._closed)
                entries = [
                    self._waiting.popleft() for _ in range(min(len(self._waiting), MAX_BATCH))
                ]
            if not entries:
                return
            self._apply(entries)

    def _apply(self, entries: list[_Entry]) -> None:
        """Answers every entry, or puts it back. No command's failure is another's."""
        while entries:
            try:
                self._transact(entries)
            except _Spoiled as spoiled:
                entries = self._without_cause(entries, spoiled)
            except Exception as error:
                if not self._lost_a_race(entries, error):
                    self._give_up(entries, error)
                    return
            else:
                self._answer(entries)
                return

    def _transact(self, entries: list[_Entry]) -> None:
        handover = Handover(self.local_workers)
        now, began = self._clock.now(), time.monotonic()
        try:
            with self._database.batch() as connection:
                batch = Batch(
                    self._database,
                    connection,
                    self._catalog,
                    self._settings,
                    now,
                    self._cache,
                    self._left_out(),
                )
                batch.attempts = [] if self.notes_attempts else None
                actions = [self._attempt(entry, entry.command.prepare, batch) for entry in entries]
                batch.lock_wanted()
                for entry, action in zip(entries, actions, strict=True):
                    if entry.error is None:
                        entry.result = self._attempt(entry, action)
                handover.claim(batch)
                saved = saving.save(batch, self._database.dialect)
                if news := saving.news_of(batch):
                    news.node = self.node
                    self._database.dialect.notify(connection, msgspec.json.encode(news).decode())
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
        entry.tries += 1
        if isinstance(error, BrokenCase):
            self._broken[error.case_id] = time.monotonic() + _LEFT_OUT_SECONDS
            if entry.command.picks_its_cases and entry.tries < _MAX_TRIES:
                return entries
        entry.future.set_exception(error)
        return [other for other in entries if other is not entry]

    def _lost_a_race(self, entries: list[_Entry], error: Exception) -> bool:
        for entry in entries:
            entry.tries += 1
        return (
            isinstance(error, exc.DBAPIError)
            and self._database.dialect.is_contention(error)
            and entries[0].tries < _MAX_TRIES
        )

    def _give_up(self, entries: list[_Entry], error: Exception) -> None:
        if isinstance(error, exc.OperationalError | exc.InterfaceError | exc.TimeoutError):
            cause = getattr(error, "orig", error)
            log.warning("The database is not available: %s", cause)
            for entry in entries:
                entry.future.set_exception(Unavailable(f"The database is not available: {cause}"))
        elif len(entries) == 1:
            _log_failure(entries[0].command, error)
            entries[0].future.set_exception(error)
        else:
            # Saving failed, and nothing says whose rows were at fault: halve until it shows.
            self._apply(entries[: len(entries) // 2])
            self._apply(entries[len(entries) // 2 :])

    def _answer(self, entries: list[_Entry]) -> None:
        again = []
        for entry in entries:
            if entry.error is None:
                entry.future.set_result(entry.result)
            elif not isinstance(entry.error, Again):
                entry.future.set_exception(entry.error)
            elif entry is entries[0] and entry.tries >= _MAX_TRIES:
                entry.future.set_exception(Conflict("The case keeps changing. Try again."))
            else:
                entry.tries += entry is entries[0]
                again.append(entry)
        if again:
            with self._arrived:
                self._waiting.extendleft(reversed(again))

    def _left_out(self) -> list[str]:
        if self._broken:
            now = time.monotonic()
            self._broken = {case: until for case, until in self._broken.items() if until > now}
        return list(self._broken)


def _log_failure(command: Command[Any], error: BaseException) -> None:
    ids = {name: getattr(command, name, None) for name in ("case_id", "step", "job_id")}
    log.error("A %s command failed.", type(command).__name__, exc_info=error, extra=ids)
