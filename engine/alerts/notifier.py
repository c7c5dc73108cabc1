"""Gathers notices, and sends each recipient one message for all of them, from one node."""

import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from sqlalchemy import Connection

from amends.engine.alerts.channels import NotSent
from amends.engine.engine import Engine
from amends.engine.feed.following import Follower
from amends.engine.loop import Loop
from amends.engine.settings.receivers import Alert, TaskMail, length_of
from amends.engine.transactions.reader import Reader
from amends.engine.wakeups import News
from amends.models.db.bulk import Writes
from amends.models.db.schema import Record
from amends.models.feed import alerts

log = logging.getLogger("amends.alerts")

_POLL_SECONDS = 5.0
_LEASE = timedelta(minutes=5)
_AFTER_FAILURE = timedelta(minutes=1)


class Notifier(Loop):
    def __init__(
        self, engine: Engine, name: str, kinds: Collection[str], pace: Alert | TaskMail
    ) -> None:
        super().__init__(engine)
        self.name = name
        self._gather, self._quiet = length_of(pace.gather), length_of(pace.at_most_every)
        self._follower = Follower(engine, name, kinds, self.notices_of)
        self._follower.enrol()

    def notices_of(self, reader: Reader, entries: list[tuple[int, Record]]) -> Writes:
        raise NotImplementedError

    def tell(self, recipient: str) -> bool:
        """Send the notices that were taken. False if all are out of date, so none was sent."""
        raise NotImplementedError

    def hear(self, news: News) -> None:
        if news.any_topic and news.agenda:  # Engine.wake
            self.woken.set()

    def round(self) -> float:
        more = self._follower.follow()
        with self.engine.reading() as reader:
            owed = self._owed(reader.connection, reader.now)
        for recipient in owed:
            if not self.stopped.is_set() and (leased_until := self._claim(recipient)):
                self._send(recipient, leased_until)
        return 0 if more else _POLL_SECONDS

    def _owed(self, connection: Connection, now: datetime) -> list[str]:
        return alerts.owed(connection, self.name, now - self._gather, now)

    def _claim(self, recipient: str) -> datetime | None:
        now = self.engine.clock.now()
        with self.locked() as connection:
            if recipient not in self._owed(connection, now):
                return None
            alerts.take(connection, recipient)
            self._keep_quiet(connection, recipient, now + _LEASE)
        return now + _LEASE

    def _send(self, recipient: str, leased_until: datetime) -> None:
        try:
            pause, is_done = self._quiet if self.tell(recipient) else timedelta(0), True
        except NotSent:
            log.warning("The message for '%s' could not be sent, and is kept.", recipient)
            pause, is_done = _AFTER_FAILURE, False
        now = self.engine.clock.now()
        with self.locked() as connection:
            if alerts.quiet_until(connection, recipient) == leased_until:
                self._keep_quiet(connection, recipient, now + pause)
                if is_done:
                    alerts.remove_taken(connection, recipient)

    @contextmanager
    def locked(self) -> Iterator[Connection]:
        """A transaction that excludes the same notifier on other nodes."""
        with self.engine.database.write() as connection:
            self.engine.database.dialect.lock(connection, self.name)
            yield connection

    def _keep_quiet(self, connection: Connection, recipient: str, until: datetime) -> None:
        row = alerts.QuietRow(recipient, until)
        self.engine.database.dialect.write(connection, [(alerts.KEEP_QUIET, [row])])
