"""Signals that some case has yet to hear. Each is one row, however many listen.

A subscription's `heard` is the id of the last signal before it, so it is owed the later ones.
"""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from msgspec import Struct

from amends.models.cases.cases import case_values, signal_values
from amends.models.cases.follow_ups import IS_READY, follow_ups
from amends.models.cases.messages import IS_THROWN, TAKES_MESSAGE, messages, subscriptions
from amends.models.db.bulk import Bulk
from amends.models.db.dialects import Dialect, as_list, text_list
from amends.models.db.schema import Moment, Name, Record, Serial, metadata
from amends.models.work.steps import timers

signals = sa.Table(
    "signals",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("name", Name, nullable=False),
    sa.Column("variables", sa.LargeBinary, nullable=False),
    sa.Column("sent_at", Moment, nullable=False),
    sa.Column("sent_by", sa.Text),
    sa.Column("sender", Name),  # The case that threw it.
    sa.Column("chain", sa.Text),  # JSON
    sa.Index("signals_by_name", "name", "id"),
    sa.Index("signals_by_time", "sent_at", "id"),
    sqlite_autoincrement=True,
)


class ValueRow(Struct):
    signal: int
    digest: str
    content: bytes


KEEP_VALUES = Bulk(signal_values, "insert_missing")

_LOCK = "signals"
_LEFT_OUT = sa.select(text_list("left_out"))
_NOW = sa.bindparam("now", type_=Moment)
_LIMIT = sa.bindparam("limit", type_=sa.Integer)
_NAME, _ID = sa.bindparam("name", type_=sa.Text), sa.bindparam("id", type_=sa.BigInteger)
_IS_SOUND = subscriptions.c.case_id.not_in(_LEFT_OUT)


def _owed(name: Any, signal_id: Any) -> sa.Select[str, int]:
    return sa.select(subscriptions.c.case_id, subscriptions.c.step).where(
        subscriptions.c.kind == sa.literal_column("'signal'"),
        subscriptions.c.name == name,
        subscriptions.c.heard < signal_id,
    )


def _is_owed(signal: Any, *conditions: Any) -> sa.ColumnElement[bool]:
    """A subquery with a limit, so that the planner looks for one listener and never reads all."""
    owed = _owed(signal.c.name, signal.c.id).with_only_columns(subscriptions.c.step)
    return owed.where(*conditions).limit(1).correlate(signal).scalar_subquery().is_not(None)


def _heard_by_all() -> sa.Executable:
    """A case that is behind may yet come to wait for a signal, so that stays until none is.

    It is one statement, so a case that is just moving on shows in one of these places.
    """
    other, old = signals.alias(), signals.alias()
    is_due = timers.c.due_at <= _NOW, timers.c.case_id.not_in(_LEFT_OUT)
    first_ids = (
        sa.select(other.c.id).where(_is_owed(other, _IS_SOUND)).order_by(other.c.id).limit(1),
        sa.select(sa.func.min(messages.c.after_signal) + 1).where(IS_THROWN),
        sa.select(sa.func.min(messages.c.after_signal) + 1)
        .join(subscriptions, TAKES_MESSAGE)
        .where(_IS_SOUND),
        sa.select(sa.func.min(follow_ups.c.signal)).where(IS_READY),
        # A case that has given up its turn.
        sa.select(timers.c.step).where(timers.c.step == 0, *is_due).limit(1),
    )
    first_timer = sa.select(timers.c.due_at).where(*is_due).order_by(timers.c.due_at).limit(1)
    never = sa.literal_column(str(2**63 - 1), sa.BigInteger)
    heard = sa.select(old.c.id).where(
        *(old.c.id < sa.func.coalesce(each.scalar_subquery(), never) for each in first_ids),
        sa.func.coalesce(old.c.sent_at < first_timer.scalar_subquery(), sa.true()),
        ~_is_owed(old),
    )
    some = heard.order_by(old.c.id).limit(_LIMIT).with_for_update(of=old, skip_locked=True)
    return sa.delete(signals).where(signals.c.id.in_(some)).returning(signals.c.id)


