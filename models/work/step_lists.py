"""The open steps behind a number of the overview, the workload or the topics."""

from collections.abc import Collection, Sequence
from typing import Any

import sqlalchemy as sa

from amends.models.cases.case_lists import with_cases
from amends.models.cases.limits import case_within
from amends.models.db.dialects import as_list, text_list
from amends.models.db.filters import Filter, Related
from amends.models.db.paging import Page, Position, read_page
from amends.models.db.schema import Record
from amends.models.work.overview import IS_FREE_TASK, IS_GROUP_OF_STEP, conditions_at
from amends.models.work.steps import candidates, steps
from amends.models.work.task_queues import IS_TASK

_LONGEST_WAITING_FIRST = steps.c.since, steps.c.case_id, steps.c.step


def _selected(
    connection: sa.Connection, query: sa.Select[*tuple[Any, ...]], chosen: Filter
) -> sa.Select[*tuple[Any, ...]]:
    related: Related = {
        "condition": lambda _, each: conditions_at(each.value[1])[each.value[0]],
        "assignee": lambda _, each: IS_TASK & each.on(steps.c.assignee),
        "free_for": lambda _, each: _is_free_for(each.value),
    }
    within = case_within(steps.c.case_id, chosen.limit)
    return query.where(within, *chosen.conditions(connection, steps.c, related))


def page(connection: sa.Connection, chosen: Filter, number: Position) -> Page:
    query = _selected(connection, with_cases(steps), chosen).order_by(*_LONGEST_WAITING_FIRST)
    return read_page(connection, query, number)


def size(connection: sa.Connection, chosen: Filter) -> int:
    return connection.scalar(_selected(connection, sa.select(sa.func.count()), chosen)) or 0


def oldest(connection: sa.Connection, chosen: Filter, most: int) -> Sequence[Record]:
    query = _selected(connection, with_cases(steps), chosen).order_by(*_LONGEST_WAITING_FIRST)
    return connection.execute(query.limit(most)).all()


def named(
    connection: sa.Connection, chosen: Filter, keys: Collection[tuple[str, int]]
) -> list[Record]:
    """Those of these steps that the selection holds."""
    query = _selected(connection, with_cases(steps), chosen).order_by(*_LONGEST_WAITING_FIRST)
    query = query.where(steps.c.case_id.in_(sa.select(text_list("ids"))))
    found = connection.execute(query, {"ids": as_list(case_id for case_id, _ in keys)})
    return [row for row in found if (row.case_id, row.step) in keys]


def after(
    connection: sa.Connection, chosen: Filter, last: Record | None, most: int
) -> Sequence[Record]:
    """In the order of their cases, for reading all of them a piece at a time."""
    query, key = _selected(connection, with_cases(steps), chosen), (steps.c.case_id, steps.c.step)
    if last is not None:
        query = query.where(sa.tuple_(*key) > (last.case_id, last.step))
    return connection.execute(query.order_by(*key).limit(most)).all()


def _is_free_for(group: str | None) -> sa.ColumnElement[bool]:
    """Tasks that nobody has taken: those for this group, or those for no group."""
    named = sa.exists().where(IS_GROUP_OF_STEP)
    return IS_FREE_TASK & (~named if group is None else named.where(candidates.c.name == group))
