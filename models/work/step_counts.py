"""Counts of open tasks and jobs. Each starts from an index that holds those which it counts.

Unlike the lists, they join no case: a step's row says which process it belongs to.
"""

from typing import Any

import sqlalchemy as sa

from amends.models.db.filters import Condition, Criterion, Filter, Limit
from amends.models.db.planning import has_few, only_filters
from amends.models.work import offers
from amends.models.work.steps import JOB_SET_ASIDE, candidates, steps
from amends.models.work.task_queues import IS_TASK

_UNASSIGNED = Criterion("assignee", "is set", False)
_INDEXED = {("process_key", "is"), ("process_key", "in"), ("assignee", "is"), ("assignee", "in")}
# The second half is true of every job. It names the three indexes that hold them all.
_IS_JOB = (steps.c.kind == sa.literal_column("'job'")) & sa.or_(
    steps.c.available_at.is_not(None), steps.c.wake_at.is_not(None), sa.text(f"({JOB_SET_ASIDE})")
)
_STEPS = sa.select(steps.c.step)


def of_jobs(connection: sa.Connection, wanted: Filter) -> int:
    tests = wanted.conditions(connection, steps.c, {})
    return _count(connection, _STEPS.where(_IS_JOB, *_owned(wanted.limit), *tests))


def of_tasks(connection: sa.Connection, wanted: Filter) -> int:
    offered = [each for each in wanted.criteria if each.field in offers.FIELDS]
    plain = [each for each in wanted.criteria if each.field not in offers.FIELDS]
    owned = _owned(wanted.limit)
    tests = [IS_TASK, *owned, *(each.on(steps.c[each.field]) for each in plain)]
    indexed = [*owned, *(each.on(steps.c[each.field]) for each in plain if each[:2] in _INDEXED)]
    if not offered or (indexed and has_few(connection, _STEPS.where(IS_TASK, *indexed))):
        return _count(connection, _STEPS.where(*tests, *map(offers.is_offered, offered)))

    first, *others = offered
    queue = sa.select(candidates.c.case_id, candidates.c.step).where(offers.names(first))
    if _UNASSIGNED in plain:
        queue = queue.where(~candidates.c.is_taken)
    found = queue.distinct().subquery()
    query = sa.select(found).where(offers.is_not_barred(first, found))
    if owned or others or any(each != _UNASSIGNED for each in plain):
        passes = only_filters(sa.and_(*tests, *map(offers.is_offered, others)))
        is_it = steps.c.case_id == found.c.case_id, steps.c.step == found.c.step
        query = query.where(sa.exists().where(*is_it, passes))
    return _count(connection, query)


def _owned(limit: Limit) -> list[Condition]:
    """Each half has an index."""
    if limit is None:
        return []
    own = steps.c.process_key.in_(sorted(limit)) & steps.c.called_from.is_(None)
    return [own | steps.c.called_from.in_(sorted(limit))]


def _count(connection: sa.Connection, query: sa.Select[*tuple[Any, ...]]) -> int:
    return connection.execute(sa.select(sa.func.count()).select_from(query.subquery())).scalar_one()
