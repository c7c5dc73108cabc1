"""Cases: the serialized workflow, what is saved apart from it, and what keeps a case unique."""

import hashlib
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from msgspec import Struct

from amends.models.db.bulk import Bulk
from amends.models.db.dialects import as_list, text_list
from amends.models.db.planning import is_found
from amends.models.db.schema import Moment, Name, Record, metadata, partial_index

cases = sa.Table(
    "cases",
    metadata,
    sa.Column("id", Name, primary_key=True),  # Sorts by the time of the start.
    sa.Column("version_id", sa.Integer, nullable=False),
    sa.Column("process_key", Name, nullable=False),
    sa.Column("business_key", Name),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("revision", sa.BigInteger, nullable=False),
    sa.Column("workflow", sa.LargeBinary, nullable=False),
    sa.Column("started_at", Moment, nullable=False),
    sa.Column("ended_at", Moment),
    sa.Column("folded_key", Name),  # As the search compares it.
    partial_index("cases_by_folded_key", "folded_key", where="folded_key IS NOT NULL"),
    sa.Index("cases_by_state", "process_key", "state", "id"),
    partial_index("cases_by_key", "business_key", "process_key", where="business_key IS NOT NULL"),
)

case_parts = sa.Table(
    "case_parts",
    metadata,
    sa.Column("case_id", Name, primary_key=True),
    sa.Column("part", sa.BigInteger, primary_key=True),
    sa.Column("owner", sa.BigInteger, nullable=False),
    sa.Column("tokens", sa.LargeBinary, nullable=False),
    sa.Index("case_parts_by_owner", "owner", "case_id"),
)

case_values = sa.Table(
    "case_values",
    metadata,
    sa.Column("case_id", Name, primary_key=True),
    sa.Column("digest", Name, primary_key=True),
    sa.Column("content", sa.LargeBinary, nullable=False),
    sa.Column("signal", sa.BigInteger),  # If set, the content is in signal_values.
    partial_index("case_values_by_signal", "signal", where="signal IS NOT NULL"),
)

