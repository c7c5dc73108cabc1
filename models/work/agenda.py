"""What background work there is, in one query."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from amends.models.cases.follow_ups import IS_READY, follow_ups
from amends.models.cases.holds import UNEXAMINED
from amends.models.cases.messages import DELIVERABLE, IS_THROWN, messages
from amends.models.cases.signals import signals
from amends.models.db.schema import Record
from amends.models.versions import migration_runs
from amends.models.versions.processes import starts
from amends.models.work.steps import steps, timers


@dataclass(frozen=True)
class Agenda:
    next_timer: datetime | None
    next_lease: datetime | None
    next_start: datetime | None
    next_expiry: datetime | None
    has_follow_ups: bool
    has_thrown: bool
    has_signals: bool
    has_deliverable: bool
    has_migration: bool
    has_jobs_to_hold: bool

    @property
    def next_due(self) -> datetime | None:
        moments = (self.next_timer, self.next_lease, self.next_start, self.next_expiry)
        return min(filter(None, moments), default=None)


def _earliest(column: sa.Column[datetime]) -> sa.ScalarSelect[datetime]:
    return sa.select(column).where(column.is_not(None)).order_by(column).limit(1).scalar_subquery()


_AGENDA = sa.select(
    _earliest(timers.c.due_at),
    _earliest(steps.c.wake_at),
    _earliest(starts.c.due_at),
    _earliest(messages.c.expires_at),
    sa.select(follow_ups.c.id).where(IS_READY).exists(),
    sa.select(messages.c.id).where(IS_THROWN).exists(),
    sa.select(signals.c.id).exists(),
    DELIVERABLE.exists(),
    migration_runs.RUNNING.exists(),
    UNEXAMINED.exists(),
)


def read(connection: sa.Connection, now: datetime) -> Agenda:
    row: Record = connection.execute(_AGENDA, {"now": now}).one()
    return Agenda(*row)