_ADD = sa.insert(signals).returning(signals.c.id)
_NEWEST = sa.select(signals.c.id, signals.c.sent_at).order_by(signals.c.id.desc()).limit(1)
_LAST_BEFORE = (
    sa.select(signals.c.id)
    .where(signals.c.sent_at < _NOW)
    .order_by(signals.c.sent_at.desc(), signals.c.id.desc())
    .limit(1)
)
_NEXT = (
    sa.select(signals)
    .where(signals.c.name == _NAME, signals.c.id > _ID)
    .order_by(signals.c.id)
    .limit(1)
)
_UNHEARD = (
    sa.select(signals.c.name, signals.c.id, sa.func.length(signals.c.variables).label("size"))
    .where(_is_owed(signals, _IS_SOUND))
    .order_by(signals.c.id)
    .limit(_LIMIT)
)
_OWED = _owed(_NAME, _ID).where(_IS_SOUND).limit(_LIMIT)
_HEARD_BY_ALL = _heard_by_all()
_GIVEN_SIGNALS = sa.select(sa.cast(text_list("signals"), sa.BigInteger))
_UNUSED_VALUES = sa.delete(signal_values).where(
    signal_values.c.signal.in_(_GIVEN_SIGNALS),
    ~sa.exists().where(signals.c.id == signal_values.c.signal),
    ~sa.exists().where(case_values.c.signal == signal_values.c.signal),
)
_WITH_VALUES = sa.select(signal_values.c.signal).where(signal_values.c.signal.in_(_GIVEN_SIGNALS))
_BEHIND = sa.union(
    sa.select(timers.c.step).where(
        timers.c.case_id == sa.bindparam("case_id"), timers.c.step > 0, timers.c.due_at <= _NOW
    ),
    sa.select(subscriptions.c.step).where(
        subscriptions.c.case_id == sa.bindparam("case_id"),
        sa.exists().where(TAKES_MESSAGE)
        | sa.exists().where(
            subscriptions.c.kind == "signal",
            signals.c.name == subscriptions.c.name,
            signals.c.id > subscriptions.c.heard,
        ),
    ),
)


def add(connection: sa.Connection, dialect: Dialect, **columns: Any) -> int:
    """Ids must commit in order, since a listener that has heard one never looks at a lower one."""
    dialect.lock(connection, _LOCK)
    signal_id: int = connection.execute(_ADD, columns).scalar_one()
    return signal_id


def newest(connection: sa.Connection) -> Record | None:
    return connection.execute(_NEWEST).first()


def last_before(connection: sa.Connection, moment: datetime) -> int:
    return connection.scalar(_LAST_BEFORE, {"now": moment}) or 0


def next_after(connection: sa.Connection, name: str, heard: int) -> Record | None:
    return connection.execute(_NEXT, {"name": name, "id": heard}).first()


def unheard(connection: sa.Connection, limit: int, left_out: Collection[str]) -> Sequence[Record]:
    return connection.execute(_UNHEARD, {"limit": limit, "left_out": as_list(left_out)}).all()


def owed(
    connection: sa.Connection, signal: Record, limit: int, left_out: Collection[str]
) -> Sequence[Record]:
    """The steps that have yet to hear it."""
    asked = {"name": signal.name, "id": signal.id, "limit": limit, "left_out": as_list(left_out)}
    return connection.execute(_OWED, asked).all()


def steps_behind(connection: sa.Connection, case_id: str, now: datetime) -> list[int]:
    """Those of one case for which a time, a message or a signal has come."""
    return list(connection.scalars(_BEHIND, {"case_id": case_id, "now": now}))


def listening(connection: sa.Connection, name: str) -> Sequence[Record]:
    """How many steps wait for it at each element."""
    c = subscriptions.c
    query = sa.select(c.version_id, c.element, sa.func.count().label("size"))
    query = query.where(c.kind == "signal", c.name == name)
    return connection.execute(query.group_by(c.version_id, c.element)).all()


def remove_heard(
    connection: sa.Connection, dialect: Dialect, now: datetime, left_out: Collection[str]
) -> int:
    asked = {"now": now, "limit": 1000, "left_out": as_list(left_out)}
    removed = connection.scalars(_HEARD_BY_ALL, asked).all()
    drop_unused_values(connection, dialect, removed)
    return len(removed)


def values_used_by(connection: sa.Connection, case_ids: Iterable[str]) -> Sequence[int]:
    c = case_values.c
    query = sa.select(c.signal).where(c.case_id.in_(sa.select(text_list("ids"))), c.signal > 0)
    return connection.scalars(query.distinct(), {"ids": as_list(case_ids)}).all()


def drop_unused_values(connection: sa.Connection, dialect: Dialect, ids: Sequence[int]) -> None:
    asked = {"signals": as_list(map(str, ids))}
    if ids and connection.execute(_WITH_VALUES.limit(1), asked).first():
        # Or two transactions that remove the last two users would each see the other's.
        dialect.lock(connection, _LOCK)
        connection.execute(_UNUSED_VALUES, asked)
