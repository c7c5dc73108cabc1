"""Tasks, and whose they are."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from amends.models import staffing
from amends.models.case_lists import matching, with_cases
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


def _has_candidate(*conditions: _Condition) -> sa.Exists:
    return sa.exists().where(
        candidates.c.case_id == steps.c.case_id, candidates.c.step == steps.c.step, *conditions
    )


def _names(kind: str, names: Collection[str]) -> _Condition:
    return sa.and_(candidates.c.kind == kind, candidates.c.name.in_(sorted(names)))


def _held_by(who: Person) -> _Condition:
    return steps.c.assignee.in_([who.name, *who.covers])


def meant_for(who: Person) -> _Condition:
    """Theirs or their groups', even if a colleague has taken it. No candidates means anyone."""
    named = _has_candidate(
        _names("user", [who.name])
        | _names("group", who.groups)
        | _names("lane", {group.casefold() for group in who.groups})
    )
    for_some = candidates.c.kind.in_(["user", "group"]) | _names("lane", who.staffed_lanes)
    ways = [_held_by(who), named, steps.c.assignee.is_(None) & ~_has_candidate(for_some)]
    for name in who.covers:
        is_barred = _has_candidate(_names("barred", [name]))
        ways.append(_has_candidate(_names("user", [name])) & ~is_barred)
    return sa.or_(*ways) & ~_has_candidate(_names("barred", [who.name]))


def _narrowed(table: sa.Table, wanted: Filter) -> list[_Condition]:
    conditions = [case_within(table.c.case_id, wanted.limit)]
    if wanted.text:
        conditions.append(table.c.case_id.in_(matching(wanted.text)))
    if wanted.process_key:
        conditions.append(table.c.process_key == wanted.process_key)
    if wanted.element:
        conditions.append(table.c.element == wanted.element)
    return conditions


def _by_urgency(
    connection: sa.Connection, wanted: Filter, number: Position, *conditions: _Condition
) -> Page:
    query = with_cases(steps).where(_CAN_BE_DONE, *conditions, *_narrowed(steps, wanted))
    if wanted.deadline is not None:
        moment = steps.c.due_at if wanted.deadline == "overdue" else steps.c.warn_at
        query = query.where(moment <= wanted.now)
    order = steps.c.due_at.nulls_last(), steps.c.priority.desc(), steps.c.since
    return read_page(connection, query.order_by(*order, steps.c.case_id, steps.c.step), number)


def _is_put_off(now: datetime) -> _Condition:
    """A deadline that comes close brings a task back early."""
    is_calm = steps.c.warn_at.is_(None) | (steps.c.warn_at > now)
    return steps.c.follow_up_at.is_not(None) & (steps.c.follow_up_at > now) & is_calm


def _within_reach(who: Person) -> _Condition:
    return (steps.c.assignee.is_(None) | _held_by(who)) & meant_for(who)


def to_do(connection: sa.Connection, who: Person, wanted: Filter, number: Position) -> Page:
    """What they have taken, and what they could take. A search finds what is put off too."""
    is_due = sa.true() if wanted.text else ~_is_put_off(wanted.now)
    return _by_urgency(connection, wanted, number, _within_reach(who), is_due)


def put_off(connection: sa.Connection, who: Person, wanted: Filter, number: Position) -> Page:
    return _by_urgency(connection, wanted, number, _within_reach(who), _is_put_off(wanted.now))


def held(connection: sa.Connection, who: Person, wanted: Filter, number: Position) -> Page:
    return _by_urgency(connection, wanted, number, _held_by(who), meant_for(who))


def of_groups(connection: sa.Connection, who: Person, wanted: Filter, number: Position) -> Page:
    """With those that colleagues have taken."""
    return _by_urgency(connection, wanted, number, meant_for(who))


def everyones(connection: sa.Connection, who: Person, wanted: Filter, number: Position) -> Page:
    return _by_urgency(connection, wanted, number)


def done(connection: sa.Connection, who: Person, wanted: Filter, number: Position) -> Page:
    """Latest first."""
    query = with_cases(done_tasks).where(done_tasks.c.actor == who.name)
    order = done_tasks.c.at.desc(), done_tasks.c.case_id.desc(), done_tasks.c.step.desc()
    query = query.where(*_narrowed(done_tasks, wanted)).order_by(*order)
    return read_page(connection, query, number)


def find(connection: sa.Connection, case_id: str, step: int) -> Record | None:
    query = with_cases(steps).where(_IS_TASK, steps.c.case_id == case_id, steps.c.step == step)
    return connection.execute(query).first()


def steps_meant_for(connection: sa.Connection, case_id: str, who: Person) -> set[int]:
    query = sa.select(steps.c.step).where(steps.c.case_id == case_id, _IS_TASK)
    return set(connection.scalars(query.where(meant_for(who))))


def candidates_of(connection: sa.Connection, case_id: str, step: int) -> Sequence[Record]:
    query = sa.select(candidates).where(candidates.c.case_id == case_id, candidates.c.step == step)
    return connection.execute(query).all()
