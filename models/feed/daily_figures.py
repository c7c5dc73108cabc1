"""The history summed up by day, so that a trend costs the same however many cases there are."""

from collections.abc import Collection, Iterable, Sequence
from datetime import date

import sqlalchemy as sa
from msgspec import Struct

from amends.models.cases.history import history
from amends.models.cases.limits import process_within
from amends.models.db.bulk import Bulk
from amends.models.db.dialects import epoch
from amends.models.db.filters import Limit
from amends.models.db.schema import Name, Record, metadata
from amends.models.feed import outbox

SLOT_SECONDS = 900
"""Every zone's midnight falls on a quarter of an hour."""

daily_figures = sa.Table(
    "daily_figures",
    metadata,
    sa.Column("day", sa.Date, primary_key=True),
    sa.Column("process_key", Name, primary_key=True),
    sa.Column("figure", Name, primary_key=True),
    sa.Column("element", Name, primary_key=True),  # Empty for a figure of whole cases.
    sa.Column("number", sa.BigInteger, nullable=False),
    sa.Column("seconds", sa.Double, nullable=False),
)


class FigureRow(Struct):
    day: date
    process_key: str
    figure: str
    element: str
    number: int = 0
    seconds: float = 0


SAVE = Bulk(daily_figures, "upsert")
_c = daily_figures.c
_NUMBER = sa.cast(sa.func.sum(_c.number), sa.BigInteger).label("number")


def sum_up(
    connection: sa.Connection, spans: Iterable[outbox.Span], kinds: Collection[str], once: str
) -> Sequence[Record]:
    """These entries by slot, version, kind and element. The kind `once` counts once a case."""
    earlier = history.alias()
    one_before = (
        sa.select(earlier.c.number)
        .where(earlier.c.case_id == history.c.case_id, earlier.c.number < history.c.number)
        .where(earlier.c.kind == once)
        .order_by(earlier.c.number.desc())
        .limit(1)
    )
    slot = sa.cast(sa.func.floor(epoch(history.c.at) / SLOT_SECONDS), sa.BigInteger)
    entries = (
        sa.select(
            slot.label("slot"),
            history.c.version_id,
            history.c.kind,
            history.c.element,
            (epoch(history.c.at) - epoch(history.c.since)).label("seconds"),
        )
        .where(outbox.IN_SPANS, history.c.kind.in_(kinds))
        .where(sa.or_(history.c.kind != once, one_before.scalar_subquery().is_(None)))
        .subquery()
    )
    keys = entries.c.slot, entries.c.version_id, entries.c.kind, entries.c.element
    query = sa.select(
        *keys, sa.func.count().label("number"), sa.func.sum(entries.c.seconds).label("seconds")
    )
    return connection.execute(query.group_by(*keys), outbox.naming(spans)).all()


def of_days(connection: sa.Connection, days: Collection[date]) -> list[FigureRow]:
    query = sa.select(daily_figures).where(_c.day.in_(days))
    return [FigureRow(*row) for row in connection.execute(query)]


def by_day(connection: sa.Connection, limit: Limit, first: date, last: date) -> Sequence[Record]:
    query = sa.select(_c.day, _c.figure, _NUMBER).where(
        _c.day.between(first, last), process_within(_c.process_key, limit)
    )
    return connection.execute(query.group_by(_c.day, _c.figure)).all()


def by_element(
    connection: sa.Connection, process_key: str, first: date, last: date
) -> Sequence[Record]:
    query = sa.select(_c.element, _c.figure, _NUMBER, sa.func.sum(_c.seconds).label("seconds"))
    query = query.where(_c.day.between(first, last), _c.process_key == process_key)
    return connection.execute(query.where(_c.element != "").group_by(_c.element, _c.figure)).all()
