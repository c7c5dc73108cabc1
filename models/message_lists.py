"""Messages that have found no case."""

import sqlalchemy as sa

from amends.models.messages import messages
from amends.models.paging import Page, read_page


def newest(connection: sa.Connection, number: int) -> Page:
    query = sa.select(*(column for column in messages.c if column is not messages.c.variables))
    return read_page(connection, query.order_by(messages.c.id.desc()), number)
