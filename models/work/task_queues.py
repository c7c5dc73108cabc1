"""Each group's, lane's and person's tasks, which an index keeps in order of urgency.

A list merges the heads of a few of these queues, and so reads no tasks of other people.
"""

from collections.abc import Collection
from functools import lru_cache
from typing import Any, NamedTuple

import sqlalchemy as sa

from amends.models.db.dialects import as_list, text_list
from amends.models.work.steps import candidates, steps

# A literal, so that a prepared statement can use the partial indexes too.
IS_TASK = steps.c.kind == sa.literal_column("'task'")
_QUEUED = candidates.alias("queued")
_OF_STEP = (_QUEUED.c.case_id == steps.c.case_id) & (_QUEUED.c.step == steps.c.step)


class Queue(NamedTuple):
    kind: str
    name: str
    is_taken: bool


def by_urgency(query: sa.Select[*tuple[Any, ...]], table: sa.FromClause = steps) -> sa.Select[Any]:
    order = table.c.due_at.nulls_last(), table.c.priority.desc(), table.c.since
    return query.order_by(*order, table.c.case_id, table.c.step)


@lru_cache(maxsize=512)
def tasks_in(queue: Queue) -> sa.Select[Any]:
    query = sa.select(steps).join_from(_QUEUED, steps, _OF_STEP)
    is_in_it = (_QUEUED.c[field] == value for field, value in queue._asdict().items())
    return by_urgency(query.where(*is_in_it), _QUEUED)


@lru_cache(maxsize=512)
def tasks_of(assignee: str) -> sa.Select[Any]:
    return by_urgency(sa.select(steps).where(IS_TASK, steps.c.assignee == assignee))


def _first_name(kind: str, *conditions: sa.ColumnElement[bool]) -> sa.ScalarSelect[Any]:
    names = sa.select(candidates.c.name).where(candidates.c.kind == kind, *conditions)
    return names.order_by(candidates.c.name).limit(1).scalar_subquery()


def _lanes() -> sa.Select[Any]:
    """It leaps from one name to the next, where DISTINCT would read every task."""
    found = sa.select(_first_name("lane").label("name")).cte("lanes", recursive=True)
    following = sa.select(_first_name("lane", candidates.c.name > found.c.name))
    found = found.union_all(following.select_from(found).where(found.c.name.is_not(None)))
    return sa.select(found.c.name).where(found.c.name.is_not(None))


_LANES = _lanes()
_GROUP = text_list("groups")
_GROUPS = sa.select(_GROUP).where(_first_name("group", candidates.c.name >= _GROUP) == _GROUP)


def lanes_with_tasks(connection: sa.Connection) -> set[str]:
    return set(connection.scalars(_LANES))


def groups_with_tasks(connection: sa.Connection, groups: Collection[str]) -> set[str]:
    return set(connection.scalars(_GROUPS, {"groups": as_list(groups)}))
