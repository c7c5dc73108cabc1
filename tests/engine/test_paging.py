"""Cursors read a query's order from a private attribute of SQLAlchemy."""

import sqlalchemy as sa

from amends.models.db.paging import Cursor, read_page


def test_a_cursor_follows_the_order_of_its_query(engine):
    rows = [(2, "a"), (2, "b"), (1, "a"), (None, "a"), (None, "b")]
    table = sa.union_all(
        *(
            sa.select(sa.cast(rank, sa.Integer).label("rank"), sa.literal(name).label("name"))
            for rank, name in reversed(rows)
        )
    ).subquery()
    query = sa.select(table).order_by(table.c.rank.desc().nulls_last()).order_by(table.c.name)
    found, after = [], ""
    with engine.database.read() as connection:
        for _ in rows:
            page = read_page(connection, query, Cursor(after, 1))
            found, after = [*found, *((row.rank, row.name) for row in page.rows)], page.next
    assert (found, after) == (rows, None)
