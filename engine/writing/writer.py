"""The thread that applies commands. All that arrives while it is busy shares its next commit."""

from __future__ import annotations

import logging
import threading
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from itertools import repeat
from typing import Any

from sqlalchemy import exc

from amends.engine.clock import Clock
from amends.engine.commands.base import Command
from amends.engine.errors import Conflict, Overloaded, Phrase, Unavailable
from amends.engine.transactions.batch import Again, BrokenCase
from amends.engine.transactions.cache import CaseCache
from amends.engine.transactions.reader import Sources
from amends.engine.wakeups import Wakeups
from amends.engine.writing.transaction import Entry, Recipient, Spoiled, Transactions

log = logging.getLogger("amends.engine")

MAX_BATCH = 256
MAX_WAITING = 10_000
LONGEST_WAIT_SECONDS = 15
_MAX_TRIES = 10


class Writer(Transactions):
    def __init__(self, sources: Sources, clock: Clock, wakeups: Wakeups, cache: CaseCache) -> None:
        super().__init__(sources, clock, wakeups, cache)
        self._dialect = sources.database.dialect
        self._waiting: deque[Entry] = deque()
        self._lock = threading.Lock()
        self._arrived = threading.Condition(self._lock)
        self._busy_since: float | None = None
        self._thread = threading.Thread(target=self._serve, name="amends-writer", daemon=True)
        self._thread.start()

    def submit(self, commands: Sequence[Command[Any]]) -> list[Future[Any]]:
        """Each future is set once its command is committed or refused."""
        futures: list[Future[Any]] = [Future() for _ in commands]
        self.post_all(commands, futures)
        return futures

    def post_all(self, commands: Sequence[Command[Any]], recipients: Sequence[Recipient]) -> None:
        arrived = time.monotonic()
        self._enqueue(list(map(Entry, commands, repeat(arrived), recipients)), arrived)

    def post(self, command: Command[Any], recipient: Recipient) -> None:
        arrived = time.monotonic()
        self._enqueue([Entry(command, arrived, recipient)], arrived)

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    @property
    def is_stuck(self) -> bool:
        """True if one batch has taken too long, as when a commit waits for a lost standby."""
        since = self._busy_since
        return since is not None and time.monotonic() - since > LONGEST_WAIT_SECONDS

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._arrived.notify()
        self._thread.join()

    def _enqueue(self, entries: list[Entry], now: float) -> None:
        with self._lock:
            if self._closed:
                raise Unavailable("The engine has been stopped.")
            if self._is_behind(now) and not any(map(_works_off_load, entries)):
                raise Overloaded("This node has too much to do. Nothing was changed: try again.")
            if not self._waiting:
                self._arrived.notify()
            self._waiting.extend(entries)

    def _is_behind(self, now: float) -> bool:
        waiting = self._waiting
        return bool(waiting) and (
            len(waiting) >= MAX_WAITING or now - waiting[0].arrived > LONGEST_WAIT_SECONDS
        )

    def _serve(self) -> None:
        while True:
            with self._lock:
                self._arrived.wait_for(lambda: self._waiting or self._closed)
                entries = [
                    self._waiting.popleft() for _ in range(min(len(self._waiting), MAX_BATCH))
                ]
            if not entries:
                self._connection.close()
                return
            self._busy_since = time.monotonic()
            self._apply(entries)
            self._busy_since = None
            # Let quick answers join the waiting commands, or batches would run half full.
            if self._waiting:
                for worker in self.local_workers:
                    worker.await_pickup()

    def _apply(self, entries: list[Entry], *, is_suspect: bool = False) -> None:
        """Answers every entry, or puts it back. No command's failure is another's."""
        while entries:
            try:
                self._transact(entries, is_suspect=is_suspect)
            except Spoiled as spoiled:
                entries = self._without_cause(entries, spoiled)
            except Exception as error:
                if not self._may_run_again(entries, error):
                    self._give_up(entries, error, is_suspect=is_suspect)
                    return
            else:
                self._answer(entries)
                return

    def _without_cause(self, entries: list[Entry], spoiled: Spoiled) -> list[Entry]:
        entry, error = spoiled.entry, spoiled.__cause__
        assert error is not None
        _log_failure(entry.command, error)
        is_new = spoiled.culprit is not None and self.quarantine.add(spoiled.culprit)
        entry.broken_cases += 1
        if not (is_new and entry.command.picks_its_cases):
            entry.answer(error)
        elif entry.broken_cases % _MAX_TRIES:
            return entries
        else:  # It keeps finding broken cases, so requeue it and let the others commit.
            with self._lock:
                self._waiting.append(entry)
        return [other for other in entries if other is not entry]

    def _may_run_again(self, entries: list[Entry], error: Exception) -> bool:
        """Count a try. True if the batch lost a race or its connection, and has tries left."""
        for entry in entries:
            entry.tries += 1
        return (
            isinstance(error, exc.DBAPIError)
            and (error.connection_invalidated or self._dialect.is_contention(error))
            and entries[0].tries < _MAX_TRIES
        )

    def _give_up(self, entries: list[Entry], error: Exception, *, is_suspect: bool) -> None:
        if isinstance(error, Unavailable) or self._dialect.is_outage(error):
            cause = getattr(error, "orig", error)
            log.warning("The database is not available: %s", cause)
            for entry in entries:
                entry.answer(Unavailable(f"The database is not available: {cause}"))
        elif len(entries) > 1:
            # Saving failed, and nothing says whose rows were at fault: halve until it shows.
            self._apply(entries[: len(entries) // 2])
            self._apply(entries[len(entries) // 2 :])
        elif not is_suspect:
            self._apply(entries, is_suspect=True)
        else:
            _log_failure(entries[0].command, error)
            entries[0].answer(error)

    def _answer(self, entries: list[Entry]) -> None:
        again = []
        for entry in entries:
            if not isinstance(entry.error, Again):
                entry.answer(entry.error)
            elif entry is entries[0] and entry.tries >= _MAX_TRIES:
                entry.answer(Conflict(Phrase("The case keeps changing. Try again.")))
            else:
                entry.tries += entry is entries[0]
                again.append(entry)
        if again:
            with self._lock:
                self._waiting.extendleft(reversed(again))


def _works_off_load(entry: Entry) -> bool:
    return entry.command.is_answer or entry.command.picks_its_cases


def _log_failure(command: Command[Any], error: BaseException) -> None:
    ids = {name: getattr(command, name, None) for name in ("case_id", "step", "job_id")}
    cause = ""
    if isinstance(error, BrokenCase):  # Its text holds no variable, unlike that of other errors.
        ids["case_id"], cause = error.case_id, f" {error}"
    log.error("A %s command failed.%s", type(command).__name__, cause, exc_info=error, extra=ids)
