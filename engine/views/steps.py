"""Open steps across cases: how many stand where, and the lists behind those numbers."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta, Struct

from amends.engine.access import accounts
from amends.engine.access.principals import Permission
from amends.engine.actors import NO_LIMITS
from amends.engine.door import Door, needs
from amends.engine.runtime.effects import StepKind
from amends.engine.runtime.lifecycle import OPEN_STATES
from amends.engine.runtime.work import CaseState
from amends.engine.transactions.reader import Reader
from amends.engine.views.messages import refused_promises
from amends.engine.views.processes import Version, versions_from
from amends.engine.views.rows import Model, Paged, Position, from_row, model_of, named, paged
from amends.models.cases import case_lists, proposals
from amends.models.db.filters import Criterion, Filter, equal
from amends.models.db.schema import Record
from amends.models.feed import broker_letters, deliveries
from amends.models.versions import processes
from amends.models.work import incident_groups, step_lists, topics
from amends.models.work import overview as counts

MAX_AT_ONCE = 5000
ROWS_AT_ONCE = 2000


class Step(Struct):
    """An open step. Its process may be one that the case's own has called."""

    case_id: str
    step: int
    kind: StepKind
    process: str
    version: int
    version_id: int
    element: str
    name: str
    since: datetime
    suspended: bool
    business_key: str | None = None
    search: Annotated[dict[str, str], Meta(description="Of its case's `amends.search`.")] = {}
    warn_at: datetime | None = None
    due_at: datetime | None = None
    incident: int | None = None
    topic: str | None = None
    is_paused: Annotated[bool, Meta(description="It waits until its topic is resumed.")] = False
    attempt: int | None = None
    available_at: datetime | None = None
    worker: str | None = None
    assignee: str | None = None
    priority: int | None = None
    follow_up_at: datetime | None = None


class Selection(Struct, kw_only=True):
    process: str | None = None
    element: str | None = None
    assignee: str | None = None
    topic: str | None = None
    free: bool = False
    """Tasks that nobody has taken: those for `group`, or without one, those for no group."""
    group: str | None = None
    only: Literal["at_risk", "overdue", "failed"] | None = None


class Count(Struct):
    waiting: int
    at_risk: int
    overdue: int
    since: datetime


class ElementFigures(Count):
    process: str
    element: str
    name: str
    failed: int
    least_used: Annotated[float | None, Meta(description="In seconds, by those at risk.")]
    least_allowed: float | None
    most_allowed: float | None


class Overview(Struct):
    open_cases: dict[str, int]
    suspended_cases: dict[str, int]
    open_incidents: int
    dead_letters: Annotated[int, Meta(description="Always 0 for a caller with a limit.")]
    broker_dead_letters: Annotated[int, Meta(description="Always 0 for a caller with a limit.")]
    waiting_changes: Annotated[int, Meta(description="They wait for a second lead.")]
    refused_promises: Annotated[
        int, Meta(description="Of what applications have committed, in the last week.")
    ]
    elements: list[ElementFigures]
    processes: Annotated[list[Version], Meta(description="Also those that theirs have called.")]


class Load(Count):
    name: str | None
    members: Annotated[int, Meta(description="The enabled accounts that it stands for.")]


class Workload(Struct):
    people: Annotated[list[Load], Meta(description="The tasks that each has taken.")]
    groups: Annotated[list[Load], Meta(description="Tasks not yet taken. Null is no group.")]


class StepList(NamedTuple):
    page: Paged[Step]
    size: int
    model: Model | None
    """Of the process that the selection names."""


@needs(Permission.OVERSEE)
def overview(door: Door) -> Overview:
    with door.reading() as viewer:
        connection, limit = viewer.connection, viewer.limit
        elements = [
            named(ElementFigures, viewer, row)
            for row in counts.step_counts(connection, viewer.now, limit)
        ]
        current = processes.current_versions(connection)
        keys = [row.process_key for row in current if door.by.limits.has_process(row.process_key)]
        shown = {*keys, *(each.process for each in elements)}
        return Overview(
            dict.fromkeys(keys, 0) | counts.case_counts(connection, keys, OPEN_STATES),
            counts.case_counts(connection, keys, [CaseState.SUSPENDED]),
            incident_groups.open_count(connection, limit),
            deliveries.dead_count(connection) if door.by.limits == NO_LIMITS else 0,
            sum(broker_letters.counts(connection).values()) if door.by.limits == NO_LIMITS else 0,
            proposals.count(connection, limit),
            refused_promises(viewer),
            elements,
            versions_from(row for row in current if row.process_key in shown),
        )


