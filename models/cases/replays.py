"""What the writes that came with an idempotency key have answered."""

from collections.abc import Iterable
from datetime import datetime

import sqlalchemy as sa
from msgspec import Struct

from amends.models.db.bulk import Bulk
from amends.models.db.dialects import as_list, text_list
from amends.models.db.schema import Moment, Name, metadata

replays = sa.Table(
    "replays",
    metadata,
    sa.Column("key", Name, primary_key=True),  # A digest, of the caller too.
    sa.Column("part", sa.Integer, primary_key=True),  # A batch call has one for each item.
    sa.Column("fingerprint", sa.Text, nullable=False),
    sa.Column("result", sa.LargeBinary, nullable=False),
    sa.Column("at", Moment, nullable=False),
    sa.Index("replays_by_age", "at"),
)


class ReplayRow(Struct):
    key: str
    part: int
    fingerprint: str
    result: bytes
    at: datetime


ADD = Bulk(replays, "insert")
SAVE = Bulk(replays, "upsert")
CLAIM_PART = -1
"""Its result is a list of jobs."""

_CUTOFF = sa.bindparam("cutoff", type_=Moment)
_IS_WANTED = replays.c.key.in_(sa.select(text_list("keys")))
_WANTED = sa.select(replays).where(_IS_WANTED)
_FORGET_WANTED = sa.delete(replays).where(_IS_WANTED, replays.c.at < _CUTOFF)
_old = replays.alias()
_FORGET_OLDEST = sa.delete(replays).where(
    sa.tuple_(replays.c.key, replays.c.part).in_(
        sa.select(_old.c.key, _old.c.part)
        .where(_old.c.at < _CUTOFF)
        .order_by(_old.c.at)
        .limit(1000)
        .with_for_update(skip_locked=True)
    )
)


def find_and_forget(
    connection: sa.Connection, cutoff: datetime, keys: Iterable[str]
) -> dict[str, dict[int, ReplayRow]]:
    """Each key's parts. It also removes some that have expired, more than a batch can add."""
    parameters = {"keys": as_list(keys), "cutoff": cutoff}
    connection.execute(_FORGET_OLDEST, {"cutoff": cutoff})
    rows = [ReplayRow(*row) for row in connection.execute(_WANTED, parameters)]
    if any(row.at < cutoff for row in rows):
        connection.execute(_FORGET_WANTED, parameters)
    found: dict[str, dict[int, ReplayRow]] = {}
    for row in rows:
        if row.at >= cutoff:
            found.setdefault(row.key, {})[row.part] = row
    return found


def forget(connection: sa.Connection, key: str) -> None:
    connection.execute(sa.delete(replays).where(replays.c.key == key))


def result_of(connection: sa.Connection, key: str) -> bytes | None:
    result: bytes | None = connection.scalar(
        sa.select(replays.c.result).where(replays.c.key == key)
    )
    return result
