"""Commands that follow a commit, each to run once."""

from collections.abc import Collection, Sequence
from typing import Any

import sqlalchemy as sa
from msgspec import Struct

from amends.models.db.bulk import Bulk
from amends.models.db.schema import Name, Record, Serial, metadata, partial_index

follow_ups = sa.Table(
    "follow_ups",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("case_id", Name),  # The case that it goes to, if that is known yet.
    sa.Column("command", sa.LargeBinary, nullable=False),
    sa.Column("sender", Name),
    sa.Column("signal", sa.BigInteger),  # The signal for which it starts a case.
    sa.Column("held_for", Name),  # The stopped chain that it belongs to.
    partial_index("follow_ups_ready", "id", where="held_for IS NULL"),
    sqlite_autoincrement=True,
)


class FollowUpRow(Struct):
    command: bytes
    sender: str | None
    signal: int | None = None
    held_for: str | None = None


ADD = Bulk(follow_ups, "insert")
REMOVE = Bulk(follow_ups, "delete")
IS_READY = follow_ups.c.held_for.is_(None)


def lock_ready(
    connection: sa.Connection, limit: int, left_out: Collection[str]
) -> Sequence[Record]:
    query = _ready(left_out).limit(limit)
    return connection.execute(query.with_for_update(skip_locked=True)).all()


def ready_ids(connection: sa.Connection, limit: int, left_out: Collection[str]) -> Sequence[int]:
    """Also those that another node has locked."""
    query = _ready(left_out).with_only_columns(follow_ups.c.id)
    return connection.scalars(query.limit(limit)).all()


def _ready(left_out: Collection[str]) -> sa.Select[Any]:
    taker = follow_ups.c.case_id
    is_wanted = sa.or_(taker.is_(None), taker.not_in(left_out))
    return sa.select(follow_ups).where(IS_READY, is_wanted).order_by(follow_ups.c.id)
