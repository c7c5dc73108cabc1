"""The engine as pages, APIs, the command line and tests use it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from datetime import datetime
from typing import Any, Protocol, Self, TypeVar

from sqlalchemy import Connection

from amends.engine.actors import NO_LIMITS, Limits
from amends.engine.clock import Clock, DatabaseClock
from amends.engine.commands import CarryOnMigration, Command, HoldOpenJobs, sweeps
from amends.engine.deployment import deploying
from amends.engine.deployment.catalog import Catalog
from amends.engine.deployment.files import File
from amends.engine.deployment.served_topics import ServedTopics
from amends.engine.errors import Rejected
from amends.engine.settings import Settings
from amends.engine.transactions import inspection
from amends.engine.transactions.cache import DEFAULT_BYTES, CaseCache
from amends.engine.transactions.reader import Reader, Sources
from amends.engine.wakeups import News, Wakeups
from amends.engine.writing.reply import Reply
from amends.engine.writing.writer import Writer
from amends.models.db.database import Database
from amends.models.db.standby import Standby
from amends.models.work import agenda

R = TypeVar("R")


class BrokerLink(Protocol):
    """One of this node's connections to a broker, as readiness and the metrics see it."""

    name: str
    is_ready: bool
    is_needed: bool
    """Whether the node is ready only with it."""
    connections: int
    """How often it has been opened."""


class Engine:
    """One node's engine, safe to share between threads. It needs an up-to-date schema.

    Timers and handlers run only beside a `Background`, or when `settle` is called.
    """

    def __init__(
        self,
        database: Database,
        *,
        settings: Settings | None = None,
        clock: Clock | None = None,
        default_properties: Mapping[str, str] | None = None,
        cache_bytes: int = DEFAULT_BYTES,
        standby: Standby | None = None,
    ) -> None:
        self.database, self.standby = database, standby
        self.settings = settings or Settings()
        self.clock = clock or DatabaseClock(database)
        self.catalog = Catalog(default_properties or {})
        self.wakeups = Wakeups()
        self.broker_links: tuple[BrokerLink, ...] = ()
        self.served_topics = ServedTopics(database)
        self.sources = Sources(database, self.catalog, self.settings)
        self.writer = Writer(self.sources, self.clock, self.wakeups, CaseCache(cache_bytes))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def close(self) -> None:
        self.writer.close()
        self.database.close()
        if self.standby is not None:
            self.standby.close()

    def deploy(
        self,
        files: Sequence[File],
        by: str | None = None,
        limits: Limits = NO_LIMITS,
        *,
        mark_executable: bool = False,
    ) -> deploying.Deployment:
        """Raises ModelRefused, with all findings, if any file has an error."""
        now = self.clock.now()
        deployed = deploying.deploy(
            self.database,
            self.catalog,
            self.settings,
            files,
            by,
            now,
            limits,
            mark_executable=mark_executable,
        )
        self.wake()
        return deployed

    def execute(self, command: Command[R]) -> R:
        """Returns once the command is committed. Raises Rejected if it is not."""
        reply: Reply[R] = Reply()
        self.writer.post(command, reply)
        return reply.wait()

    def execute_all(self, commands: Sequence[Command[R]]) -> list[R | Rejected]:
        """Each command stands alone: a rejected one gives its rejection in place of a result."""
        replies: list[Reply[R]] = [Reply() for _ in commands]
        self.writer.post_all(commands, replies)
        # The last first, so that this thread is woken once and not for each.
        return [reply.outcome() for reply in reversed(replies)][::-1]

    def submit(self, command: Command[R]) -> Future[R]:
        return self.writer.submit([command])[0]

    def variables(self, case_id: str, step: int | None = None) -> Mapping[str, Any]:
        """The case's variables, or all that one of its open steps sees."""
        with self.reading() as reader:
            return inspection.variables(reader, case_id, step)

    @contextmanager
    def reading(self) -> Iterator[Reader]:
        """One snapshot of the database: its `connection`, the time `now`, and `version(id)`."""
        now = self.clock.now()
        with self.database.read() as connection:
            yield self.reader(connection, now)

    def reader(self, connection: Connection, now: datetime) -> Reader:
        return Reader(self.sources, lambda: connection, now)

    def wake(self) -> None:
        """Have this node's background work look at once, as after moving a virtual clock."""
        self.wakeups.announce(News(any_topic=True, agenda=True))

    def sweep(self) -> tuple[int, datetime | None]:
        """Do one round of what is due. Gives how much that was, and when the next thing was due."""
        with self.reading() as reader:
            now, found = reader.now, agenda.read(reader.connection, reader.now)

        def is_due(*moments: datetime | None) -> bool:
            return any(moment is not None and moment <= now for moment in moments)

        needed = {
            sweeps.RunFollowUps: found.has_follow_ups,
            sweeps.RouteThrown: found.has_thrown,
            sweeps.DeliverSignals: found.has_signals,
            sweeps.DeliverKept: found.has_deliverable,
            sweeps.FireDue: is_due(found.next_timer, found.next_lease),
            sweeps.FireStartTimers: is_due(found.next_start),
            sweeps.ExpireMessages: is_due(found.next_expiry),
            CarryOnMigration: found.has_migration,
            HoldOpenJobs: found.has_jobs_to_hold,
        }
        futures = self.writer.submit([sweep() for sweep, is_needed in needed.items() if is_needed])
        return sum(future.result() for future in futures), found.next_due

    def settle(self) -> datetime | None:
        """Do all that is due by the clock. Gives the time at which the next thing is due."""
        done, next_due = self.sweep()
        while done:
            done, next_due = self.sweep()
        return next_due
