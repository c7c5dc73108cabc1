"""Lists of tasks. Whose a task is, they say in SQL as `engine.access.tasks` does for one."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import Any

import sqlalchemy as sa

from amends.models.cases.case_lists import with_cases
from amends.models.cases.cases import cases
from amends.models.cases.history import history
from amends.models.cases.limits import case_within, process_within
from amends.models.cases.searching import case_matches
from amends.models.db.dialects import as_list, text_list
from amends.models.db.filters import Filter, Limit, Related
from amends.models.db.paging import Page, Position, head_of, read_page
from amends.models.db.planning import has_more_than, only_filters
from amends.models.db.schema import Moment, Record
from amends.models.work import task_queues
from amends.models.work.done_tasks import done_tasks
from amends.models.work.steps import candidates, steps
from amends.models.work.task_queues import IS_TASK, Queue, by_urgency

_CAN_BE_DONE = sa.and_(IS_TASK, sa.not_(steps.c.suspended), steps.c.incident.is_(None))
_NOW = sa.bindparam("now", type_=Moment)
_IS_PUT_OFF = sa.and_(
    steps.c.follow_up_at.is_not(None),
    steps.c.follow_up_at > _NOW,
    steps.c.warn_at.is_(None) | (steps.c.warn_at > _NOW),
)
"""A deadline that comes close brings a task back early."""
_MAX_QUEUES = 24
"""With more queues than this, scanning all tasks by urgency fills a page sooner than merging."""
_FEW_TASKS = 1000
_PEOPLE_KEPT = 128
"""Building a person's conditions takes longer than running them."""
_Condition = sa.ColumnElement[bool]


_NAMES = sa.select(text_list("names"))
_ONE = with_cases(steps).where(
    IS_TASK, steps.c.case_id == sa.bindparam("case"), steps.c.step == sa.bindparam("step")
)


@dataclass(frozen=True)
class Person:
    name: str
    groups: frozenset[str]
    covers: tuple[str, ...]
    """Those for whom they stand in."""
    staffed_lanes: frozenset[str]
    shut_out_of: frozenset[str]
    """The processes whose tasks without candidates are not for them."""
    now: datetime = field(compare=False)
    """No part of who they are, so a condition that is kept for them must not read it."""


def _count(condition: _Condition) -> sa.ColumnElement[int]:
    """1 or 0. PostgreSQL answers EXISTS by hashing all that match, and LIMIT by a look-up a row."""
    found = sa.select(sa.literal_column("1", sa.Integer)).where(
        candidates.c.case_id == steps.c.case_id,
        candidates.c.step == steps.c.step,
        only_filters(condition),
    )
    return sa.func.coalesce(found.correlate(steps).limit(1).scalar_subquery(), 0)


# Both say !=, which the planner expects most rows to pass. It then reads in order, and stops early.
def _has(condition: _Condition) -> _Condition:
    return _count(condition) != 0


def _lacks(condition: _Condition) -> _Condition:
    return _count(condition) != 1


def _names(kind: str, names: Collection[str]) -> _Condition:
    return sa.and_(candidates.c.kind == kind, candidates.c.name.in_(sorted(names)))


def _held_by(who: Person) -> _Condition:
    return steps.c.assignee.in_([who.name, *who.covers])


def _naming(who: Person) -> _Condition:
    lanes = {group.casefold() for group in who.groups}
    return _names("user", [who.name]) | _names("group", who.groups) | _names("lane", lanes)


@lru_cache(maxsize=_PEOPLE_KEPT)
def _meant_for(who: Person) -> _Condition:
    """Theirs or their groups', even if a colleague has taken it."""
    for_some = candidates.c.kind.in_(["user", "group"]) | _names("lane", who.staffed_lanes)
    for_anyone = steps.c.assignee.is_(None) & _lacks(for_some)
    if who.shut_out_of:
        for_anyone = ~case_within(steps.c.case_id, who.shut_out_of) & for_anyone
    ways = [_held_by(who), _has(_naming(who)), for_anyone]
    ways += [_has(_names("user", [name])) & _lacks(_names("barred", [name])) for name in who.covers]
    return sa.or_(*ways) & _lacks(_names("barred", [who.name]))


