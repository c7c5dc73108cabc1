"""A page of a list. Nothing counts the whole list, which may be very long."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from amends.models.schema import Record

PAGE_SIZE = 50


@dataclass(frozen=True)
class Page:
    rows: Sequence[Record]
    number: int
    has_more: bool


def read_page(
    connection: sa.Connection,
    query: sa.Select[*tuple[Any, ...]],
    number: int,
    parameters: Mapping[str, Any] | None = None,
    size: int = PAGE_SIZE,
) -> Page:
    """`number` counts from 1."""
    rows = connection.execute(query.limit(size + 1).offset((number - 1) * size), parameters).all()
    return Page(rows[:size], number, len(rows) > size)
