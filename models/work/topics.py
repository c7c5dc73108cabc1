"""Topics that a lead has paused. Their jobs wait, and use up no attempts."""

from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa
from msgspec import Struct

from amends.models.db.bulk import Bulk
from amends.models.db.dialects import Dialect
from amends.models.db.schema import Moment, Name, Record, metadata

paused_topics = sa.Table(
    "paused_topics",
    metadata,
    sa.Column("topic", Name, primary_key=True),
    sa.Column("paused_at", Moment, nullable=False),
    sa.Column("paused_by", sa.Text),
    sa.Column("reason", sa.Text, nullable=False),
)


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
