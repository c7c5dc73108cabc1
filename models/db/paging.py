"""A page of a list. Nothing counts the whole list, which may be very long."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple, TypeAlias

import msgspec
import sqlalchemy as sa
from sqlalchemy.sql import operators

from amends.models.db.schema import Moment, Record

PAGE_SIZE = 50


@dataclass(frozen=True)
class Page:
    rows: Sequence[Record]
    number: int
    has_more: bool
    next: str | None = None
    """For the cursor of the next page, if this one was read with a cursor."""


class Cursor(NamedTuple):
    """A position after a row. Unlike a page number, it stays put when rows come or go."""

    after: str
    size: int


class BadCursor(ValueError):
    """It is not from this list."""


Position: TypeAlias = int | Cursor


def read_page(
    connection: sa.Connection,
    query: sa.Select[*tuple[Any, ...]],
    number: Position,
    parameters: Mapping[str, Any] | None = None,
    size: int = PAGE_SIZE,
) -> Page:
    """A number counts from 1. A cursor needs a query whose order leaves no ties."""
    if isinstance(number, Cursor):
        return _read_after(connection, query, number, parameters)
    rows = connection.execute(query.limit(size + 1).offset((number - 1) * size), parameters).all()
    return Page(rows[:size], number, len(rows) > size)


def head_of(query: sa.Select[Any], number: Position) -> sa.Select[Any]:
    """Limits one of several merged lists to the rows that it could contribute to this page."""
    if not isinstance(number, Cursor):
        return query.limit(number * PAGE_SIZE + 1)
    return _after(query, number)


def place_of_cursor(query: sa.Select[*tuple[Any, ...]], number: Position) -> list[Any] | None:
    """The values by which the row before the page was ordered, if a cursor names one."""
    after = number.after if isinstance(number, Cursor) else ""
    return _values(after, _order_of(query)) if after else None


class _Order(NamedTuple):
    key: sa.ColumnElement[Any]
    descends: bool
    nulls_last: bool


def _read_after(
    connection: sa.Connection,
    query: sa.Select[*tuple[Any, ...]],
    cursor: Cursor,
    parameters: Mapping[str, Any] | None,
) -> Page:
    order = _order_of(query)
    query = query.add_columns(*(each.key.label(f"order_{n}") for n, each in enumerate(order)))
    rows = connection.execute(_after(query, cursor), parameters).all()
    if len(rows) <= cursor.size:
        return Page(rows, 1, False)
    last = msgspec.msgpack.encode(rows[-2][-len(order) :])
    return Page(rows[:-1], 1, True, base64.urlsafe_b64encode(last).decode().rstrip("="))


def _after(query: sa.Select[*tuple[Any, ...]], cursor: Cursor) -> sa.Select[*tuple[Any, ...]]:
    if cursor.after:
        order = _order_of(query)
        query = query.where(_later(order, _values(cursor.after, order)))
    return query.limit(cursor.size + 1)


def _order_of(query: sa.Select[*tuple[Any, ...]]) -> list[_Order]:
    # SQLAlchemy has no public way to read ORDER BY. tests/engine/test_paging.py guards this name.
    return [_order(clause) for clause in query._order_by_clauses]


def _order(clause: Any) -> _Order:
    modifiers = set()
    while isinstance(clause, sa.UnaryExpression) and clause.modifier is not None:
        modifiers.add(clause.modifier)
        clause = clause.element
    return _Order(clause, operators.desc_op in modifiers, operators.nulls_last_op in modifiers)


def _values(text: str, order: Sequence[_Order]) -> list[Any]:
    try:
        values = msgspec.msgpack.decode(base64.urlsafe_b64decode(text + "=="), type=list[Any])
    except (ValueError, msgspec.DecodeError, RecursionError):
        raise BadCursor from None
    if len(values) != len(order) or not all(map(_fits, values, order)):
        raise BadCursor
    return values


def _fits(value: object, order: _Order) -> bool:
    if value is None:
        return order.nulls_last
    if isinstance(order.key.type, Moment):
        return isinstance(value, datetime)
    if isinstance(order.key.type, sa.Integer):
        return type(value) is int and value < 2**63
    return isinstance(value, str) and "\0" not in value


def _later(order: Sequence[_Order], values: Sequence[Any]) -> sa.ColumnElement[bool]:
    """Each part begins with a plain bound, from which an index scan can start."""
    if not order:
        return sa.false()
    (key, descends, nulls_last), rest = order[0], _later(order[1:], values[1:])
    if values[0] is None:
        return key.is_(None) & rest
    value = sa.literal(values[0], sa.BigInteger if isinstance(values[0], int) else key.type)
    later = (key <= value if descends else key >= value) & ((key != value) | rest)
    return later | key.is_(None) if nulls_last else later
