"""Open incidents, grouped by where they arose and why."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from amends.models.cases.case_lists import with_cases
from amends.models.cases.limits import case_within
from amends.models.db.dialects import as_list, text_list
from amends.models.db.filters import Filter, Limit
from amends.models.db.paging import Page, Position, read_page
from amends.models.db.schema import Record
from amends.models.work.incidents import incidents
from amends.models.work.steps import steps

_IS_OPEN = incidents.c.resolved_at.is_(None)
_CAUSE = incidents.c.process_key, incidents.c.element, incidents.c.kind, incidents.c.cause
_OLDEST_FIRST = incidents.c.opened_at, incidents.c.case_id, incidents.c.number


def open_count(connection: sa.Connection, limit: Limit = None) -> int:
    query = sa.select(sa.func.count()).where(_IS_OPEN, case_within(incidents.c.case_id, limit))
    return connection.execute(query).scalar_one()


def matching(connection: sa.Connection, wanted: Filter, number: Position) -> Page:
    """Oldest first."""
    query = with_cases(incidents).where(_IS_OPEN, case_within(incidents.c.case_id, wanted.limit))
    query = query.where(*wanted.conditions(connection, incidents.c, {}))
    return read_page(connection, query.order_by(*_OLDEST_FIRST), number)


def of_cases(connection: sa.Connection, case_ids: Sequence[str], limit: Limit) -> Sequence[Record]:
    query = with_cases(incidents).where(_IS_OPEN, case_within(incidents.c.case_id, limit))
    query = query.where(incidents.c.case_id.in_(sa.select(text_list("ids"))))
    return connection.execute(query.order_by(*_OLDEST_FIRST), {"ids": as_list(case_ids)}).all()


def groups(connection: sa.Connection, number: Position, limit: Limit = None) -> Page:
    """Largest first. Each row is the oldest incident of its group, with the group's `size`."""
    ranked = (
        sa.select(
            *_CAUSE,
            *_OLDEST_FIRST,
            incidents.c.version_id,
            sa.func.count().over(partition_by=_CAUSE).label("size"),
            sa.func.row_number().over(partition_by=_CAUSE, order_by=_OLDEST_FIRST).label("place"),
        )
        .where(_IS_OPEN, case_within(incidents.c.case_id, limit))
        .subquery()
    )
    order = ranked.c.size.desc(), ranked.c.opened_at, ranked.c.case_id, ranked.c.number
    query = with_cases(ranked).where(ranked.c.place == 1)
    return read_page(connection, query.order_by(*order), number)


def _like(
    example: Record, query: sa.Select[*tuple[Any, ...]], limit: Limit
) -> sa.Select[*tuple[Any, ...]]:
    same_cause = (column == getattr(example, column.name) for column in _CAUSE)
    return query.where(_IS_OPEN, case_within(incidents.c.case_id, limit), *same_cause)


def members(
    connection: sa.Connection, example: Record, number: Position, limit: Limit = None
) -> Page:
    query = _like(example, with_cases(incidents), limit).order_by(*_OLDEST_FIRST)
    return read_page(connection, query, number)


def size(connection: sa.Connection, example: Record, limit: Limit = None) -> int:
    return connection.scalar(_like(example, sa.select(sa.func.count()), limit)) or 0


def keys(
    connection: sa.Connection,
    example: Record,
    opened_until: datetime,
    most: int,
    limit: Limit = None,
) -> Sequence[Record]:
    query = sa.select(incidents.c.case_id, incidents.c.step, incidents.c.number).where(
        incidents.c.opened_at <= opened_until
    )
    query = _like(example, query, limit)
    return connection.execute(query.order_by(*_OLDEST_FIRST).limit(most)).all()


def of_unknown_outcome(connection: sa.Connection, topic: str, limit: Limit) -> Sequence[Record]:
    """The open ones at this topic's jobs, without those that their case has moved past."""
    at_step = (steps.c.case_id == incidents.c.case_id) & (steps.c.step == incidents.c.step)
    place = incidents.c.case_id, incidents.c.step, incidents.c.number
    query = (
        sa.select(*place, steps.c.version_id, steps.c.element)
        .join_from(incidents, steps, at_step)
        .where(_IS_OPEN, incidents.c.kind == "outcome_unknown")
        .where(steps.c.kind == "job", steps.c.topic == topic)
        .where(case_within(incidents.c.case_id, limit))
    )
    return connection.execute(query.order_by(*_OLDEST_FIRST)).all()
