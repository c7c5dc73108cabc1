"""Events that a webhook has yet to take. One that is given up on is a dead letter."""

from collections.abc import Collection, Sequence
from datetime import datetime

import sqlalchemy as sa
from msgspec import Struct

from amends.models.cases.cases import cases
from amends.models.cases.history import history
from amends.models.db.bulk import Bulk
from amends.models.db.paging import Page, Position, read_page
from amends.models.db.schema import Moment, Name, Record, metadata, partial_index

deliveries = sa.Table(
    "deliveries",
    metadata,
    sa.Column("webhook", Name, primary_key=True),
    sa.Column("position", sa.BigInteger, primary_key=True),
    # The history entry. Its content is read anew for each attempt.
    sa.Column("case_id", Name, nullable=False),
    sa.Column("number", sa.BigInteger, nullable=False),
    sa.Column("attempts", sa.Integer, nullable=False),
    # While a node sends it, the end of that node's lease. A dead letter has none.
    sa.Column("due_at", Moment),
    sa.Column("failed_at", Moment),
    sa.Column("cause", sa.Text),
    partial_index("deliveries_due", "webhook", "due_at", "position", where="due_at IS NOT NULL"),
    partial_index("deliveries_dead", "webhook", "position", where="due_at IS NULL"),
)


class DeliveryKey(Struct):
    webhook: str
    position: int


class DeliveryRow(DeliveryKey):
    case_id: str
    number: int
    due_at: datetime | None
    attempts: int = 0
    failed_at: datetime | None = None
    cause: str | None = None


ADD = Bulk(deliveries, "insert")
SAVE = Bulk(deliveries, "update")
REMOVE = Bulk(deliveries, "delete")

_c = deliveries.c
_DUE = (
    sa.select(deliveries)
    .where(_c.webhook == sa.bindparam("name"), _c.due_at <= sa.bindparam("now", type_=Moment))
    .order_by(_c.due_at, _c.position)
)
_ANY_DUE = _DUE.limit(1)


def any_due(connection: sa.Connection, webhook: str, now: datetime) -> bool:
    return connection.execute(_ANY_DUE, {"name": webhook, "now": now}).first() is not None


def lock_due(
    connection: sa.Connection, webhook: str, now: datetime, limit: int
) -> list[DeliveryRow]:
    query = _DUE.limit(limit).with_for_update(skip_locked=True)
    rows = connection.execute(query, {"name": webhook, "now": now})
    return [DeliveryRow(**row._mapping) for row in rows]


def lock_still_leased(
    connection: sa.Connection, webhook: str, positions: Collection[int], until: datetime
) -> set[int]:
    query = sa.select(_c.position).where(
        _c.webhook == webhook, _c.position.in_(positions), _c.due_at == until
    )
    return set(connection.scalars(query.with_for_update()))


def _dead(webhook: str | None, position: int | None = None) -> sa.ColumnElement[bool]:
    return sa.and_(
        _c.due_at.is_(None),
        sa.true() if webhook is None else _c.webhook == webhook,
        sa.true() if position is None else _c.position == position,
    )


def dead_letters(connection: sa.Connection, webhook: str | None, page_number: Position) -> Page:
    """Oldest first, each with what its event is about."""
    entry = sa.and_(history.c.case_id == _c.case_id, history.c.number == _c.number)
    about = history.c.kind, history.c.version_id, history.c.element, cases.c.business_key
    query = (
        sa.select(deliveries, *about)
        .select_from(deliveries.join(history, entry).join(cases, cases.c.id == _c.case_id))
        .where(_dead(webhook))
        .order_by(_c.webhook, _c.position)
    )
    return read_page(connection, query, page_number)


def tally(connection: sa.Connection) -> Sequence[Record]:
    waiting = sa.func.count(_c.due_at)
    counts = waiting.label("waiting"), (sa.func.count() - waiting).label("dead")
    return connection.execute(sa.select(_c.webhook, *counts).group_by(_c.webhook)).all()


def revive(connection: sa.Connection, webhook: str, position: int | None, now: datetime) -> int:
    update = sa.update(deliveries).where(_dead(webhook, position))
    return connection.execute(update.values(due_at=now, attempts=0)).rowcount


def discard(connection: sa.Connection, webhook: str, position: int | None) -> int:
    return connection.execute(sa.delete(deliveries).where(_dead(webhook, position))).rowcount


def dead_count(connection: sa.Connection) -> int:
    return connection.scalar(sa.select(sa.func.count()).where(_dead(None))) or 0
