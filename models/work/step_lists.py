"""The open steps behind a number of the overview, the workload or the topics."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from msgspec import Struct

from amends.models.cases.case_lists import with_cases
from amends.models.cases.limits import Limit, case_within
from amends.models.db.dialects import as_list, text_list
from amends.models.db.paging import Page, Position, read_page
from amends.models.db.schema import Record
from amends.models.work.overview import IS_FREE_TASK, IS_GROUP_OF_STEP, conditions_at
from amends.models.work.steps import candidates, steps
from amends.models.work.task_queues import IS_TASK

_LONGEST_WAITING_FIRST = steps.c.since, steps.c.case_id, steps.c.step


class Selection(Struct, frozen=True, kw_only=True):
    now: datetime
    """Steps that opened later are left out, and deadlines are judged by it."""
    limit: Limit
    process: str | None = None
    element: str | None = None
    only: str | None = None
    """One of `conditions_at`."""
    assignee: str | None = None
    topic: str | None = None
    free: bool = False
    """Tasks that nobody has taken: those for `group`, or without one, those for no group."""
    group: str | None = None


def _selected(query: sa.Select[*tuple[Any, ...]], chosen: Selection) -> sa.Select[*tuple[Any, ...]]:
    query = query.where(steps.c.since <= chosen.now, case_within(steps.c.case_id, chosen.limit))
    for column, wanted in (
        (steps.c.process_key, chosen.process),
        (steps.c.element, chosen.element),
        (steps.c.topic, chosen.topic),
    ):
        if wanted is not None:
            query = query.where(column == wanted)
    if chosen.only is not None:
        query = query.where(conditions_at(chosen.now)[chosen.only])
    if chosen.assignee is not None:
        query = query.where(IS_TASK, steps.c.assignee == chosen.assignee)
    if chosen.free:
        group = sa.exists().where(IS_GROUP_OF_STEP)
        meant = ~group if chosen.group is None else group.where(candidates.c.name == chosen.group)
        query = query.where(IS_FREE_TASK, meant)
    return query


def page(connection: sa.Connection, chosen: Selection, number: Position) -> Page:
    query = _selected(with_cases(steps), chosen).order_by(*_LONGEST_WAITING_FIRST)
    return read_page(connection, query, number)


def size(connection: sa.Connection, chosen: Selection) -> int:
    return connection.scalar(_selected(sa.select(sa.func.count()), chosen)) or 0


def oldest(connection: sa.Connection, chosen: Selection, most: int) -> Sequence[Record]:
    query = _selected(with_cases(steps), chosen).order_by(*_LONGEST_WAITING_FIRST)
    return connection.execute(query.limit(most)).all()


def named(
    connection: sa.Connection, chosen: Selection, keys: Collection[tuple[str, int]]
) -> list[Record]:
    """Those of these steps that the selection holds."""
    query = _selected(with_cases(steps), chosen).order_by(*_LONGEST_WAITING_FIRST)
    query = query.where(steps.c.case_id.in_(sa.select(text_list("ids"))))
    found = connection.execute(query, {"ids": as_list(case_id for case_id, _ in keys)})
    return [row for row in found if (row.case_id, row.step) in keys]


def after(
    connection: sa.Connection, chosen: Selection, last: Record | None, most: int
) -> Sequence[Record]:
    """In the order of their cases, for reading all of them a piece at a time."""
    query, key = _selected(with_cases(steps), chosen), (steps.c.case_id, steps.c.step)
    if last is not None:
        query = query.where(sa.tuple_(*key) > (last.case_id, last.step))
    return connection.execute(query.order_by(*key).limit(most)).all()
