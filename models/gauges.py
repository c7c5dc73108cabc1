"""The figures behind the metrics. Each query reads a bounded part of an index."""

from collections.abc import Iterator, Sequence
from datetime import datetime

import sqlalchemy as sa

from amends.models.cases import cases
from amends.models.followers import followers
from amends.models.incidents import incidents
from amends.models.outbox import outbox
from amends.models.processes import processes
from amends.models.schema import Record
from amends.models.steps import steps
from amends.models.undo_records import undo_records

MOST_COUNTED = 10_000
MOST_TOPICS = 500

_OFFERED = steps.c.available_at.is_not(None)
_NEXT_TOPIC = (
    sa.select(steps.c.topic, steps.c.available_at)
    .where(_OFFERED, steps.c.topic > sa.bindparam("after"))
    .order_by(steps.c.topic, steps.c.available_at)
    .limit(1)
)


def _count(connection: sa.Connection, table: sa.Table, *conditions: sa.ColumnElement[bool]) -> int:
    some = sa.select(sa.literal_column("1", sa.Integer)).select_from(table).where(*conditions)
    query = sa.select(sa.func.count()).select_from(some.limit(MOST_COUNTED).subquery())
    return connection.execute(query).scalar_one()


def jobs_by_topic(connection: sa.Connection, now: datetime) -> Iterator[tuple[str, datetime, int]]:
    """Since when the oldest is on offer, and how many are. It hops along the index."""
    topic = ""
    for _ in range(MOST_TOPICS):
        if (row := connection.execute(_NEXT_TOPIC, {"after": topic}).first()) is None:
            return
        topic = row.topic
        offered = steps.c.topic == topic, _OFFERED, steps.c.available_at <= now
        yield topic, row.available_at, _count(connection, steps, *offered)


def by_process(connection: sa.Connection) -> Iterator[tuple[str, int, int, int]]:
    """Open incidents, cases that are being undone, and the steps that those have yet to undo."""
    for key in connection.scalars(sa.select(processes.c.key)).all():
        is_open = incidents.c.process_key == key, incidents.c.resolved_at.is_(None)
        undoing = cases.c.process_key == key, cases.c.state == "compensating"
        left = (
            undo_records.c.case_id.in_(sa.select(cases.c.id).where(*undoing).limit(MOST_COUNTED)),
            undo_records.c.state.in_(["open", "undoing"]),
            undo_records.c.handler.is_not(None),
        )
        undone = _count(connection, cases, *undoing)
        steps_left = undone and _count(connection, undo_records, *left)
        yield key, _count(connection, incidents, *is_open), undone, steps_left


def last_progress(connection: sa.Connection) -> datetime | None:
    """When any case last added to its history."""
    query = sa.select(outbox.c.at).order_by(outbox.c.id.desc()).limit(1)
    moment: datetime | None = connection.scalar(query)
    return moment


def follower_positions(connection: sa.Connection, names: Sequence[str]) -> Sequence[Record]:
    return connection.execute(sa.select(followers).where(followers.c.name.in_(names))).all()
