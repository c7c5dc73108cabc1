"""The threads that each node or worker has given up on, as their handlers do not return."""

from collections.abc import Mapping
from datetime import datetime, timedelta

import sqlalchemy as sa
from msgspec import Struct

from amends.client.shares import REPORT_SECONDS
from amends.models.db.bulk import Bulk
from amends.models.db.dialects import Dialect
from amends.models.db.schema import Moment, Name, metadata

abandoned_threads = sa.Table(
    "abandoned_threads",
    metadata,
    sa.Column("worker", Name, primary_key=True),
    sa.Column("topic", Name, primary_key=True),
    sa.Column("threads", sa.Integer, nullable=False),
    sa.Column("at", Moment, nullable=False),
)

_STANDS_FOR = timedelta(seconds=3 * REPORT_SECONDS)
"""A worker that has not said so again by then is gone, and its threads with it."""


class _Row(Struct):
    worker: str
    topic: str
    threads: int
    at: datetime


_ADD = Bulk(abandoned_threads, "upsert")


def save(
    connection: sa.Connection,
    dialect: Dialect,
    worker: str,
    threads: Mapping[str, int],
    now: datetime,
) -> None:
    c = abandoned_threads.c
    dialect.lock(connection, "abandoned_threads")
    is_outdated = (c.worker == worker) | (c.at < now - _STANDS_FOR)
    connection.execute(sa.delete(abandoned_threads).where(is_outdated))
    dialect.write(connection, [(_ADD, [_Row(worker, *each, now) for each in threads.items()])])


def by_topic(connection: sa.Connection, now: datetime) -> dict[str, int]:
    c = abandoned_threads.c
    query = sa.select(c.topic, sa.func.sum(c.threads)).where(c.at >= now - _STANDS_FOR)
    return {topic: int(count) for topic, count in connection.execute(query.group_by(c.topic))}
