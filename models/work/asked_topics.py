"""When a worker last asked for the jobs of each topic, to the hour."""

from collections.abc import Iterable
from datetime import datetime

import sqlalchemy as sa
from msgspec import Struct

from amends.models.db.bulk import Bulk
from amends.models.db.dialects import Dialect
from amends.models.db.schema import Moment, Name, metadata

asked_topics = sa.Table(
    "asked_topics",
    metadata,
    sa.Column("topic", Name, primary_key=True),
    sa.Column("asked_at", Moment, nullable=False),
)


class _AskedRow(Struct):
    topic: str
    asked_at: datetime


_SAVE = Bulk(asked_topics, "upsert")


def save(connection: sa.Connection, dialect: Dialect, topics: Iterable[str], now: datetime) -> None:
    dialect.write(connection, [(_SAVE, [_AskedRow(topic, now) for topic in sorted(topics)])])


def forget_before(connection: sa.Connection, moment: datetime) -> None:
    connection.execute(sa.delete(asked_topics).where(asked_topics.c.asked_at < moment))


def since(connection: sa.Connection, moment: datetime) -> set[str]:
    query = sa.select(asked_topics.c.topic).where(asked_topics.c.asked_at >= moment)
    return set(connection.scalars(query))
