"""Removing finished cases, and the record of those that were erased on request."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from msgspec import Struct

from amends.models.alerts import notices
from amends.models.bulk import Bulk
from amends.models.cases import cases
from amends.models.deliveries import deliveries
from amends.models.dialects import as_list, text_list
from amends.models.incidents import incidents
from amends.models.messages import follow_ups, messages
from amends.models.replays import replays
from amends.models.schema import Moment, Name, Record, metadata
from amends.models.steps import steps, timers
from amends.models.undo_records import undo_records

erasures = sa.Table(
    "erasures",
    metadata,
    sa.Column("case_id", Name, primary_key=True),
    sa.Column("process_key", Name, nullable=False),
    sa.Column("at", Moment, nullable=False),
    sa.Column("actor", Name),
    sa.Column("reason", sa.Text, nullable=False),
    info={"outlives_case": True},
)


class ErasureRow(Struct):
    case_id: str
    process_key: str
    at: datetime
    actor: str | None
    reason: str


class ReplayKey(Struct):
    key: str
    part: int


RECORD_ERASURE = Bulk(erasures, "insert")
FORGET_REPLAYS = Bulk(replays, "delete")

_IDS = sa.select(text_list("ids"))
_UNFINISHED: Sequence[tuple[str, sa.Table, sa.ColumnElement[bool]]] = (
    ("an open incident", incidents, incidents.c.resolved_at.is_(None)),
    ("a job whose outcome is in doubt", steps, steps.c.kind == "doubt"),
    ("an undo that is running", undo_records, undo_records.c.state == "undoing"),
    ("an open step", steps, sa.true()),
    ("more to run", timers, sa.true()),
    ("a message or signal still to send", follow_ups, sa.true()),
)


def _having(connection: sa.Connection, table: sa.Table, ids: Iterable[str], *more: Any) -> set[str]:
    query = sa.select(table.c.case_id).where(table.c.case_id.in_(_IDS), *more).distinct()
    return set(connection.scalars(query, {"ids": as_list(ids)}))


def unfinished(connection: sa.Connection, ids: Sequence[str]) -> dict[str, str]:
    """Those that have ended and are not yet done with, each with what it has."""
    return {
        case_id: what
        for what, table, condition in reversed(_UNFINISHED)
        for case_id in _having(connection, table, ids, condition)
    }


def undelivered(connection: sa.Connection, ids: Sequence[str]) -> set[str]:
    """Those with an event that a webhook or an alert has yet to take, or with a dead letter."""
    return _having(connection, deliveries, ids) | _having(connection, notices, ids)


def ended_before(
    connection: sa.Connection,
    process_key: str,
    state: str,
    moment: datetime,
    between: tuple[str, str],
    limit: int,
) -> list[str]:
    """Ids sort by start, so the upper bound keeps the index scan off the cases that are kept."""
    # Compared as a whole, so that no plan walks the primary key through other states.
    order = cases.c.process_key, cases.c.state, cases.c.id
    query = sa.select(cases.c.id).where(
        sa.tuple_(*order) > (process_key, state, between[0]),
        sa.tuple_(*order) < (process_key, state, between[1] + "g"),  # After every hex digit.
        cases.c.ended_at <= moment,
    )
    return list(connection.scalars(query.order_by(*order).limit(limit)))


def lock_free(connection: sa.Connection, ids: Iterable[str]) -> Sequence[Record]:
    """Passes over those that another transaction holds."""
    columns = (column for column in cases.c if column is not cases.c.workflow)
    query = sa.select(*columns).where(cases.c.id.in_(_IDS)).with_for_update(skip_locked=True)
    return connection.execute(query, {"ids": as_list(ids)}).all()


def delete_cases(connection: sa.Connection, ids: Iterable[str]) -> None:
    connection.execute(sa.delete(cases).where(cases.c.id.in_(_IDS)), {"ids": as_list(ids)})


def delete_messages_for(connection: sa.Connection, key: str) -> None:
    """Those that found no taker, unless some other case has the same key."""
    is_shared = sa.exists().where(cases.c.business_key == key)
    connection.execute(sa.delete(messages).where(messages.c.key == key, ~is_shared))


def replayed_claims(connection: sa.Connection, case: Record) -> list[ReplayKey]:
    """The stored answers that hold a job of this case, and so its variables."""
    query = sa.select(replays).where(replays.c.at >= case.started_at)
    marks = case.id.encode(), b'"variables"'
    found, after = [], ("", 0)
    while rows := connection.execute(
        query.where(sa.tuple_(replays.c.key, replays.c.part) > after)
        .order_by(replays.c.key, replays.c.part)
        .limit(1000)
    ).all():
        found += [ReplayKey(r.key, r.part) for r in rows if all(m in r.result for m in marks)]
        after = rows[-1].key, rows[-1].part
    return found


def erasure_of(connection: sa.Connection, case_id: str) -> Record | None:
    return connection.execute(sa.select(erasures).where(erasures.c.case_id == case_id)).first()


def all_erasures(connection: sa.Connection) -> Sequence[Record]:
    return connection.execute(sa.select(erasures).order_by(erasures.c.at)).all()