def _held_queues(who: Person) -> list[sa.Select[Any]]:
    return [task_queues.tasks_of(name) for name in (who.name, *who.covers)]


def _queues(connection: sa.Connection, who: Person, *, taken_too: bool) -> list[sa.Select[Any]]:
    """Between them they hold all that is meant for this person."""
    lanes = task_queues.lanes_with_tasks(connection)
    named = {
        "user": {who.name, *who.covers},
        "group": task_queues.groups_with_tasks(connection, who.groups),
        "lane": lanes & {group.casefold() for group in who.groups},
    }
    queues = {Queue("lane", lane, is_taken=False) for lane in lanes.difference(who.staffed_lanes)}
    queues |= {
        Queue(kind, name, is_taken)
        for kind, names in named.items()
        for name in names
        for is_taken in {False, taken_too}
    }
    return [*_held_queues(who), *map(task_queues.tasks_in, sorted(queues))]


def _are_few(connection: sa.Connection, conditions: Sequence[_Condition]) -> bool:
    """If a filter matches few tasks, reading those beats searching a whole queue for them."""
    tasks = sa.select(steps.c.step).where(IS_TASK, *conditions)
    return not has_more_than(connection, tasks, _FEW_TASKS)


def _read(
    connection: sa.Connection,
    who: Person,
    wanted: Filter,
    number: Position,
    condition: _Condition,
    queues: Sequence[sa.Select[Any]] = (),
) -> Page:
    """`queues` only make it quicker: they must hold every task that meets the condition."""
    narrowed = _narrowed(connection, steps, wanted)
    limit = None if wanted.limit is None else frozenset(wanted.limit)
    if not 0 < len(queues) <= _MAX_QUEUES or (narrowed and _are_few(connection, narrowed)):
        query = by_urgency(with_cases(steps).where(*narrowed, _is_listed(limit, condition)))
    elif narrowed or number != 1:
        query = _merged(queues, sa.and_(*narrowed, _is_listed(limit, condition)), number)
    else:
        query = _first_page(tuple(queues), limit, condition)
    return read_page(connection, query, number, {"now": who.now})


def _is_listed(limit: Limit, condition: _Condition) -> _Condition:
    return sa.and_(case_within(steps.c.case_id, limit), _CAN_BE_DONE, condition)


def _merged(
    queues: Sequence[sa.Select[Any]], condition: _Condition, number: Position
) -> sa.Select[Any]:
    heads = (head_of(each.where(only_filters(condition)), number).subquery() for each in queues)
    tasks = sa.union(*map(sa.select, heads)).subquery()
    return by_urgency(with_cases(tasks), tasks)


@lru_cache(maxsize=_PEOPLE_KEPT)
def _first_page(
    queues: tuple[sa.Select[Any], ...], limit: frozenset[str] | None, condition: _Condition
) -> sa.Select[Any]:
    """Every open browser keeps asking for it. It is found again if its parts are kept too."""
    return _merged(queues, _is_listed(limit, condition), 1)


@lru_cache(maxsize=_PEOPLE_KEPT)
def _within_reach(who: Person) -> _Condition:
    return (steps.c.assignee.is_(None) | _held_by(who)) & _meant_for(who)


@lru_cache(maxsize=_PEOPLE_KEPT)
def _due_for(who: Person) -> _Condition:
    return _within_reach(who) & ~_IS_PUT_OFF


@lru_cache(maxsize=_PEOPLE_KEPT)
def _taken_by(who: Person) -> _Condition:
    return _held_by(who) & _meant_for(who)


def to_do(connection: sa.Connection, who: Person, wanted: Filter, number: Position) -> Page:
    """What they have taken, and what they could take. A search finds what is put off too."""
    is_search = any(each.field == "search" for each in wanted.criteria)
    condition = _within_reach(who) if is_search else _due_for(who)
    queues = _queues(connection, who, taken_too=False)
    return _read(connection, who, wanted, number, condition, queues)


