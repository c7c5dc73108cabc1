"""The outbox: one row for each commit, which names the history entries that it added.

Ids are drawn before the commit, so a lower one may become visible later. A row therefore gets its
place in the feed only afterwards. Rows follow one another from position 1, but some positions hold
no event: undo records share the numbers of a case's history, and cases are removed.
"""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime

import sqlalchemy as sa
from msgspec import Struct

from amends.models.cases.cases import cases
from amends.models.cases.history import history
from amends.models.db.bulk import Bulk
from amends.models.db.dialects import as_list, text_list
from amends.models.db.schema import Moment, Record, Serial, metadata, partial_index

outbox = sa.Table(
    "outbox",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("spans", sa.Text, nullable=False),  # JSON
    sa.Column("size", sa.Integer, nullable=False),
    sa.Column("at", Moment, nullable=False),
    # Of its first entry. The last placed row tells where the feed goes on: never delete it.
    sa.Column("position", sa.BigInteger),
    partial_index("outbox_unplaced", "id", where="position IS NULL"),
    partial_index("outbox_placed", "position", where="position IS NOT NULL"),
)

Span = tuple[str, int, int]
"""A case, and the numbers of the first and the last of a run of its history entries."""


class OutboxRow(Struct):
    spans: str
    size: int
    at: datetime


class PlaceRow(Struct):
    id: int
    position: int


ADD = Bulk(outbox, "insert")
PLACE = Bulk(outbox, "update")

_position = outbox.c.position
_PLACED = sa.select(outbox).where(_position.is_not(None))
_UNPLACED = sa.select(outbox.c.id, outbox.c.size).where(_position.is_(None)).order_by(outbox.c.id)
_LAST = _PLACED.with_only_columns(_position + outbox.c.size - 1).order_by(_position.desc()).limit(1)
_HEAD = sa.select(
    sa.func.coalesce(_LAST.scalar_subquery(), 0),
    _UNPLACED.with_only_columns(outbox.c.id).limit(1).scalar_subquery().is_not(None),
)

# A span travels as one text, with numbers of a fixed width, so that all are one parameter.
_WIDTH = 19
_SPAN = text_list("spans")
_FIRST_NUMBER, _LAST_NUMBER = (
    sa.cast(sa.func.substr(_SPAN, start, _WIDTH), sa.BigInteger) for start in (1, _WIDTH + 1)
)
IN_SPANS = sa.and_(
    history.c.case_id == sa.func.substr(_SPAN, 2 * _WIDTH + 1),
    history.c.number.between(_FIRST_NUMBER, _LAST_NUMBER),
)
_ENTRIES = sa.select(
    history, cases.c.business_key, cases.c.version_id.label("case_version_id")
).where(IN_SPANS, cases.c.id == history.c.case_id)


def naming(spans: Iterable[Span]) -> dict[str, str]:
    """The parameter of `IN_SPANS`."""
    texts = (f"{first:0{_WIDTH}}{last:0{_WIDTH}}{case_id}" for case_id, first, last in spans)
    return {"spans": as_list(texts)}


def head(connection: sa.Connection) -> tuple[int, bool]:
    """The feed's last position, and whether any committed row has no position yet."""
    position, has_unplaced = connection.execute(_HEAD).one()
    return position, bool(has_unplaced)


def first_position(connection: sa.Connection) -> int:
    """Above 1 once the feed has been trimmed."""
    return connection.scalar(sa.select(sa.func.min(_position)).where(_position.is_not(None))) or 1


def unplaced(connection: sa.Connection, limit: int) -> Sequence[Record]:
    return connection.execute(_UNPLACED.limit(limit)).all()


def holding(connection: sa.Connection, position: int) -> Record | None:
    """The last row that starts at or before this position."""
    query = _PLACED.where(_position <= position).order_by(_position.desc()).limit(1)
    return connection.execute(query).first()


def between(connection: sa.Connection, first: int, last: int) -> Sequence[Record]:
    """The rows that hold these positions."""
    row = holding(connection, first)
    query = _PLACED.where(_position.between(row.position if row else first, last))
    return connection.execute(query.order_by(_position)).all()


def entries(
    connection: sa.Connection, spans: Iterable[Span], kinds: Collection[str] | None = None
) -> Sequence[Record]:
    """History entries with their cases' keys, in no order. Those of an erased case are missing."""
    query = _ENTRIES if kinds is None else _ENTRIES.where(history.c.kind.in_(kinds))
    return connection.execute(query, naming(spans)).all()
