"""Copies every row of a SQLite file into another database that is empty."""

import msgspec
import sqlalchemy as sa

from amends.models.cases.whole_database import row_counts
from amends.models.db.bulk import Bulk
from amends.models.db.dialects import Dialect
from amends.models.db.schema import all_tables

_BYTES_AT_ONCE = 16 * 1024 * 1024
_ROWS_AT_ONCE = 5000


def copy_all(
    source: sa.Connection, target: sa.Connection, dialect: Dialect, counts: dict[str, int]
) -> None:
    """`counts` are the source's rows by table, which the target must have afterwards."""
    if any(row_counts(target).values()):
        raise ValueError("The target already holds data of Amends. Give an empty database.")
    last_ids = Dialect().last_ids(source)
    for table in all_tables().sorted_tables:
        insert = Bulk(table, "insert")
        shape = msgspec.defstruct("Row", [str(column.name) for column in table.c])
        rows, size = [], 0
        for row in source.execute(sa.select(table)):
            rows.append(shape(*row))
            size += sum(len(value) for value in row if isinstance(value, bytes | str))
            if len(rows) >= _ROWS_AT_ONCE or size >= _BYTES_AT_ONCE:
                dialect.write(target, [(insert, rows)])
                rows, size = [], 0
        dialect.write(target, [(insert, rows)])
        dialect.adopt_rows(target, table, last_ids.get(table.name, 0))
    if counts != row_counts(target):
        raise ValueError("The target does not have all rows, so nothing was moved.")
