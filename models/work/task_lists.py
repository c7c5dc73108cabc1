"""Lists of tasks. Whose a task is, they say in SQL as `engine.access.tasks` does for one."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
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
from amends.models.db.schema import Record
from amends.models.work import task_queues
from amends.models.work.done_tasks import done_tasks
from amends.models.work.steps import candidates, steps
from amends.models.work.task_queues import IS_TASK, Queue, by_urgency

_CAN_BE_DONE = sa.and_(IS_TASK, sa.not_(steps.c.suspended), steps.c.incident.is_(None))
_MAX_QUEUES = 24
"""With more queues than this, scanning all tasks by urgency fills a page sooner than merging."""
_FEW_TASKS = 1000
_Condition = sa.ColumnElement[bool]


_NAMES = sa.select(text_list("names"))


@dataclass(frozen=True)
class Person:
    name: str
    groups: Collection[str]
    covers: Sequence[str]
    """Those for whom they stand in."""
    staffed_lanes: Collection[str]
    shut_out_of: Collection[str]
    """The processes whose tasks without candidates are not for them."""
    now: datetime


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
    wanted: Filter,
    number: Position,
    condition: _Condition,
    queues: Sequence[sa.Select[Any]] = (),
) -> Page:
    """`queues` only make it quicker: they must hold every task that meets the condition."""
    narrowed = _narrowed(connection, steps, wanted)

    within = case_within(steps.c.case_id, wanted.limit)
    condition = sa.and_(*narrowed, within, _CAN_BE_DONE, condition)
    if not 0 < len(queues) <= _MAX_QUEUES or (narrowed and _are_few(connection, narrowed)):
        return read_page(connection, by_urgency(with_cases(steps).where(condition)), number)
    heads = (head_of(each.where(only_filters(condition)), number).subquery() for each in queues)
    tasks = sa.union(*map(sa.select, heads)).subquery()
    return read_page(connection, by_urgency(with_cases(tasks), tasks), number)


def _is_put_off(now: datetime) -> _Condition:
    """A deadline that comes close brings a task back early."""
    is_calm = steps.c.warn_at.is_(None) | (steps.c.warn_at > now)
    return steps.c.follow_up_at.is_not(None) & (steps.c.follow_up_at > now) & is_calm


def _within_reach(who: Person) -> _Condition:
    return (steps.c.assignee.is_(None) | _held_by(who)) & _meant_for(who)


def to_do(connection: sa.Connection, who: Person, wanted: Filter, number: Position) -> Page:
    """What they have taken, and what they could take. A search finds what is put off too."""
    is_search = any(each.field == "search" for each in wanted.criteria)
    is_due = sa.true() if is_search else ~_is_put_off(who.now)
    queues = _queues(connection, who, taken_too=False)
    return _read(connection, wanted, number, _within_reach(who) & is_due, queues)


def put_off(connection: sa.Connection, who: Person, wanted: Filter, number: Position) -> Page:
    return _read(connection, wanted, number, _within_reach(who) & _is_put_off(who.now))


def held(connection: sa.Connection, who: Person, wanted: Filter, number: Position) -> Page:
    return _read(connection, wanted, number, _held_by(who) & _meant_for(who), _held_queues(who))


def of_groups(connection: sa.Connection, who: Person, wanted: Filter, number: Position) -> Page:
    """With those that colleagues have taken."""
    queues = _queues(connection, who, taken_too=True)
    return _read(connection, wanted, number, _meant_for(who), queues)


def everyones(connection: sa.Connection, who: Person, wanted: Filter, number: Position) -> Page:
    return _read(connection, wanted, number, sa.true())


def done(connection: sa.Connection, name: str, wanted: Filter, number: Position) -> Page:
    """Latest first."""
    query = with_cases(done_tasks).where(done_tasks.c.actor == name)
    order = done_tasks.c.at.desc(), done_tasks.c.case_id.desc(), done_tasks.c.step.desc()
    query = query.where(case_within(done_tasks.c.case_id, wanted.limit))
    query = query.where(*_narrowed(connection, done_tasks, wanted)).order_by(*order)
    return read_page(connection, query, number)


def find(connection: sa.Connection, case_id: str, step: int) -> Record | None:
    query = with_cases(steps).where(IS_TASK, steps.c.case_id == case_id, steps.c.step == step)
    return connection.execute(query).first()


def steps_meant_for(connection: sa.Connection, case_id: str, who: Person) -> set[int]:
    query = sa.select(steps.c.step).where(steps.c.case_id == case_id, IS_TASK)
    return set(connection.scalars(query.where(_meant_for(who))))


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
