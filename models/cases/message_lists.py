"""Messages that have found no case, and what was refused after an application had committed it."""

from collections.abc import Collection
from datetime import datetime

import sqlalchemy as sa

from amends.models.cases.messages import IS_THROWN, messages
from amends.models.db.filters import Limit
from amends.models.db.paging import Page, Position, read_page

_LISTED = [column for column in messages.c if column.name not in ("variables", "command")]


def newest(
    connection: sa.Connection, number: Position, names: Collection[str] | None, limit: Limit
) -> Page:
    query = sa.select(*_LISTED).where(~IS_THROWN, _theirs(names, limit))
    return read_page(connection, query.order_by(messages.c.id.desc()), number)


def refused_promises(
    connection: sa.Connection, since: datetime, names: Collection[str] | None, limit: Limit
) -> int:
    is_recent = messages.c.kind.is_not(None), messages.c.sent_at > since
    query = sa.select(sa.func.count()).where(*is_recent, _theirs(names, limit))
    return connection.execute(query).scalar_one()


def _theirs(names: Collection[str] | None, limit: Limit) -> sa.ColumnElement[bool]:
    """A start or a completion is listed under the key of its process."""
    if names is None or limit is None:
        return sa.true()
    name = messages.c.name
    return sa.case((messages.c.kind.in_(["start", "task"]), name.in_(limit)), else_=name.in_(names))
