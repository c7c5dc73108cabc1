"""Removing finished cases, and the record of those that were erased on request."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from msgspec import Struct

from amends.models.cases.cases import cases
from amends.models.cases.follow_ups import follow_ups
from amends.models.cases.messages import IS_THROWN, messages
from amends.models.cases.replays import CLAIM_PART, ReplayRow, replays
from amends.models.cases.signals import signals
from amends.models.cases.undo_records import undo_records
from amends.models.db.bulk import Bulk
from amends.models.db.dialects import as_list, text_list
from amends.models.db.schema import Moment, Name, Record, metadata
from amends.models.feed.alerts import notices
from amends.models.feed.deliveries import deliveries
from amends.models.work.incidents import incidents
from amends.models.work.steps import steps, timers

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
REWRITE_REPLAYS = Bulk(replays, "update")
FORGET_REPLAYS = Bulk(replays, "delete")

_IDS = sa.select(text_list("ids"))
_UNFINISHED: Sequence[tuple[str, sa.Column[str], sa.ColumnElement[bool]]] = (
    ("an open incident", incidents.c.case_id, incidents.c.resolved_at.is_(None)),
    ("a job whose outcome is in doubt", steps.c.case_id, steps.c.kind == "doubt"),
    ("an undo that is running", undo_records.c.case_id, undo_records.c.state == "undoing"),
    ("an open step", steps.c.case_id, sa.true()),
    ("more to run", timers.c.case_id, sa.true()),
    ("a signal still to receive", follow_ups.c.case_id, sa.true()),
    ("a message or signal still to send", follow_ups.c.sender, sa.true()),
    ("a message or signal still to send", signals.c.sender, sa.true()),
    ("a message or signal still to send", messages.c.sender, IS_THROWN),
)


def _having(
    connection: sa.Connection, case: sa.Column[str], ids: Iterable[str], *more: Any
) -> set[str]:
    query = sa.select(case).where(case.in_(_IDS), *more).distinct()
    return set(connection.scalars(query, {"ids": as_list(ids)}))


def unfinished(connection: sa.Connection, ids: Sequence[str]) -> dict[str, str]:
    """Those that have ended and are not yet done with, each with what it has."""
    return {
        case_id: what
        for what, column, condition in reversed(_UNFINISHED)
        for case_id in _having(connection, column, ids, condition)
    }


def undelivered(connection: sa.Connection, ids: Sequence[str]) -> set[str]:
    """Those with an event that a webhook or an alert has yet to take, or with a dead letter."""
    return _having(connection, deliveries.c.case_id, ids) | _having(
        connection, notices.c.case_id, ids
    )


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


def delete_messages_from(connection: sa.Connection, case_id: str) -> list[datetime]:
    """Those that it threw, and that found no taker. Gives the expiry of each that still waited."""
    delete = sa.delete(messages).where(messages.c.sender == case_id)
    return [at for at in connection.scalars(delete.returning(messages.c.expires_at)) if at]


def claims_naming(connection: sa.Connection, case: Record) -> list[ReplayRow]:
    """The stored answers that may hold a job of this case, and so its variables."""
    c = replays.c
    query = sa.select(replays).where(c.at >= case.started_at, c.part == CLAIM_PART)
    found, after = [], ""
    while rows := connection.execute(query.where(c.key > after).order_by(c.key).limit(1000)).all():
        found += [ReplayRow(*row) for row in rows if case.id.encode() in row.result]
        after = rows[-1].key
    return found


def erasure_of(connection: sa.Connection, case_id: str) -> Record | None:
    return connection.execute(sa.select(erasures).where(erasures.c.case_id == case_id)).first()


def all_erasures(connection: sa.Connection) -> Sequence[Record]:
    return connection.execute(sa.select(erasures).order_by(erasures.c.at)).all()
