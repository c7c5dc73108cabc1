"""Lists whose caller chooses the filters, the order and the window."""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import sqlalchemy as sa

from amends.models.dialects import like
from amends.models.limits import Limit, process_within
from amends.models.planning import only_filters
from amends.models.schema import Record

Condition = sa.ColumnElement[bool]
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


class Order(NamedTuple):
    field: str
    descending: bool = False


@dataclass(frozen=True)
class Listing:
    query: sa.Select[*tuple[Any, ...]]
    """Its column `owner` is the process by which a caller may be limited."""
    key: Sequence[str]
    """The columns that break ties, so that windows do not overlap."""
    related: Mapping[str, Callable[[Callable[[Any], Condition]], Condition]] = field(
        default_factory=dict
    )
    """Fields in other rows. Each is given the test to apply to its column."""
    looks_up_owner: bool = False
    """Whether each row's `owner` is found by key, and no rows are found by their owner."""

    def rows(
        self,
        connection: sa.Connection,
        limit: Limit,
        criteria: Sequence[Criterion],
        orders: Sequence[Order] = (),
        first: int = 0,
        most: int | None = None,
    ) -> Sequence[Record]:
        columns = self.query.selected_columns
        order = [
            columns[name].desc() if descending else columns[name].asc()
            for name, descending in (*orders, *map(Order, self.key))
        ]
        query = self._matching(limit, criteria).order_by(*order).offset(first).limit(most)
        return connection.execute(query).all()

    def count(self, connection: sa.Connection, limit: Limit, criteria: Sequence[Criterion]) -> int:
        query = sa.select(sa.func.count()).select_from(self._matching(limit, criteria).subquery())
        return connection.execute(query).scalar_one()

    def _matching(self, limit: Limit, criteria: Sequence[Criterion]) -> sa.Select[*tuple[Any, ...]]:
        owned = process_within(self.query.selected_columns.owner, limit)
        if self.looks_up_owner and limit is not None:
            owned = only_filters(owned)
        return self.query.where(owned, *map(self._condition, criteria))

    def _condition(self, criterion: Criterion) -> Condition:
        def test(column: Any) -> Condition:
            return _TESTS[criterion.test](column, criterion.value)

        if criterion.field in self.related:
            return self.related[criterion.field](test)
        return test(self.query.selected_columns[criterion.field])
