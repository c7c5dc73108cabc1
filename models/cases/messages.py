"""What cases listen for, and the messages that have not yet found a taker."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from functools import cache
from typing import Any

import sqlalchemy as sa
from msgspec import Struct

from amends.models.db.bulk import Bulk
from amends.models.db.dialects import as_list, text_list
from amends.models.db.schema import Moment, Name, Record, Serial, metadata, partial_index, step_key

subscriptions = sa.Table(
    "subscriptions",
    metadata,
    *step_key(),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("name", Name, nullable=False),
    sa.Column("key", Name),
    sa.Column("version_id", sa.Integer, nullable=False),
    sa.Column("element", Name, nullable=False),
    sa.Column("since", Moment, nullable=False),
    sa.Column("heard", sa.BigInteger, nullable=False, server_default="0"),
    sa.Index("subscriptions_by_name", "kind", "name", "key"),
    partial_index("subscriptions_by_signal", "name", "heard", where="kind = 'signal'"),
)

messages = sa.Table(
    "messages",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("name", Name, nullable=False),
    sa.Column("key", Name),
    sa.Column("variables", sa.LargeBinary, nullable=False),
    sa.Column("sent_at", Moment, nullable=False),
    sa.Column("sent_by", sa.Text),
    # kept or expired. One that a case threw is thrown until it is routed, and may then be refused.
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("expires_at", Moment),
    sa.Column("refusal", sa.Text),
    sa.Column("sender", Name),  # The case that threw it, which it may outlive.
    sa.Column("after_signal", sa.BigInteger, nullable=False, server_default="0"),
    sa.Column("chain", sa.Text),  # JSON
    sa.Column("only_for", Name),
    # Of what came in an application's transaction and was refused: start, message or task.
    sa.Column("kind", sa.Text),
    sa.Column("command", sa.LargeBinary),  # Of such a start, so that it can be sent again.
    partial_index("messages_promised", "sent_at", where="kind IS NOT NULL"),
    partial_index("messages_kept", "expires_at", where="expires_at IS NOT NULL"),
    partial_index("messages_in_order", "name", "key", "id", where="expires_at IS NOT NULL"),
    partial_index("messages_thrown", "id", where="state = 'thrown'"),
    sqlite_autoincrement=True,
)


class MessageRow(Struct):
    name: str
    key: str | None
    variables: bytes
    sent_at: datetime
    sent_by: str | None
    state: str
    expires_at: datetime | None
    sender: str | None
    after_signal: int
    chain: str | None = None
    only_for: str | None = None


class RefusedPromise(Struct):
    name: str
    key: str | None
    variables: bytes
    sent_at: datetime
    sent_by: str
    refusal: str
    sender: str | None
    kind: str
    command: bytes | None
    state: str = "refused"


class Settled(Struct):
    id: int
    state: str
    expires_at: datetime | None
    refusal: str | None


class ById(Struct):
    id: int


SUBSCRIBE = Bulk(subscriptions, "upsert")
UNSUBSCRIBE = Bulk(subscriptions, "delete")
KEEP = Bulk(messages, "insert")
LIST_REFUSED = Bulk(messages, "insert")
REMOVE = Bulk(messages, "delete")
SETTLE = Bulk(messages, "update")

# Written out, since a partial index serves only a condition that the planner can read.
IS_THROWN = messages.c.state == sa.literal_column("'thrown'")
_IS_KEPT = messages.c.state == sa.literal_column("'kept'")
_HAS_NOT_EXPIRED = messages.c.expires_at > sa.bindparam("now", type_=Moment)
TAKES_MESSAGE = sa.and_(
    subscriptions.c.kind == "message",
    subscriptions.c.name == messages.c.name,
    subscriptions.c.key == messages.c.key,
    _HAS_NOT_EXPIRED,
)
DELIVERABLE = sa.select(messages.c.id).join(subscriptions, TAKES_MESSAGE).where(_IS_KEPT)
_LOCK_FREE = (
    sa.select(messages)
    .where(messages.c.id.in_(sa.select(sa.cast(text_list("ids"), sa.BigInteger))))
    .with_for_update(of=messages, skip_locked=True)
)


def address(name: str, key: str, after: int) -> str:
    """Names the next message with this name and key, as one text for `next_ids`."""
    return f"{after:020}{len(name):03}{name}{key}"


def _next_ids() -> sa.Select[str, int]:
    asked = text_list("addresses")

    def number(span: str) -> sa.ColumnElement[int]:
        return sa.cast(sa.func.substr(asked, sa.text(span)), sa.BigInteger)

    length, start = sa.cast(number("21, 3"), sa.Integer), sa.literal_column("24", sa.Integer)
    first = sa.select(messages.c.id).where(
        messages.c.name == sa.func.substr(asked, start, length),
        messages.c.key == sa.func.substr(asked, start + length),
        messages.c.id > number("1, 20"),
        _HAS_NOT_EXPIRED,
    )
    # In the order of the whole index, so that no plan walks the primary key instead.
    in_order = first.order_by(messages.c.name, messages.c.key, messages.c.id)
    return sa.select(asked, in_order.limit(1).scalar_subquery())


_NEXT_IDS = _next_ids()


def listeners(
    connection: sa.Connection,
    kind: str,
    name: str,
    key: str | None = None,
    limit: int | None = None,
    case_id: str | None = None,
) -> Sequence[Record]:
    wanted = {"kind": kind, "name": name, "key": key, "case_id": case_id}
    given = {column: value for column, value in wanted.items() if value is not None}
    return connection.execute(_listeners(tuple(given), limit), given).all()


@cache
def _listeners(columns: tuple[str, ...], limit: int | None) -> sa.Select[*tuple[Any, ...]]:
    equal = (subscriptions.c[column] == sa.bindparam(column) for column in columns)
    return sa.select(subscriptions).where(*equal).limit(limit)


_AWAITED = (
    sa.select(subscriptions)
    .where(subscriptions.c.case_id == sa.bindparam("case"))
    .order_by(subscriptions.c.since, subscriptions.c.step)
)


def awaited_by(connection: sa.Connection, case_id: str) -> Sequence[Record]:
    return connection.execute(_AWAITED, {"case": case_id}).all()


def deliverable(
    connection: sa.Connection, now: datetime, limit: int, left_out: Collection[str]
) -> Sequence[Record]:
    """The steps that could take a kept message: by the oldest message, then the oldest step."""
    step = subscriptions.c.since, subscriptions.c.case_id, subscriptions.c.step
    query = (
        DELIVERABLE.with_only_columns(*step, maintain_column_froms=True)
        .where(subscriptions.c.case_id.not_in(left_out))
        .group_by(*step)
        .order_by(sa.func.min(messages.c.id), *step)
    )
    return connection.execute(query.limit(limit), {"now": now}).all()


def next_ids(connection: sa.Connection, addresses: Iterable[str], now: datetime) -> dict[str, int]:
    rows = connection.execute(_NEXT_IDS, {"addresses": as_list(addresses), "now": now})
    return {asked: found for asked, found in rows if found is not None}


def lock_free(connection: sa.Connection, ids: Iterable[int]) -> dict[int, Record]:
    """Without those that another transaction holds, or has removed."""
    rows = connection.execute(_LOCK_FREE, {"ids": as_list(map(str, ids))})
    return {row.id: row for row in rows}


def thrown(connection: sa.Connection, limit: int) -> Sequence[Record]:
    c = messages.c
    query = sa.select(c.id, c.name, c.key, c.sender, c.only_for).where(IS_THROWN)
    return connection.execute(query.order_by(c.id).limit(limit)).all()


def expire(connection: sa.Connection, now: datetime, limit: int) -> int:
    due = sa.select(messages.c.id).where(messages.c.expires_at <= now, _IS_KEPT).limit(limit)
    update = sa.update(messages).where(messages.c.id.in_(due.with_for_update(skip_locked=True)))
    return connection.execute(update.values(state="expired", expires_at=None)).rowcount


def lock_message(connection: sa.Connection, message_id: int) -> Record | None:
    query = sa.select(messages).where(messages.c.id == message_id, ~IS_THROWN)
    return connection.execute(query.with_for_update()).first()
