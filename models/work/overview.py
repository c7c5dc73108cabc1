"""How much stands where."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from amends.models.cases.cases import cases
from amends.models.cases.limits import case_within
from amends.models.db.dialects import as_list, epoch, text_list
from amends.models.db.filters import Limit
from amends.models.db.planning import only_filters
from amends.models.db.schema import Record
from amends.models.work.steps import candidates, steps
from amends.models.work.task_queues import IS_TASK

IS_FREE_TASK = only_filters(IS_TASK & steps.c.assignee.is_(None))
IS_GROUP_OF_STEP = sa.and_(
    candidates.c.case_id == steps.c.case_id,
    candidates.c.step == steps.c.step,
    only_filters(candidates.c.kind == "group"),
)


def conditions_at(now: datetime) -> dict[str, sa.ColumnElement[bool]]:
    """A count and the list that it opens use the same condition."""
    return {
        "at_risk": sa.and_(steps.c.warn_at <= now, steps.c.due_at > now),
        "overdue": steps.c.due_at <= now,
        "failed": steps.c.incident.is_not(None),
    }


def _counted(now: datetime, limit: Limit) -> sa.Select[*tuple[Any, ...]]:
    # Expecting few rows within a limit, PostgreSQL would sort them all to group them.
    is_within = sa.true() if limit is None else only_filters(case_within(steps.c.case_id, limit))
    return sa.select(
        sa.func.count().label("waiting"),
        sa.func.min(steps.c.since).label("since"),
        *(sa.func.count().filter(holds).label(name) for name, holds in conditions_at(now).items()),
    ).where(is_within)


def step_counts(connection: sa.Connection, now: datetime, limit: Limit = None) -> Sequence[Record]:
    """For each element, across versions; with the seconds that those at risk were given."""
    place, at_risk = (steps.c.process_key, steps.c.element), conditions_at(now)["at_risk"]
    start = epoch(steps.c.deadline_start)
    until_warning, until_due = epoch(steps.c.warn_at) - start, epoch(steps.c.due_at) - start
    query = _counted(now, limit).add_columns(
        *place,
        sa.func.max(steps.c.version_id).label("version_id"),
        sa.func.min(until_warning).filter(at_risk).label("least_used"),
        sa.func.min(until_due).filter(at_risk).label("least_allowed"),
        sa.func.max(until_due).filter(at_risk).label("most_allowed"),
    )
    return connection.execute(query.group_by(*place).order_by(sa.desc("waiting"), *place)).all()


def tasks_by_assignee(connection: sa.Connection, now: datetime, limit: Limit) -> Sequence[Record]:
    query = _counted(now, limit).add_columns(steps.c.assignee.label("name"))
    query = query.where(IS_TASK, steps.c.assignee.is_not(None)).group_by(steps.c.assignee)
    return connection.execute(query.order_by(sa.desc("waiting"), steps.c.assignee)).all()


def free_tasks_by_group(connection: sa.Connection, now: datetime, limit: Limit) -> Sequence[Record]:
    """Those that nobody has taken. A task counts for each of its groups, or else under None."""
    query = _counted(now, limit).add_columns(candidates.c.name)
    is_offered = IS_GROUP_OF_STEP & only_filters(~candidates.c.is_taken)
    query = query.select_from(steps.outerjoin(candidates, is_offered))
    query = query.where(IS_FREE_TASK).group_by(candidates.c.name)
    return connection.execute(query.order_by(sa.desc("waiting"), candidates.c.name)).all()


def case_counts(
    connection: sa.Connection, process_keys: Collection[str], states: Collection[str]
) -> dict[str, int]:
    """Of the processes that have any. A count for each is quicker than grouping the cases."""
    key = text_list("keys")
    count = sa.select(sa.func.count()).where(cases.c.process_key == key, cases.c.state.in_(states))
    query = sa.select(key, count.scalar_subquery())
    return {key: n for key, n in connection.execute(query, {"keys": as_list(process_keys)}) if n}


def job_counts(connection: sa.Connection, limit: Limit = None) -> Sequence[Record]:
    query = sa.select(
        steps.c.topic,
        sa.func.count(steps.c.available_at).label("waiting"),
        sa.func.count(steps.c.worker).label("running"),
        sa.func.count(steps.c.incident).label("failed"),
        sa.func.min(steps.c.available_at).label("available_since"),
    ).where(steps.c.topic.is_not(None), case_within(steps.c.case_id, limit))
    return connection.execute(query.group_by(steps.c.topic)).all()


def topics_at_work(connection: sa.Connection) -> set[str]:
    """Those of which a worker holds a job, in any process."""
    held = steps.c.wake_at.is_not(None), steps.c.worker.is_not(None)
    return set(connection.scalars(sa.select(steps.c.topic).where(*held).distinct()))
