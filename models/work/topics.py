"""What leads have done to topics: paused them, or declared them safe to repeat."""

from collections.abc import Collection, Sequence
from datetime import datetime

import sqlalchemy as sa
from msgspec import Struct

from amends.models.db.bulk import Bulk
from amends.models.db.dialects import Dialect
from amends.models.db.paging import Page, Position, read_page
from amends.models.db.schema import Moment, Name, Record, metadata

paused_topics = sa.Table(
    "paused_topics",
    metadata,
    sa.Column("topic", Name, primary_key=True),
    sa.Column("paused_at", Moment, nullable=False),
    sa.Column("paused_by", sa.Text),
    sa.Column("reason", sa.Text, nullable=False),
)


topic_changes = sa.Table(
    "topic_changes",
    metadata,
    sa.Column("topic", Name, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("change", sa.Text, nullable=False),
    sa.Column("at", Moment, nullable=False),
    sa.Column("actor", sa.Text),
    sa.Column("reason", sa.Text),
)

DECLARED_SAFE, WITHDRAWN = "declared_safe", "safe_withdrawn"
"""The other changes are `paused` and `resumed`."""


class _PauseRow(Struct):
    topic: str
    paused_at: datetime
    paused_by: str | None
    reason: str


_PAUSE = Bulk(paused_topics, "insert_missing")
_ALL = sa.select(paused_topics).order_by(paused_topics.c.topic)


def paused(connection: sa.Connection) -> Sequence[Record]:
    return connection.execute(_ALL).all()


def pause(
    connection: sa.Connection,
    dialect: Dialect,
    topic: str,
    now: datetime,
    by: str | None,
    reason: str,
) -> None:
    dialect.write(connection, [(_PAUSE, [_PauseRow(topic, now, by, reason)])])


def resume(connection: sa.Connection, topic: str) -> None:
    connection.execute(sa.delete(paused_topics).where(paused_topics.c.topic == topic))


def note(
    connection: sa.Connection,
    topic: str,
    change: str,
    at: datetime,
    actor: str | None,
    reason: str | None,
) -> None:
    earlier = sa.select(sa.func.count()).where(topic_changes.c.topic == topic)
    row = topic, (connection.scalar(earlier) or 0) + 1, change, at, actor, reason
    connection.execute(sa.insert(topic_changes).values(row))


def declared_safe(connection: sa.Connection, topic: str | None = None) -> dict[str, Record]:
    """The declarations that stand, by topic. The latest of the two changes decides."""
    c = topic_changes.c
    query = sa.select(topic_changes).where(c.change.in_([DECLARED_SAFE, WITHDRAWN]))
    query = query if topic is None else query.where(c.topic == topic)
    latest = {row.topic: row for row in connection.execute(query.order_by(c.number))}
    return {name: row for name, row in latest.items() if row.change == DECLARED_SAFE}


def changes(connection: sa.Connection, only: Collection[str] | None, number: Position) -> Page:
    """Newest first."""
    c = topic_changes.c
    query = sa.select(topic_changes).where(sa.true() if only is None else c.topic.in_(sorted(only)))
    return read_page(connection, query.order_by(c.at.desc(), c.topic, c.number.desc()), number)
