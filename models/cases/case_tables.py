"""Every table that has rows of a case. They are found in the metadata, so none is forgotten."""

from collections.abc import Iterable, Sequence

import sqlalchemy as sa

from amends.models.cases.cases import cases
from amends.models.db.dialects import as_list, text_list
from amends.models.db.schema import Record, all_tables

_IDS = sa.select(text_list("ids"))


def owned() -> list[sa.Table]:
    """Those whose rows go with their case. One that is not to says `outlives_case` in its info."""
    return [
        table
        for table in all_tables().sorted_tables
        if "case_id" in table.c and not table.info.get("outlives_case")
    ]


def rows_of(connection: sa.Connection, table: sa.Table, ids: Iterable[str]) -> Sequence[Record]:
    query = sa.select(table).where(table.c.case_id.in_(_IDS))
    return connection.execute(query, {"ids": as_list(ids)}).all()


def keys_of(connection: sa.Connection, table: sa.Table, ids: Iterable[str]) -> Sequence[Record]:
    """Only their keys, numbers and kinds, where the rows are large."""
    columns = (each for each in table.c if each.primary_key or each.name in ("number", "kind"))
    query = sa.select(*columns).where(table.c.case_id.in_(_IDS))
    return connection.execute(query, {"ids": as_list(ids)}).all()


def delete_rows(connection: sa.Connection, tables: Iterable[sa.Table], ids: Iterable[str]) -> None:
    named = {"ids": as_list(ids)}
    for table in tables:
        connection.execute(sa.delete(table).where(table.c.case_id.in_(_IDS)), named)


def orphans(connection: sa.Connection, table: sa.Table, limit: int) -> list[str]:
    """The ids of cases that have rows here, and do not exist."""
    query = sa.select(table.c.case_id).where(
        table.c.case_id.is_not(None), ~sa.exists().where(cases.c.id == table.c.case_id)
    )
    return list(connection.scalars(query.distinct().limit(limit)))


def cases_after(connection: sa.Connection, after: str, limit: int) -> Sequence[Record]:
    query = sa.select(cases).where(cases.c.id > after).order_by(cases.c.id).limit(limit)
    return connection.execute(query).all()
