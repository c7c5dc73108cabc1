"""Set-based writes. Rows are msgspec structs whose fields are named after columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from msgspec import Struct
from sqlalchemy import ColumnElement, Table, true


@dataclass(frozen=True, eq=False)
class Bulk:
    table: Table
    action: Literal["insert", "insert_missing", "upsert", "update", "delete"]
    """`update` finds its rows by primary key, and `delete` by all the fields that they have."""
    changing: tuple[str, ...] | None = None
    """The columns that an upsert changes in a row that exists; by default, all."""


Writes = Sequence[tuple[Bulk, Sequence[Struct]]]


class Condition(NamedTuple):
    clause: ColumnElement[bool]
    """Always the same object, since statements are cached by it. It has no other parameters."""
    parameters: Mapping[str, Any]


ALWAYS = Condition(true(), {})
