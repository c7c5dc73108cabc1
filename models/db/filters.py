"""The one way in which a list is narrowed: the caller's limit, and criteria on named fields."""

import operator
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import sqlalchemy as sa

from amends.models.db.dialects import like

Limit: TypeAlias = Collection[str] | None
"""The keys of the processes that a query is kept to. None lets every row through."""

Condition: TypeAlias = sa.ColumnElement[bool]
_TESTS: dict[str, Callable[[Any, Any], Condition]] = {
    "is": operator.eq,
    "in": lambda column, values: column.in_(values),
    "not in": lambda column, values: column.not_in(values),
    "like": like,
    "below": operator.lt,
    "above": operator.gt,
    "at most": operator.le,
    "at least": operator.ge,
    "is set": lambda column, wanted: column.is_not(None) if wanted else column.is_(None),
}


class Criterion(NamedTuple):
    field: str
    test: str
    value: Any

    def on(self, column: Any) -> Condition:
        return _TESTS[self.test](column, self.value)


Related: TypeAlias = Mapping[str, Callable[[sa.Connection, Criterion], Condition]]
"""Fields that are no column of the listed table, each with the condition that it stands for."""


class Filter(NamedTuple):
    limit: Limit
    criteria: Sequence[Criterion] = ()

    def conditions(
        self, connection: sa.Connection, columns: Any, related: Related
    ) -> list[Condition]:
        """Of the criteria. How the limit applies depends on the table."""
        return [
            related[each.field](connection, each)
            if each.field in related
            else each.on(columns[each.field])
            for each in self.criteria
        ]


def equal(**values: object) -> list[Criterion]:
    """A field that is given None may hold anything."""
    return [Criterion(name, "is", value) for name, value in values.items() if value is not None]
