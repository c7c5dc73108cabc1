"""What can be queried freely: versions, cases, jobs, tasks, incidents and steps."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from amends.models.cases.cases import cases
from amends.models.cases.history import history
from amends.models.db.filters import Criterion
from amends.models.db.planning import among_few, is_found, only_filters
from amends.models.db.schema import Moment
from amends.models.versions import decisions
from amends.models.versions.processes import processes, versions
from amends.models.work import offers, step_counts
from amends.models.work.incidents import incidents
from amends.models.work.queries import Queryable
from amends.models.work.steps import candidates, steps
from amends.models.work.task_queues import IS_TASK

_OF_THE_CASE = cases.c.process_key.label("owner"), cases.c.business_key


def _of_cases(table: sa.FromClause, *more: Any) -> sa.Select[*tuple[Any, ...]]:
    return sa.select(table, *_OF_THE_CASE, *more).join_from(
        table, cases, cases.c.id == table.c.case_id
    )


def _has_step(condition: sa.ColumnElement[bool]) -> sa.Exists:
    return sa.exists().where(steps.c.case_id == cases.c.id, only_filters(condition))


def _ids_waiting_at(connection: sa.Connection, criterion: Criterion) -> sa.Select[Any]:
    """Every process is named, because the index of elements begins with the process."""
    of_any = steps.c.process_key.in_(connection.scalars(sa.select(processes.c.key)).all())
    return sa.select(steps.c.case_id).where(of_any, criterion.on(steps.c.element))


def _waits_at(connection: sa.Connection, criterion: Criterion) -> sa.ColumnElement[bool]:
    found = _ids_waiting_at(connection, criterion)
    return _has_step(criterion.on(steps.c.element)) & among_few(connection, cases.c.id, found)


def _ids_with_incident(_connection: sa.Connection, _is_set: Criterion) -> sa.Select[Any]:
    is_stopped = only_filters(steps.c.incident.is_not(None))
    return sa.select(incidents.c.case_id).where(
        incidents.c.resolved_at.is_(None),
        is_found(steps, steps.c.case_id == incidents.c.case_id, is_stopped),
    )


def _has_incident(connection: sa.Connection, is_set: Criterion) -> sa.ColumnElement[bool]:
    found = _ids_with_incident(connection, is_set)
    return _has_step(steps.c.incident.is_not(None)) & among_few(connection, cases.c.id, found)


def _offered(connection: sa.Connection, criterion: Criterion) -> sa.ColumnElement[bool]:
    found = sa.select(candidates.c.case_id).where(offers.names(criterion))
    return offers.is_offered(criterion) & among_few(connection, steps.c.case_id, found)


def _entries_of_step(column: sa.Column[Any], kind: str) -> sa.ScalarSelect[Any]:
    return (
        sa.select(column)
        .where(history.c.case_id == steps.c.case_id, history.c.step == steps.c.step)
        .where(history.c.kind == kind)
        .order_by(history.c.number.desc())
        .limit(1)
        .scalar_subquery()
    )


VERSIONS = Queryable(
    sa.select(
        versions,
        versions.c.process_key.label("owner"),
        (processes.c.version_id == versions.c.id).label("is_current"),
    ).join_from(versions, processes, processes.c.key == versions.c.process_key),
    key=["id"],
)

DECISION_VERSIONS = Queryable(
    # A decision belongs to no one process, so the view narrows these by their keys.
    decisions.ALL.add_columns(sa.null().label("owner")),
    key=["id"],
)

CASES = Queryable(
    sa.select(
        *(column for column in cases.c if column is not cases.c.workflow),
        cases.c.process_key.label("owner"),
    ),
    key=["id"],
    related={
        "waits_at": _waits_at,
        "incident": _has_incident,
    },
    case_ids_by={"waits_at": _ids_waiting_at, "incident": _ids_with_incident},
)

TASKS = Queryable(
    _of_cases(steps).where(IS_TASK),
    key=["case_id", "step"],
    related=dict.fromkeys(offers.FIELDS, _offered),
    count_without_cases=step_counts.of_tasks,
    looks_up_owner=True,
)

OPEN_INCIDENTS = Queryable(
    _of_cases(incidents, steps.c.topic, steps.c.attempt)
    .outerjoin(
        steps, sa.and_(steps.c.case_id == incidents.c.case_id, steps.c.step == incidents.c.step)
    )
    .where(incidents.c.resolved_at.is_(None)),
    key=["case_id", "number"],
    looks_up_owner=True,
)

JOBS = Queryable(
    _of_cases(
        steps,
        sa.case((steps.c.attempt > 0, _entries_of_step(history.c.details, "attempt_failed"))).label(
            "last_failure"
        ),
    ).where(steps.c.kind == "job"),
    key=["case_id", "step"],
    count_without_cases=step_counts.of_jobs,
    looks_up_owner=True,
)


def steps_ever(endings: Collection[str]) -> Queryable:
    """Steps that have ended with one of these kinds of history entry, and those that wait."""

    def place(table: sa.Table) -> list[sa.Column[Any]]:
        return [table.c[name] for name in ("case_id", "step", "version_id", "element", "since")]

    no_end: sa.ColumnElement[datetime] = sa.cast(sa.null(), Moment)
    both = sa.union_all(
        sa.select(
            *place(history),
            history.c.at.label("ended_at"),
            history.c.kind.label("ending"),
            history.c.actor.label("performer"),
        ).where(history.c.kind.in_(endings)),
        sa.select(*place(steps), no_end, sa.null(), steps.c.assignee).where(
            steps.c.kind != "doubt"
        ),
    )
    return Queryable(_of_cases(both.subquery()), key=["case_id", "since", "step"])
