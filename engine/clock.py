"""The time that the engine goes by."""

import threading
import time
from datetime import UTC, datetime, timedelta
from typing import Protocol

from amends.models.db.database import Database

_RESYNC_SECONDS = 30
_TOLERANCE_SECONDS = 2


class Clock(Protocol):
    def now(self) -> datetime: ...


class DatabaseClock:
    """The database's time, carried forward between readings, so that all nodes agree."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._reading: tuple[datetime, float, float] | None = None

    def now(self) -> datetime:
        while True:
            if self._reading is not None:
                moment, monotonic, wall = self._reading
                passed = time.monotonic() - monotonic
                # While a machine sleeps, its monotonic clock stands still and its wall clock runs.
                has_slept = abs(time.time() - wall - passed) > _TOLERANCE_SECONDS
                if passed <= _RESYNC_SECONDS and not has_slept:
                    return moment + timedelta(seconds=passed)
            self._read()

    def _read(self) -> None:
        """A reading that the node was frozen in the middle of is of no use."""
        with self._database.read() as connection:
            asked_at = time.monotonic()
            moment, read_at = self._database.dialect.now(connection), time.monotonic()
            if read_at - asked_at <= _TOLERANCE_SECONDS:
                self._reading = moment, read_at, time.time()


class VirtualClock:
    """Moves when it is told to. One that is `running` also keeps pace with real time."""

    def __init__(self, start: datetime | None = None, *, running: bool = False) -> None:
        self._lock = threading.Lock()
        self._running = running
        self.set(start or datetime.now(UTC))

    def now(self) -> datetime:
        moment, set_at = self._setting
        return moment + timedelta(seconds=time.monotonic() - set_at) if self._running else moment

    def set(self, moment: datetime) -> None:
        self._setting = moment.astimezone(UTC), time.monotonic()

    def advance(self, by: timedelta) -> None:
        with self._lock:
            self.set(self.now() + by)
