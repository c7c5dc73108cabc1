"""The rows of a small throw-away database, kept in memory to go back to."""

from collections import Counter
from functools import cache
from typing import Any, TypeAlias

import sqlalchemy as sa

from amends.models.cases.holds import installation
from amends.models.db.commit_marks import commit_marks
from amends.models.db.database import Database
from amends.models.db.schema import Record, all_tables

Snapshot: TypeAlias = dict[sa.Table, Counter[Record]]


def take(database: Database) -> Snapshot:
    with database.read() as connection:
        return _rows(connection)


def put_back(database: Database, snapshot: Snapshot) -> None:
    """Only the rows that differ are written."""
    with database.write() as connection:
        now = _rows(connection)
        for table in reversed(_tables()):
            if extra := now.get(table, Counter()) - snapshot.get(table, Counter()):
                keys = [{key.name: row._mapping[key] for key in table.primary_key} for row in extra]
                connection.execute(_delete_by_key(table), keys)
        for table in _tables():
            if missing := snapshot.get(table, Counter()) - now.get(table, Counter()):
                connection.execute(sa.insert(table), [row._asdict() for row in missing])


def _rows(connection: sa.Connection) -> Snapshot:
    """Most tables are empty, and one query says which."""
    filled = zip(_tables(), connection.execute(_has_rows()).one(), strict=True)
    return {table: Counter(connection.execute(_all_of(table))) for table, has in filled if has}


@cache
def _tables() -> list[sa.Table]:
    """Without those by which the engine would notice a restore, and put the cases on hold."""
    return [each for each in all_tables().sorted_tables if each not in (commit_marks, installation)]


@cache
def _has_rows() -> sa.Select[*tuple[Any, ...]]:
    return sa.select(*(sa.exists().select_from(table) for table in _tables()))


@cache
def _all_of(table: sa.Table) -> sa.Select[Any]:
    return sa.select(table)


@cache
def _delete_by_key(table: sa.Table) -> sa.Delete:
    return sa.delete(table).where(*(key == sa.bindparam(key.name) for key in table.primary_key))
