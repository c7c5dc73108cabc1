"""Keeps a plan from resting on statistics that are out of date."""

import sqlalchemy as sa

_ZERO, _ONE = (sa.literal_column(digit, sa.Integer) for digit in "01")


def only_filters(condition: sa.ColumnElement[bool]) -> sa.ColumnElement[bool]:
    """The same condition, for which the planner uses no index, and expects most rows to pass.

    After a burst of new rows, or for a new name, PostgreSQL expects one row where there are
    thousands. In a join it then reads them all again for each row of the other table, instead of
    looking one up by its key.
    """
    return sa.case((condition, _ONE), else_=_ZERO) != _ZERO
