"""Removing old rows that belong to no one case."""

from collections.abc import Collection, Sequence
from datetime import datetime

import sqlalchemy as sa

from amends.models.cases.cases import requests
from amends.models.cases.messages import IS_THROWN, messages
from amends.models.cases.replays import replays
from amends.models.db.schema import Record
from amends.models.feed.followers import followers
from amends.models.feed.outbox import holding, outbox


def _trim(
    connection: sa.Connection, table: sa.Table, is_old: sa.ColumnElement[bool], limit: int
) -> int:
    old = sa.select(table.c.id).where(is_old).limit(limit).with_for_update(skip_locked=True)
    return connection.execute(sa.delete(table).where(table.c.id.in_(old))).rowcount


def trim_requests(connection: sa.Connection, before: datetime, limit: int) -> int:
    return _trim(connection, requests, requests.c.at < before, limit)


def trim_messages(connection: sa.Connection, before: datetime, limit: int) -> int:
    """Never one that still waits for a case."""
    is_old = sa.and_(messages.c.expires_at.is_(None), messages.c.sent_at < before, ~IS_THROWN)
    return _trim(connection, messages, is_old, limit)


def has_replays_before(connection: sa.Connection, moment: datetime) -> bool:
    return bool(connection.scalar(sa.select(sa.exists().where(replays.c.at < moment))))


def slowest(connection: sa.Connection, names: Collection[str]) -> int:
    """The position up to which all of these followers have read."""
    query = sa.select(sa.func.min(followers.c.position)).where(followers.c.name.in_(names))
    return connection.scalar(query) or 0


def spans_after(connection: sa.Connection, position: int, limit: int) -> list[str]:
    """Of the commits with an entry after this position, placed or not."""
    row, c = holding(connection, position + 1), outbox.c
    later = sa.and_(c.position >= (row.position if row else 0), c.position + c.size - 1 > position)
    both = sa.union_all(*(sa.select(c.spans).where(each) for each in (later, c.position.is_(None))))
    return list(connection.scalars(both.limit(limit)))


def oldest_commits(connection: sa.Connection, limit: int) -> Sequence[Record]:
    c = outbox.c
    query = sa.select(c.position, c.size, c.at).where(c.position.is_not(None))
    return connection.execute(query.order_by(c.position).limit(limit)).all()


def trim_feed(connection: sa.Connection, first_kept: int) -> list[str]:
    """Gives the followers that stood in what is gone. They are forgotten, and start anew."""
    connection.execute(sa.delete(outbox).where(outbox.c.position < first_kept))
    behind = sa.delete(followers).where(followers.c.position < first_kept - 1)
    return list(connection.scalars(behind.returning(followers.c.name)))
