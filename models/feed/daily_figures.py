"""The history summed up by day, so that a trend costs the same however many cases there are."""

from collections.abc import Collection, Iterable, Sequence
from datetime import date, datetime
from enum import StrEnum

import sqlalchemy as sa
from msgspec import Struct

from amends.models.cases.cases import cases
from amends.models.cases.history import history
from amends.models.cases.limits import process_within
from amends.models.db.bulk import Bulk
from amends.models.db.dialects import epoch
from amends.models.db.filters import Filter, Limit
from amends.models.db.paging import Page, Position, read_page
from amends.models.db.planning import only_filters
from amends.models.db.schema import Name, Record, metadata
from amends.models.feed import outbox
from amends.models.versions.processes import versions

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


class Figure(StrEnum):
    STARTED = "started"
    FINISHED = "finished"
    CANCELLED = "cancelled"
    """Stopped before their end, with undo or without."""
    UNDONE_LATER = "undone_later"
    """Undone after they had finished."""
    UNDONE = "undone"
    """Cases in which a step was undone, by the model or by a person."""
    MISSED = "missed"
    STEPS = "steps"


def _is(kind: str) -> sa.ColumnElement[bool]:
    # Written out, or the planner could not tell that a partial index applies.
    return history.c.kind == sa.literal_column(f"'{kind}'")


def _comes_after(*kinds: str) -> sa.ColumnElement[bool]:
    earlier = history.alias()
    before = sa.select(earlier.c.number).where(
        earlier.c.case_id == history.c.case_id,
        earlier.c.number < history.c.number,
        only_filters(earlier.c.kind.in_(kinds)),
    )
    return before.order_by(earlier.c.number.desc()).limit(1).scalar_subquery().is_not(None)


# A figure and the list that it opens use the same condition.
_COUNTED = {
    Figure.STARTED: _is("case_started"),
    Figure.FINISHED: _is("case_completed"),
    Figure.CANCELLED: _is("case_cancelled")
    | (_is("case_undo_started") & ~_comes_after("case_cancelled", "case_completed")),
    Figure.UNDONE_LATER: _is("case_undo_started") & _comes_after("case_completed"),
    Figure.UNDONE: _is("step_undone") & ~_comes_after("step_undone"),
    Figure.MISSED: _is("deadline_passed"),
    # A wait that ran out is the longest of all, so it must count too.
    Figure.STEPS: _is("step_completed") | _is("step_interrupted") | _is("step_failed"),
}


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


def sum_up(connection: sa.Connection, spans: Iterable[outbox.Span]) -> Sequence[Record]:
    """These entries by slot, version, figure and element."""
    slot = sa.cast(sa.func.floor(epoch(history.c.at) / SLOT_SECONDS), sa.BigInteger)
    figure = sa.case(*((condition, name.value) for name, condition in _COUNTED.items()))
    entries = (
        sa.select(
            slot.label("slot"),
            history.c.version_id,
            figure.label("figure"),
            history.c.element,
            (epoch(history.c.at) - epoch(history.c.since)).label("seconds"),
        )
        .where(outbox.IN_SPANS)
        .subquery()
    )
    keys = entries.c.slot, entries.c.version_id, entries.c.figure, entries.c.element
    query = sa.select(
        *keys, sa.func.count().label("number"), sa.func.sum(entries.c.seconds).label("seconds")
    )
    found = connection.execute(query.group_by(*keys), outbox.naming(spans))
    return [row for row in found if row.figure is not None]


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


def entries_behind(
    connection: sa.Connection, figure: Figure, since: datetime, wanted: Filter, number: Position
) -> Page:
    """The history entries that a figure has counted, those of the newest cases first."""
    keys = [each.value for each in wanted.criteria if each.field == "process"] or wanted.limit
    of_process = sa.select(versions.c.id).where(process_within(versions.c.process_key, keys))
    query = sa.select(history, cases.c.business_key, cases.c.state).join(
        cases, cases.c.id == history.c.case_id
    )
    query = query.where(
        _COUNTED[figure], history.c.at >= since, history.c.version_id.in_(of_process)
    )
    query = query.where(process_within(cases.c.process_key, wanted.limit))
    query = query.where(
        *(each.on(history.c.element) for each in wanted.criteria if each.field == "element")
    )
    if figure in (Figure.STARTED, Figure.FINISHED):
        # It spares reading the history of cases that were over before.
        query = query.where(cases.c.ended_at.is_(None) | (cases.c.ended_at >= since))
    return read_page(connection, query.order_by(cases.c.id.desc(), history.c.number.desc()), number)
