"""The figures behind the metrics. Each query reads a bounded part of an index."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from amends.models.cases.cases import cases
from amends.models.cases.undo_records import undo_records
from amends.models.db.schema import Record
from amends.models.feed.followers import followers
from amends.models.feed.outbox import outbox
from amends.models.versions.processes import processes
from amends.models.work.incidents import incidents
from amends.models.work.steps import steps

MOST_COUNTED = 10_000
MOST_TOPICS = 500

_OFFERED = steps.c.available_at.is_not(None)
_IS_UNDOING = cases.c.state == "compensating"


def _count(table: sa.Table, *conditions: sa.ColumnElement[bool]) -> sa.ScalarSelect[int]:
    some = sa.select(sa.literal_column("1", sa.Integer)).select_from(table).where(*conditions)
    counted = some.correlate_except(table).limit(MOST_COUNTED).subquery()
    return sa.select(sa.func.count()).select_from(counted).scalar_subquery()


def _first_offered(column: sa.Column[Any], *conditions: Any) -> sa.ScalarSelect[Any]:
    query = sa.select(column).where(_OFFERED, *conditions)
    return query.order_by(steps.c.topic, steps.c.available_at).limit(1).scalar_subquery()


def jobs_by_topic(connection: sa.Connection, now: datetime) -> Sequence[Record]:
    """Since when the oldest is on offer, and how many are. It hops along the index."""
    found = sa.select(_first_offered(steps.c.topic).label("topic")).cte("offered", recursive=True)
    following = sa.select(_first_offered(steps.c.topic, steps.c.topic > found.c.topic))
    found = found.union_all(following.select_from(found).where(found.c.topic.is_not(None)))
    of_topic = steps.c.topic == found.c.topic
    query = sa.select(
        found.c.topic,
        _first_offered(steps.c.available_at, of_topic),
        _count(steps, of_topic, _OFFERED, steps.c.available_at <= now),
    )
    return connection.execute(query.where(found.c.topic.is_not(None)).limit(MOST_TOPICS)).all()


def by_process(connection: sa.Connection) -> Iterator[tuple[str, int, int, int]]:
    """Open incidents, cases that are being undone, and the steps that those have yet to undo."""
    key = processes.c.key
    query = sa.select(
        key,
        _count(incidents, incidents.c.process_key == key, incidents.c.resolved_at.is_(None)),
        _count(cases, cases.c.process_key == key, _IS_UNDOING),
    )
    for process_key, stopped, undoing in connection.execute(query).all():
        steps_left = undoing and _steps_left(connection, process_key)
        yield process_key, stopped, undoing, steps_left


def _steps_left(connection: sa.Connection, process_key: str) -> int:
    undoing = sa.select(cases.c.id).where(cases.c.process_key == process_key, _IS_UNDOING)
    left = _count(
        undo_records,
        undo_records.c.case_id.in_(undoing.limit(MOST_COUNTED)),
        undo_records.c.state.in_(["open", "undoing"]),
        undo_records.c.handler.is_not(None),
    )
    return connection.execute(sa.select(left)).scalar_one()


def last_progress(connection: sa.Connection) -> datetime | None:
    """When any case last added to its history."""
    query = sa.select(outbox.c.at).order_by(outbox.c.id.desc()).limit(1)
    moment: datetime | None = connection.scalar(query)
    return moment


def follower_positions(connection: sa.Connection, names: Sequence[str]) -> Sequence[Record]:
    return connection.execute(sa.select(followers).where(followers.c.name.in_(names))).all()
