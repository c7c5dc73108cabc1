"""Messages that have found no case."""

from collections.abc import Collection

import sqlalchemy as sa

from amends.models.cases.messages import IS_THROWN, messages
from amends.models.db.paging import Page, Position, read_page


def newest(
    connection: sa.Connection, number: Position, names: Collection[str] | None = None
) -> Page:
    query = sa.select(*(column for column in messages.c if column is not messages.c.variables))
    query = query.where(~IS_THROWN)
    if names is not None:
        query = query.where(messages.c.name.in_(names))
    return read_page(connection, query.order_by(messages.c.id.desc()), number)