# The large values of a signal, stored once for all the cases that have heard it.
signal_values = sa.Table(
    "signal_values",
    metadata,
    sa.Column("signal", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("digest", Name, primary_key=True),
    sa.Column("content", sa.LargeBinary, nullable=False),
)

case_search = sa.Table(
    "case_search",
    metadata,
    sa.Column("case_id", Name, primary_key=True),
    sa.Column("name", Name, primary_key=True),
    sa.Column("value", Name),
    sa.Column("is_number", sa.Boolean, nullable=False, server_default=sa.false()),
)

# What the search looks through: each indexed text, from each of its words on.
case_terms = sa.Table(
    "case_terms",
    metadata,
    sa.Column("case_id", Name, primary_key=True),
    sa.Column("term", Name, primary_key=True),
    sa.Column("name", Name, primary_key=True),
    sa.Index("case_terms_by_term", "term", "case_id"),
)

case_keys = sa.Table(
    "case_keys",
    metadata,
    sa.Column("business_key", Name, primary_key=True),
    sa.Column("process_key", Name, primary_key=True),
    sa.Column("case_id", Name, nullable=False),
)

requests = sa.Table(
    "requests",
    metadata,
    sa.Column("id", Name, primary_key=True),  # A digest: callers put claim numbers in their ids.
    sa.Column("case_id", Name),
    sa.Column("at", Moment, nullable=False),
    sa.Index("requests_by_age", "at"),
    info={"outlives_case": True},  # A start that is repeated must still start nothing.
)

NEVER_OLD = datetime(9000, 1, 1, tzinfo=UTC)
"""The `at` of a request that no retention period may remove."""

# The keys that may be used once ever, of cases that have been removed.
spent_keys = sa.Table("spent_keys", metadata, sa.Column("digest", Name, primary_key=True))


class SpentRow(Struct):
    digest: str


class KeyRow(Struct):
    business_key: str
    process_key: str
    case_id: str


class RequestRow(Struct):
    id: str
    case_id: str | None
    at: datetime


SAVE = Bulk(cases, "upsert", changing=("version_id", "state", "revision", "workflow", "ended_at"))
SAVE_PARTS = Bulk(case_parts, "upsert", changing=("tokens",))
REMOVE_PARTS = Bulk(case_parts, "delete")
KEEP_VALUES = Bulk(case_values, "insert_missing")
SAVE_SEARCH = Bulk(case_search, "upsert")
ADD_TERMS = Bulk(case_terms, "insert_missing")
REMOVE_TERMS = Bulk(case_terms, "delete")
TAKE_KEYS = Bulk(case_keys, "insert")
FREE_KEYS = Bulk(case_keys, "delete")
SPEND_KEYS = Bulk(spent_keys, "insert_missing")
ADD_REQUESTS = Bulk(requests, "insert")

_BY_IDS = sa.select(cases).where(cases.c.id.in_(sa.select(text_list("ids")))).order_by(cases.c.id)
_BY_ID = sa.select(cases).where(cases.c.id == sa.bindparam("id"))
_LOCK = _BY_IDS.with_for_update(of=cases)
_KEYS = sa.select(case_keys).where(case_keys.c.business_key.in_(sa.select(text_list("keys"))))
_REQUESTS = sa.select(requests).where(requests.c.id.in_(sa.select(text_list("ids"))))
_KEY = text_list("keys")
_HAS_KEY = cases.c.business_key == _KEY, cases.c.process_key == sa.bindparam("process")
_USED_KEYS: sa.CompoundSelect[Any, Any] = sa.union_all(
    sa.select(_KEY, sa.null()).where(is_found(cases, *_HAS_KEY)),
    sa.select(sa.null(), spent_keys.c.digest).where(
        spent_keys.c.digest.in_(sa.select(text_list("digests")))
    ),
)
_PARTS = sa.select(case_parts).where(case_parts.c.case_id == sa.bindparam("case_id"))
_PART = _PARTS.where(case_parts.c.part == sa.bindparam("part"))
_PARTS_OF = _PARTS.where(case_parts.c.owner == sa.bindparam("owner")).order_by(case_parts.c.part)
_LOCK_FREE = (
    sa.select(cases.c.id.label("case_id"), cases.c.revision)
    .where(cases.c.id.in_(sa.select(text_list("ids"))))
    .with_for_update(of=cases, skip_locked=True)
)


def _signal_value(signal: object, digest: object) -> sa.Select[bytes]:
    c = signal_values.c
    return sa.select(c.content).where(c.signal == signal, c.digest == digest)


_VALUE = sa.select(
    sa.func.coalesce(
        _signal_value(case_values.c.signal, case_values.c.digest).scalar_subquery(),
        case_values.c.content,
    )
).where(
    case_values.c.case_id == sa.bindparam("case_id"), case_values.c.digest == sa.bindparam("digest")
)


def lock_free(connection: sa.Connection, ids: Iterable[str]) -> Sequence[Record]:
    """Passes over those that another transaction holds, so it can follow any other lock."""
    return connection.execute(_LOCK_FREE, {"ids": as_list(ids)}).all()


def lock(connection: sa.Connection, ids: Iterable[str]) -> Sequence[Record]:
    """In id order, so that two batches never wait for each other."""
    return connection.execute(_LOCK, {"ids": as_list(ids)}).all()


def read(connection: sa.Connection, ids: Iterable[str]) -> Sequence[Record]:
    return connection.execute(_BY_IDS, {"ids": as_list(ids)}).all()


def find(connection: sa.Connection, case_id: str) -> Record | None:
    return connection.execute(_BY_ID, {"id": case_id}).first()


def part(connection: sa.Connection, case_id: str, number: int) -> Record | None:
    return connection.execute(_PART, {"case_id": case_id, "part": number}).first()


def parts_of(connection: sa.Connection, case_id: str, owner: int) -> Sequence[Record]:
    return connection.execute(_PARTS_OF, {"case_id": case_id, "owner": owner}).all()


def large_value(connection: sa.Connection, case_id: str, digest: str) -> bytes:
    content: bytes = connection.execute(_VALUE, {"case_id": case_id, "digest": digest}).scalar_one()
    return content


def signal_value(connection: sa.Connection, signal: int, digest: str) -> bytes:
    content: bytes = connection.execute(_signal_value(signal, digest)).scalar_one()
    return content


def key_holders(connection: sa.Connection, keys: Iterable[str]) -> dict[str, dict[str, str]]:
    """For each business key, the case that holds it in each process."""
    holders: dict[str, dict[str, str]] = {}
    for row in connection.execute(_KEYS, {"keys": as_list(keys)}):
        holders.setdefault(row.business_key, {})[row.process_key] = row.case_id
    return holders


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def key_digest(process_key: str, business_key: str) -> str:
    return digest_of(f"{process_key}\n{business_key}")


def used_keys(connection: sa.Connection, process_key: str, keys: Iterable[str]) -> set[str]:
    """One statement, so a case that is just being removed is seen in one of the two tables."""
    by_digest = {key_digest(process_key, key): key for key in keys}
    given = {"process": process_key, "keys": as_list(by_digest.values())}
    rows = connection.execute(_USED_KEYS, given | {"digests": as_list(by_digest)})
    return {key or by_digest[digest] for key, digest in rows}


def earlier_requests(connection: sa.Connection, ids: Iterable[str]) -> dict[str, RequestRow]:
    by_digest = {digest_of(each): each for each in ids}
    rows = connection.execute(_REQUESTS, {"ids": as_list(by_digest)})
    return {by_digest[row.id]: RequestRow(*row) for row in rows}


def change_key(connection: sa.Connection, case_id: str, key: str, folded: str) -> None:
    """Apart from SAVE, so that an ordinary step does not write these columns again."""
    update = sa.update(cases).where(cases.c.id == case_id)
    connection.execute(update.values(business_key=key, folded_key=folded))
