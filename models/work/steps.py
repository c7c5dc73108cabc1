"""Open steps: where each case stands, its jobs and tasks, and its timers."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from amends.models.cases.cases import cases
from amends.models.db.bulk import Bulk
from amends.models.db.dialects import as_list, text_list
from amends.models.db.schema import Moment, Name, Record, metadata, partial_index, step_key

JOB_SET_ASIDE = "kind = 'job' AND available_at IS NULL AND wake_at IS NULL"
"""Neither on offer nor with a worker: at an incident, for example, or suspended."""

steps = sa.Table(
    "steps",
    metadata,
    *step_key(),
    sa.Column("kind", sa.Text, nullable=False),
    # These three are of the element, which may belong to a called process.
    sa.Column("version_id", sa.Integer, nullable=False),
    sa.Column("process_key", Name, nullable=False),
    sa.Column("element", Name, nullable=False),
    sa.Column("called_from", Name),  # The case's own process, if that is another.
    sa.Column("since", Moment, nullable=False),
    sa.Column("suspended", sa.Boolean, nullable=False),
    sa.Column("deadline_start", Moment),
    sa.Column("warn_at", Moment),
    sa.Column("due_at", Moment),
    sa.Column("incident", sa.BigInteger),
    # A job. It is available from `available_at`, and held by `worker` until `wake_at`.
    sa.Column("topic", Name),
    sa.Column("attempt", sa.Integer),
    sa.Column("retries_left", sa.Integer),
    sa.Column("available_at", Moment),
    sa.Column("worker", sa.Text),
    sa.Column("wake_at", Moment),
    # A task. A step that waits for a timer has that time as its follow-up.
    sa.Column("assignee", Name),
    sa.Column("priority", sa.Integer),
    sa.Column("follow_up_at", Moment),
    sa.Column("job_rank", sa.Integer),  # A job's priority, negated so that the highest sorts first.
    sa.Column("crowded", sa.Boolean),  # True, or null.
    sa.Column("title", sa.Text),  # Only if the task's name holds an expression.
    sa.Index("steps_by_element", "process_key", "element", "since"),
    partial_index("steps_at_risk", "warn_at", where="warn_at IS NOT NULL"),
    partial_index("jobs_available", "topic", "available_at", where="available_at IS NOT NULL"),
    partial_index(
        "jobs_in_line",
        *("topic", "job_rank", "available_at"),
        where="available_at IS NOT NULL AND crowded IS NULL",
    ),
    partial_index(
        "jobs_in_crowds",
        *("topic", "case_id", "job_rank", "available_at", "step"),
        where="available_at IS NOT NULL AND crowded IS NOT NULL",
    ),
    partial_index("jobs_leased", "wake_at", where="wake_at IS NOT NULL"),
    partial_index("jobs_set_aside", "topic", where=JOB_SET_ASIDE),
    partial_index("steps_by_caller", "called_from", where="called_from IS NOT NULL"),
    partial_index(
        "tasks_put_off", "follow_up_at", where="kind = 'task' AND follow_up_at IS NOT NULL"
    ),
)

candidates = sa.Table(
    "candidates",
    metadata,
    *step_key(),
    sa.Column("kind", sa.Text, primary_key=True),  # user, group, lane, or barred by notSameAs
    sa.Column("name", Name, primary_key=True),
    # Copies from the step, so that an index can keep each candidate's tasks in order.
    sa.Column("is_taken", sa.Boolean, nullable=False),
    sa.Column("due_at", Moment),
    sa.Column("priority", sa.Integer),
    sa.Column("since", Moment, nullable=False),
)


def _urgency_index(name: str, table: sa.Table, *first: str, where: str | None = None) -> None:
    columns = *(table.c[each] for each in first), table.c.due_at, table.c.priority.desc()
    only = None if where is None else sa.text(where)
    sa.Index(name, *columns, table.c.since, postgresql_where=only, sqlite_where=only)


_urgency_index("tasks_by_urgency", steps, where="kind = 'task'")
_urgency_index("tasks_by_assignee", steps, "assignee", where="kind = 'task'")
_urgency_index("candidates_by_urgency", candidates, "kind", "name", "is_taken")

timers = sa.Table(
    "timers",
    metadata,
    *step_key(),
    sa.Column("due_at", Moment, nullable=False),
    sa.Index("timers_due", "due_at"),
)

SAVE = Bulk(steps, "upsert")
REMOVE = Bulk(steps, "delete")
SAVE_CANDIDATES = Bulk(candidates, "upsert")
REMOVE_CANDIDATES = Bulk(candidates, "delete")
SAVE_TIMERS = Bulk(timers, "upsert")
REMOVE_TIMERS = Bulk(timers, "delete")

_NOW = sa.bindparam("now", type_=Moment)
_LIMIT = sa.bindparam("limit", type_=sa.Integer)
_LEFT_OUT = sa.select(text_list("left_out"))
_TOPIC = text_list("topics")
_TOPICS_WITH_JOBS = sa.select(_TOPIC).where(
    sa.select(steps.c.available_at)
    .where(steps.c.topic == _TOPIC, steps.c.available_at.is_not(None))
    .order_by(steps.c.available_at)
    .limit(1)
    .scalar_subquery()
    <= _NOW
)
_REACH = sa.bindparam("reach", type_=sa.Integer)


def _due(table: sa.Table, moment: sa.Column[Any]) -> sa.Select[Any]:
    earliest = (
        sa.select(table.c.case_id, table.c.step, moment.label("due_at"))
        .where(moment <= _NOW, table.c.case_id.not_in(_LEFT_OUT))
        .order_by(moment)
        .limit(_REACH)
    )
    return sa.select(earliest.subquery())


_IN_ORDER = "due_at", "case_id", "step"
# Without this limit, PostgreSQL would run both scans again for each case that has just changed.
_DUE = (
    sa.union_all(_due(timers, timers.c.due_at), _due(steps, steps.c.wake_at))
    .order_by(*_IN_ORDER)
    .limit(_REACH)
    .subquery()
)
# It passes over cases that another transaction holds, so it can follow any other lock.
_LOCK_DUE = (
    sa.select(_DUE, cases.c.revision)
    .join(cases, cases.c.id == _DUE.c.case_id)
    .order_by(*_DUE.c[_IN_ORDER])
    .limit(_LIMIT)
    .with_for_update(of=cases, skip_locked=True)
)


def lock_due(
    connection: sa.Connection, now: datetime, limit: int, left_out: Collection[str]
) -> Sequence[Record]:
    """Timers and leases that have run out, earliest first, with their cases locked."""
    # It looks past the first rows, which other nodes may be holding.
    window = {"now": now, "limit": limit, "reach": 4 * limit, "left_out": as_list(left_out)}
    return connection.execute(_LOCK_DUE, window).all()


def topics_with_jobs(connection: sa.Connection, topics: Iterable[str], now: datetime) -> list[str]:
    return list(connection.scalars(_TOPICS_WITH_JOBS, {"topics": as_list(topics), "now": now}))


def of_case(connection: sa.Connection, case_id: str) -> Sequence[Record]:
    query = sa.select(steps).where(steps.c.case_id == case_id)
    return connection.execute(query.order_by(steps.c.since, steps.c.step)).all()
