"""The time that the engine goes by."""

import threading
import time
from datetime import UTC, datetime, timedelta
from typing import Protocol

from amends.models.database import Database

_RESYNC_SECONDS = 30


class Clock(Protocol):
    def now(self) -> datetime: ...


class DatabaseClock:
    """The database's time, carried forward between readings, so that all nodes agree."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._reading: tuple[datetime, float] | None = None

    def now(self) -> datetime:
        if self._reading is None or time.monotonic() - self._reading[1] > _RESYNC_SECONDS:
            with self._database.read() as connection:
                self._reading = self._database.dialect.now(connection), time.monotonic()
        moment, read_at = self._reading
        return moment + timedelta(seconds=time.monotonic() - read_at)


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
