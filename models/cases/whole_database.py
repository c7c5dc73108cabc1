"""Everything in a small database at once, as the test kit compares it with what it expects."""

from collections import Counter
from collections.abc import Sequence

import sqlalchemy as sa

from amends.models.cases.cases import cases
from amends.models.cases.history import history
from amends.models.db.schema import Record, all_tables
from amends.models.work.steps import steps

_STEPS = sa.select(steps)
_STATES = sa.select(cases.c.id, cases.c.state, cases.c.ended_at, cases.c.revision).order_by(
    cases.c.id
)


def open_steps(connection: sa.Connection) -> Sequence[Record]:
    return connection.execute(_STEPS).all()


def case_states(connection: sa.Connection) -> Sequence[Record]:
    return connection.execute(_STATES).all()


def entry_counts(connection: sa.Connection, kind: str) -> Sequence[Record]:
    """How often each element of each version has an entry of this kind."""
    where = history.c.version_id, history.c.element
    query = sa.select(*where, sa.func.count().label("times")).where(history.c.kind == kind)
    return connection.execute(query.group_by(*where)).all()


def row_counts(connection: sa.Connection) -> dict[str, int]:
    return {
        name: connection.execute(sa.select(sa.func.count()).select_from(table)).scalar_one()
        for name, table in all_tables().tables.items()
    }


def all_rows(connection: sa.Connection) -> dict[str, Counter[Record]]:
    return {
        name: Counter(connection.execute(sa.select(table)))
        for name, table in all_tables().tables.items()
    }


def reached_elements(connection: sa.Connection) -> Sequence[Record]:
    """Each element of each version at which something has happened, or is open."""
    places = (sa.select(table.c.version_id, table.c.element) for table in (history, steps))
    return connection.execute(sa.union(*places)).all()
