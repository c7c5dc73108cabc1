"""How much stands where."""

from collections.abc import Collection, Sequence
from datetime import datetime

import sqlalchemy as sa

from amends.models.cases import cases
from amends.models.schema import Record
from amends.models.steps import steps


def conditions_at(now: datetime) -> dict[str, sa.ColumnElement[bool]]:
    """A count and the list that it opens use the same condition."""
    return {
        "at_risk": sa.and_(steps.c.warn_at <= now, steps.c.due_at > now),
        "overdue": steps.c.due_at <= now,
        "failed": steps.c.incident.is_not(None),
    }


def step_counts(connection: sa.Connection, now: datetime) -> Sequence[Record]:
    """For each element, across versions; with the times of its first and last deadline."""
    place = steps.c.process_key, steps.c.element
    times = steps.c.deadline_start, steps.c.warn_at, steps.c.due_at
    query = sa.select(
        *place,
        sa.func.max(steps.c.version_id).label("version_id"),
        sa.func.count().label("waiting"),
        sa.func.min(steps.c.since).label("since"),
        *(sa.func.count().filter(holds).label(name) for name, holds in conditions_at(now).items()),
        *(sa.func.min(column).label(f"first_{column.name}") for column in times),
        *(sa.func.max(column).label(f"last_{column.name}") for column in times),
    )
    return connection.execute(query.group_by(*place).order_by(sa.desc("waiting"), *place)).all()


def case_counts(
    connection: sa.Connection, process_keys: Collection[str], states: Collection[str]
) -> dict[str, int]:
    query = sa.select(cases.c.process_key, sa.func.count()).where(
        cases.c.process_key.in_(process_keys), cases.c.state.in_(states)
    )
    return {row[0]: row[1] for row in connection.execute(query.group_by(cases.c.process_key))}


def job_counts(connection: sa.Connection) -> Sequence[Record]:
    query = sa.select(
        steps.c.topic,
        sa.func.count(steps.c.available_at).label("waiting"),
        sa.func.count(steps.c.worker).label("running"),
        sa.func.count(steps.c.incident).label("failed"),
    )
    return connection.execute(query.where(steps.c.topic.is_not(None)).group_by(steps.c.topic)).all()
