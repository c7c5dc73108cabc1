"""Open tasks, and whose they are."""

from collections.abc import Collection

import sqlalchemy as sa

from amends.models.case_lists import with_cases
from amends.models.paging import Page, read_page
from amends.models.schema import Record
from amends.models.steps import candidates, steps

_KIND = "kind = 'task'"
sa.Index(
    "tasks_by_urgency",
    steps.c.due_at,
    steps.c.priority.desc(),
    steps.c.since,
    postgresql_where=sa.text(_KIND),
    sqlite_where=sa.text(_KIND),
)

# A literal, so that a prepared statement can use the partial indexes too.
_IS_TASK = steps.c.kind == sa.literal_column("'task'")
_CAN_BE_DONE = sa.and_(_IS_TASK, sa.not_(steps.c.suspended), steps.c.incident.is_(None))


def _has_candidate(*conditions: sa.ColumnElement[bool]) -> sa.Exists:
    return sa.exists().where(
        candidates.c.case_id == steps.c.case_id, candidates.c.step == steps.c.step, *conditions
    )


def _meant_for(name: str, groups: Collection[str]) -> sa.ColumnElement[bool]:
    """Theirs or their groups', even if a colleague has taken it. No candidates means anyone."""
    named = _has_candidate(
        sa.or_(
            sa.and_(candidates.c.kind == "user", candidates.c.name == name),
            sa.and_(candidates.c.kind == "group", candidates.c.name.in_(groups)),
        )
    )
    for_anyone = sa.and_(steps.c.assignee.is_(None), ~_has_candidate(candidates.c.kind != "barred"))
    barred = _has_candidate(candidates.c.kind == "barred", candidates.c.name == name)
    return sa.and_(sa.or_(steps.c.assignee == name, named, for_anyone), ~barred)


def _by_urgency(
    connection: sa.Connection, number: int, *conditions: sa.ColumnElement[bool]
) -> Page:
    query = with_cases(steps).where(_CAN_BE_DONE, *conditions)
    order = steps.c.due_at.nulls_last(), steps.c.priority.desc(), steps.c.since
    return read_page(connection, query.order_by(*order, steps.c.case_id, steps.c.step), number)


def to_do(connection: sa.Connection, name: str, groups: Collection[str], number: int) -> Page:
    """What they have taken, and what they could take."""
    not_taken = sa.or_(steps.c.assignee.is_(None), steps.c.assignee == name)
    return _by_urgency(connection, number, not_taken, _meant_for(name, groups))


def assigned_to(connection: sa.Connection, name: str, number: int) -> Page:
    return _by_urgency(connection, number, steps.c.assignee == name)


def everyones(connection: sa.Connection, number: int) -> Page:
    return _by_urgency(connection, number)


def find(connection: sa.Connection, case_id: str, step: int) -> Record | None:
    query = with_cases(steps).where(_IS_TASK, steps.c.case_id == case_id, steps.c.step == step)
    return connection.execute(query).first()


def steps_meant_for(
    connection: sa.Connection, case_id: str, name: str, groups: Collection[str]
) -> set[int]:
    query = sa.select(steps.c.step).where(steps.c.case_id == case_id, _IS_TASK)
    return set(connection.scalars(query.where(_meant_for(name, groups))))
