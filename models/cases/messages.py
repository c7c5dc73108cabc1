"""What cases listen for, messages that have found no taker, and commands that follow a commit."""

from collections.abc import Collection, Sequence
from datetime import datetime

import sqlalchemy as sa
from msgspec import Struct

from amends.models.db.bulk import Bulk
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
    sa.Index("subscriptions_by_name", "kind", "name", "key"),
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
    sa.Column("state", sa.Text, nullable=False),  # kept, expired, or refused if a case threw it
    sa.Column("expires_at", Moment),
    sa.Column("refusal", sa.Text),
    sa.Column("sender", Name),  # The case that threw it, which it may outlive.
    partial_index("messages_kept", "expires_at", where="expires_at IS NOT NULL"),
    sqlite_autoincrement=True,
)

follow_ups = sa.Table(
    "follow_ups",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("case_id", Name),  # The case that it goes to, if that is known yet.
    sa.Column("command", sa.LargeBinary, nullable=False),
    sa.Column("sender", Name),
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
    refusal: str | None = None


class FollowUpRow(Struct):
    case_id: str | None
    command: bytes
    sender: str | None


class ById(Struct):
    id: int


SUBSCRIBE = Bulk(subscriptions, "upsert")
UNSUBSCRIBE = Bulk(subscriptions, "delete")
KEEP = Bulk(messages, "insert")
REMOVE = Bulk(messages, "delete")
ADD_FOLLOW_UPS = Bulk(follow_ups, "insert")
REMOVE_FOLLOW_UPS = Bulk(follow_ups, "delete")

_TAKES_KEPT = sa.and_(
    subscriptions.c.kind == "message",
    subscriptions.c.name == messages.c.name,
    subscriptions.c.key == messages.c.key,
    messages.c.expires_at > sa.bindparam("now", type_=Moment),
)
DELIVERABLE = sa.select(messages.c.id).join(subscriptions, _TAKES_KEPT)


def listeners(
    connection: sa.Connection,
    kind: str,
    name: str,
    key: str | None = None,
    limit: int | None = None,
    case_id: str | None = None,
) -> Sequence[Record]:
    query = sa.select(subscriptions).where(
        subscriptions.c.kind == kind, subscriptions.c.name == name
    )
    if key is not None:
        query = query.where(subscriptions.c.key == key)
    if case_id is not None:
        query = query.where(subscriptions.c.case_id == case_id)
    return connection.execute(query.limit(limit)).all()


def awaited_by(connection: sa.Connection, case_id: str) -> Sequence[Record]:
    query = sa.select(subscriptions).where(subscriptions.c.case_id == case_id)
    return connection.execute(query.order_by(subscriptions.c.since, subscriptions.c.step)).all()


def lock_deliverable(
    connection: sa.Connection, now: datetime, limit: int, left_out: Collection[str]
) -> Sequence[Record]:
    """Kept messages beside the steps that could take them: the oldest of each come first."""
    query = (
        DELIVERABLE.add_columns(
            messages.c.variables, messages.c.sent_by, subscriptions.c.case_id, subscriptions.c.step
        )
        .where(subscriptions.c.case_id.not_in(left_out))
        .order_by(messages.c.expires_at, messages.c.id, subscriptions.c.since, subscriptions.c.step)
        .limit(limit)
        .with_for_update(of=messages, skip_locked=True)
    )
    return connection.execute(query, {"now": now}).all()


def expire(connection: sa.Connection, now: datetime, limit: int) -> int:
    due = sa.select(messages.c.id).where(messages.c.expires_at <= now).limit(limit)
    update = sa.update(messages).where(messages.c.id.in_(due.with_for_update(skip_locked=True)))
    return connection.execute(update.values(state="expired", expires_at=None)).rowcount


def lock_message(connection: sa.Connection, message_id: int) -> Record | None:
    query = sa.select(messages).where(messages.c.id == message_id)
    return connection.execute(query.with_for_update()).first()


def lock_follow_ups(
    connection: sa.Connection, limit: int, left_out: Collection[str]
) -> Sequence[Record]:
    taker = follow_ups.c.case_id
    query = (
        sa.select(follow_ups)
        .where(sa.or_(taker.is_(None), taker.not_in(left_out)))
        .order_by(follow_ups.c.id)
    )
    return connection.execute(query.limit(limit).with_for_update(skip_locked=True)).all()