def put_off(connection: sa.Connection, who: Person, wanted: Filter, number: Position) -> Page:
    return _read(connection, who, wanted, number, _within_reach(who) & _IS_PUT_OFF)


def held(connection: sa.Connection, who: Person, wanted: Filter, number: Position) -> Page:
    return _read(connection, who, wanted, number, _taken_by(who), _held_queues(who))


def of_groups(connection: sa.Connection, who: Person, wanted: Filter, number: Position) -> Page:
    """With those that colleagues have taken."""
    queues = _queues(connection, who, taken_too=True)
    return _read(connection, who, wanted, number, _meant_for(who), queues)


def everyones(connection: sa.Connection, who: Person, wanted: Filter, number: Position) -> Page:
    return _read(connection, who, wanted, number, sa.true())


def done(connection: sa.Connection, name: str, wanted: Filter, number: Position) -> Page:
    """Latest first."""
    query = with_cases(done_tasks).where(done_tasks.c.actor == name)
    order = done_tasks.c.at.desc(), done_tasks.c.case_id.desc(), done_tasks.c.step.desc()
    query = query.where(case_within(done_tasks.c.case_id, wanted.limit))
    query = query.where(*_narrowed(connection, done_tasks, wanted)).order_by(*order)
    return read_page(connection, query, number)


def find(connection: sa.Connection, case_id: str, step: int) -> Record | None:
    return connection.execute(_ONE, {"case": case_id, "step": step}).first()


def steps_meant_for(connection: sa.Connection, case_id: str, who: Person) -> set[int]:
    return set(connection.scalars(_steps_meant_for(who), {"case": case_id}))


@lru_cache(maxsize=_PEOPLE_KEPT)
def _steps_meant_for(who: Person) -> sa.Select[Any]:
    of_case = steps.c.case_id == sa.bindparam("case")
    return sa.select(steps.c.step).where(of_case, IS_TASK, _meant_for(who))


def cases_involving(who: Person, limit: Limit) -> _Condition:
    """Those in which they have a task, or have acted. It asks each case, so narrow them first."""
    is_theirs = only_filters(IS_TASK & _meant_for(who))
    task = sa.select(steps.c.step).where(steps.c.case_id == cases.c.id, is_theirs)
    act = sa.select(history.c.number).where(
        history.c.case_id == cases.c.id, history.c.actor == who.name
    )
    found = (each.limit(1).scalar_subquery().is_not(None) for each in (task, act))
    return process_within(cases.c.process_key, limit) & sa.or_(*found)


def involves(connection: sa.Connection, case_id: str, who: Person) -> bool:
    query = sa.select(cases.c.id).where(cases.c.id == case_id, cases_involving(who, None))
    return connection.scalar(query) is not None


def _narrowed(connection: sa.Connection, table: sa.Table, wanted: Filter) -> list[_Condition]:
    """The field `search` takes a `Search`."""
    related: Related = {
        "search": lambda _, each: case_matches(connection, table.c.case_id, each.value)
    }
    return wanted.conditions(connection, table.c, related)


def candidates_in(connection: sa.Connection, case_ids: Iterable[str]) -> Sequence[Record]:
    query = sa.select(candidates).where(candidates.c.case_id.in_(_NAMES))
    return connection.execute(query, {"names": as_list(case_ids)}).all()


def in_cases(connection: sa.Connection, case_ids: Iterable[str]) -> Sequence[Record]:
    """Oldest first."""
    query = with_cases(steps).where(only_filters(IS_TASK), steps.c.case_id.in_(_NAMES))
    query = query.order_by(steps.c.since, steps.c.case_id, steps.c.step)
    return connection.execute(query, {"names": as_list(case_ids)}).all()


def assigned_to(connection: sa.Connection, names: Iterable[str]) -> Sequence[Record]:
    """Also those that are suspended or stopped."""
    query = sa.select(steps).where(IS_TASK, steps.c.assignee.in_(_NAMES))
    return connection.execute(query, {"names": as_list(names)}).all()
