"""Tasks, and whose they are."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial

import sqlalchemy as sa

from amends.models import staffing
from amends.models.case_lists import case_matches, with_cases
from amends.models.done_tasks import done_tasks
from amends.models.limits import Limit, case_within
from amends.models.paging import Page, Position, read_page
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
_MANY = 1000
_Condition = sa.ColumnElement[bool]


@dataclass(frozen=True)
class Person:
    name: str
    groups: Collection[str]
    covers: Sequence[str]
    """Those for whom they stand in."""
    staffed_lanes: Collection[str]


@dataclass(frozen=True)
class Filter:
    now: datetime
    limit: Limit = None
    text: str = ""
    """Folded. It finds cases as `case_lists.matching` does."""
    process_key: str | None = None
    element: str | None = None
    deadline: str | None = None
    """`at_risk`, which includes those that are overdue, or `overdue`."""


def person(connection: sa.Connection, name: str, groups: Collection[str], now: datetime) -> Person:
    covers = staffing.covered_by(connection, name, now)
    return Person(name, groups, covers, staffing.staffed_lanes(connection))


def _has_candidate(condition: _Condition, *, row_by_row: bool) -> _Condition:
    """PostgreSQL answers an EXISTS by hashing all that match, and a LIMIT by one look-up a row."""
    found = sa.select(candidates.c.step).where(
        candidates.c.case_id == steps.c.case_id, candidates.c.step == steps.c.step, condition
    )
    return found.limit(1).scalar_subquery().is_not(None) if row_by_row else found.exists()


def _names(kind: str, names: Collection[str]) -> _Condition:
    return sa.and_(candidates.c.kind == kind, candidates.c.name.in_(sorted(names)))


def _held_by(who: Person) -> _Condition:
    return steps.c.assignee.in_([who.name, *who.covers])


def _naming(who: Person) -> _Condition:
    lanes = {group.casefold() for group in who.groups}
    return _names("user", [who.name]) | _names("group", who.groups) | _names("lane", lanes)


def _meant_for(who: Person, *, row_by_row: bool) -> _Condition:
    """Theirs or their groups', even if a colleague has taken it. No candidates means anyone."""
    has = partial(_has_candidate, row_by_row=row_by_row)
    for_some = candidates.c.kind.in_(["user", "group"]) | _names("lane", who.staffed_lanes)
    ways = [_held_by(who), has(_naming(who)), steps.c.assignee.is_(None) & ~has(for_some)]
    ways += [has(_names("user", [name])) & ~has(_names("barred", [name])) for name in who.covers]
    return sa.or_(*ways) & ~has(_names("barred", [who.name]))


def _listed_for(connection: sa.Connection, who: Person) -> _Condition:
    """Someone with many tasks has a full page after a few rows."""
    many = sa.select(candidates.c.step).where(_naming(who)).offset(_MANY).limit(1)
    return _meant_for(who, row_by_row=connection.scalar(many) is not None)


def _narrowed(connection: sa.Connection, table: sa.Table, wanted: Filter) -> list[_Condition]:
    conditions = [case_within(table.c.case_id, wanted.limit)]
    if wanted.text:
        conditions.append(case_matches(connection, table.c.case_id, wanted.text))
    if wanted.process_key:
        conditions.append(table.c.process_key == wanted.process_key)
    if wanted.element:
        conditions.append(table.c.element == wanted.element)
    return conditions


def _by_urgency(
    connection: sa.Connection, wanted: Filter, number: Position, *conditions: _Condition
) -> Page:
    query = with_cases(steps).where(
        _CAN_BE_DONE, *conditions, *_narrowed(connection, steps, wanted)
    )
    if wanted.deadline is not None:
        moment = steps.c.due_at if wanted.deadline == "overdue" else steps.c.warn_at
        query = query.where(moment <= wanted.now)
    order = steps.c.due_at.nulls_last(), steps.c.priority.desc(), steps.c.since
    return read_page(connection, query.order_by(*order, steps.c.case_id, steps.c.step), number)


def _is_put_off(now: datetime) -> _Condition:
    """A deadline that comes close brings a task back early."""
    is_calm = steps.c.warn_at.is_(None) | (steps.c.warn_at > now)
    return steps.c.follow_up_at.is_not(None) & (steps.c.follow_up_at > now) & is_calm


def _within_reach(connection: sa.Connection, who: Person) -> _Condition:
    return (steps.c.assignee.is_(None) | _held_by(who)) & _listed_for(connection, who)


def to_do(connection: sa.Connection, who: Person, wanted: Filter, number: Position) -> Page:
    """What they have taken, and what they could take. A search finds what is put off too."""
    is_due = sa.true() if wanted.text else ~_is_put_off(wanted.now)
    return _by_urgency(connection, wanted, number, _within_reach(connection, who), is_due)


def put_off(connection: sa.Connection, who: Person, wanted: Filter, number: Position) -> Page:
    return _by_urgency(
        connection, wanted, number, _within_reach(connection, who), _is_put_off(wanted.now)
    )


def held(connection: sa.Connection, who: Person, wanted: Filter, number: Position) -> Page:
    return _by_urgency(connection, wanted, number, _held_by(who), _meant_for(who, row_by_row=True))


def of_groups(connection: sa.Connection, who: Person, wanted: Filter, number: Position) -> Page:
    """With those that colleagues have taken."""
    return _by_urgency(connection, wanted, number, _listed_for(connection, who))


def everyones(connection: sa.Connection, who: Person, wanted: Filter, number: Position) -> Page:
    return _by_urgency(connection, wanted, number)


def done(connection: sa.Connection, who: Person, wanted: Filter, number: Position) -> Page:
    """Latest first."""
    query = with_cases(done_tasks).where(done_tasks.c.actor == who.name)
    order = done_tasks.c.at.desc(), done_tasks.c.case_id.desc(), done_tasks.c.step.desc()
    query = query.where(*_narrowed(connection, done_tasks, wanted)).order_by(*order)
    return read_page(connection, query, number)


def find(connection: sa.Connection, case_id: str, step: int) -> Record | None:
    query = with_cases(steps).where(_IS_TASK, steps.c.case_id == case_id, steps.c.step == step)
    return connection.execute(query).first()


def steps_meant_for(connection: sa.Connection, case_id: str, who: Person) -> set[int]:
    query = sa.select(steps.c.step).where(steps.c.case_id == case_id, _IS_TASK)
    return set(connection.scalars(query.where(_meant_for(who, row_by_row=True))))


def candidates_of(connection: sa.Connection, case_id: str, step: int) -> Sequence[Record]:
    query = sa.select(candidates).where(candidates.c.case_id == case_id, candidates.c.step == step)
    return connection.execute(query).all()
