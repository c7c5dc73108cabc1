"""Keeps a plan from resting on statistics that are out of date."""

from typing import Any

import sqlalchemy as sa

_FEW_CASES = 5000
_ZERO, _ONE = (sa.literal_column(digit, sa.Integer) for digit in "01")


def only_filters(condition: sa.ColumnElement[bool]) -> sa.ColumnElement[bool]:
    """The same condition, for which the planner uses no index, and expects most rows to pass.

    After a burst of new rows, or for a new name, PostgreSQL expects one row where there are
    thousands. In a join it then reads them all again for each row of the other table, instead of
    looking one up by its key.
    """
    return sa.case((condition, _ONE), else_=_ZERO) != _ZERO


def is_found(table: sa.Table, *conditions: sa.ColumnElement[bool]) -> sa.ColumnElement[bool]:
    """As EXISTS, but by one look-up a row. For EXISTS, PostgreSQL may read the whole table."""
    found = sa.select(_ONE).select_from(table).where(*conditions).correlate_except(table)
    return found.limit(1).scalar_subquery().is_not(None)


def has_more_than(connection: sa.Connection, query: sa.Select[Any], rows: int) -> bool:
    """Unlike a count, it stops once it knows."""
    return connection.execute(query.offset(rows).limit(1)).first() is not None


def has_few(connection: sa.Connection, query: sa.Select[Any]) -> bool:
    return not has_more_than(connection, query, _FEW_CASES)


def among_few(
    connection: sa.Connection, case_id: sa.ColumnElement[str], found: sa.Select[Any]
) -> sa.ColumnElement[bool]:
    """If `found` has few cases, lists their ids, for the index that `only_filters` gives up."""
    if not has_few(connection, found):
        return sa.true()
    return case_id.in_(connection.scalars(found).all())