@needs(Permission.OVERSEE)
def workload(door: Door) -> Workload:
    with door.reading() as viewer:
        connection = viewer.connection
        active = [each for each in accounts.everyone(connection) if not each.disabled]
        people = counts.tasks_by_assignee(connection, viewer.now, viewer.limit)
        groups = counts.free_tasks_by_group(connection, viewer.now, viewer.limit)
    names, members = (
        {each.name for each in active},
        Counter(g for each in active for g in each.groups),
    )
    return Workload(
        [from_row(Load, row, members=int(row.name in names)) for row in people],
        [from_row(Load, row, members=members[row.name]) for row in groups],
    )


@needs(Permission.OVERSEE)
def find(door: Door, selection: Selection, position: Position) -> Paged[Step]:
    """Longest waiting first."""
    with door.reading() as viewer:
        page = step_lists.page(viewer.connection, _filter(door, selection, viewer.now), position)
        return paged(viewer, page, steps_of(viewer, page.rows))


@needs(Permission.OVERSEE)
def find_and_count(door: Door, selection: Selection, position: Position) -> StepList:
    with door.reading() as viewer:
        wanted, model = _filter(door, selection, viewer.now), None
        page = step_lists.page(viewer.connection, wanted, position)
        if selection.process is not None:
            newest = max((row.version_id for row in page.rows), default=None)
            model = model_of(viewer.version(newest) if newest else viewer.model(selection.process))
        rows = paged(viewer, page, steps_of(viewer, page.rows))
        return StepList(rows, step_lists.size(viewer.connection, wanted), model)


@needs(Permission.OVERSEE)
def chosen(
    door: Door, selection: Selection, shown_at: datetime, ticked: Collection[tuple[str, int]] | None
) -> list[Step]:
    """The ticked ones that are still in the list, or else all that it had when it was shown."""
    wanted = _filter(door, selection, shown_at)
    with door.reading() as viewer:
        if ticked is None:
            rows = step_lists.oldest(viewer.connection, wanted, MAX_AT_ONCE)
        else:
            rows = step_lists.named(viewer.connection, wanted, ticked)[:MAX_AT_ONCE]
        return [named(Step, viewer, row) for row in rows]


@needs(Permission.OVERSEE)
def every_one(door: Door, selection: Selection) -> Iterator[tuple[Step, Model]]:
    """A piece at a time: no connection is held while a slow client downloads."""
    wanted = _filter(door, selection, door.engine.clock.now())
    last: Record | None = None

    def next_piece(viewer: Reader) -> tuple[Paged[Step], Record | None]:
        rows = step_lists.after(viewer.connection, wanted, last, ROWS_AT_ONCE)
        piece = paged(viewer, rows, (named(Step, viewer, row) for row in rows))
        return piece, rows[-1] if rows else None

    while True:
        piece, last = door.report(next_piece)
        if last is None:
            return
        yield from ((step, piece.models[step.version_id]) for step in piece.rows)


def steps_of(reader: Reader, rows: Sequence[Record], **more: Any) -> list[Step]:
    found = case_lists.search_values(reader.connection, {row.case_id for row in rows})
    steps = [named(Step, reader, row, search=found.get(row.case_id, {}), **more) for row in rows]
    if on_offer := [each for each in steps if each.available_at is not None]:
        paused = {row.topic for row in topics.paused(reader.connection)}
        for each in on_offer:
            each.is_paused = each.topic in paused
    return steps


def _filter(door: Door, chosen: Selection, now: datetime) -> Filter:
    """Steps that opened after `now` are left out, and deadlines are judged by it."""
    criteria = [Criterion("since", "at most", now)]
    criteria += equal(process_key=chosen.process, element=chosen.element, topic=chosen.topic)
    criteria += equal(assignee=chosen.assignee, condition=chosen.only and (chosen.only, now))
    if chosen.free:
        criteria.append(Criterion("free_for", "is", chosen.group))
    return Filter(door.by.processes, criteria)
