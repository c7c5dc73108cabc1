"""The cases that run on a version, and what a migration reads and clears for many at once."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import sqlalchemy as sa

from amends.models.cases.cases import case_search, case_terms, cases
from amends.models.cases.history import history
from amends.models.cases.limits import process_within
from amends.models.db.dialects import as_list, text_list
from amends.models.db.filters import Limit
from amends.models.db.schema import Record
from amends.models.work.steps import candidates, steps

_OPEN = ("active", "suspended", "compensating")
_IDS = sa.select(text_list("ids"))


def _running(key: str) -> sa.Subquery:
    """The process's own open cases, and those that wait in a call of it."""
    columns: tuple[Any, ...] = cases.c.id, cases.c.process_key.label("owner")
    is_open = cases.c.state.in_(_OPEN)
    own = sa.select(*columns, cases.c.version_id).where(cases.c.process_key == key, is_open)
    callers = (
        sa.select(*columns, steps.c.version_id)
        .join_from(steps, cases, cases.c.id == steps.c.case_id)
        .where(steps.c.process_key == key, cases.c.process_key != key, is_open)
        .distinct()
    )
    return sa.union_all(own, callers).subquery()


def counts(connection: sa.Connection, key: str) -> dict[int, int]:
    """By version id."""
    running = _running(key)
    query = sa.select(running.c.version_id, sa.func.count().label("cases"))
    rows = connection.execute(query.group_by(running.c.version_id))
    return {row.version_id: row.cases for row in rows}


def ids(connection: sa.Connection, key: str, version_id: int, owners: Limit) -> Sequence[str]:
    running = _running(key)
    query = sa.select(running.c.id).where(running.c.version_id == version_id)
    query = query.where(process_within(running.c.owner, owners))
    return connection.scalars(query.order_by(running.c.id)).all()


def open_steps(connection: sa.Connection, key: str, version_id: int) -> dict[str, int]:
    """How many there are at each element."""
    query = sa.select(steps.c.element, sa.func.count().label("steps")).where(
        steps.c.process_key == key, steps.c.version_id == version_id
    )
    return {row.element: row.steps for row in connection.execute(query.group_by(steps.c.element))}


def entries(
    connection: sa.Connection, case_ids: Iterable[str], kinds: Collection[str]
) -> Sequence[Record]:
    query = sa.select(history).where(history.c.case_id.in_(_IDS), history.c.kind.in_(kinds))
    in_order = query.order_by(history.c.case_id, history.c.number)
    return connection.execute(in_order, {"ids": as_list(case_ids)}).all()


def clear_candidates(connection: sa.Connection, case_ids: Collection[str]) -> None:
    _clear(connection, candidates, case_ids)


def clear_search(connection: sa.Connection, case_ids: Collection[str]) -> None:
    _clear(connection, case_search, case_ids)
    _clear(connection, case_terms, case_ids)


def _clear(connection: sa.Connection, table: sa.Table, case_ids: Collection[str]) -> None:
    if case_ids:
        delete = sa.delete(table).where(table.c.case_id.in_(_IDS))
        connection.execute(delete, {"ids": as_list(case_ids)})
