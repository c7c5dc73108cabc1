"""Lists whose caller chooses the filters, the order and the window."""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import sqlalchemy as sa

from amends.models.cases.cases import cases
from amends.models.cases.limits import Limit, process_within
from amends.models.db.dialects import like
from amends.models.db.planning import among_few, only_filters
from amends.models.db.schema import Record

Condition = sa.ColumnElement[bool]
Test = Callable[[Any], Condition]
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


def _names_cases(criterion: Criterion) -> bool:
    """Then its rows are found by key already."""
    return criterion.field == "case_id" and criterion.test in ("is", "in")


class Order(NamedTuple):
    field: str
    descending: bool = False


@dataclass(frozen=True)
class Listing:
    query: sa.Select[*tuple[Any, ...]]
    """Its column `owner` is the process by which a caller may be limited."""
    key: Sequence[str]
    """The columns that break ties, so that windows do not overlap."""
    related: Mapping[str, Callable[[sa.Connection, Test], Condition]] = field(default_factory=dict)
    """Fields in other rows. Each is given the test to apply to its column."""
    looks_up_owner: bool = False
    """Whether each row's `owner` is that of the case in its `case_id`, and is found by that key."""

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
        query = self._matching(connection, limit, criteria).order_by(*order)
        return connection.execute(query.offset(first).limit(most)).all()

    def count(self, connection: sa.Connection, limit: Limit, criteria: Sequence[Criterion]) -> int:
        matching = self._matching(connection, limit, criteria).subquery()
        return connection.execute(sa.select(sa.func.count()).select_from(matching)).scalar_one()

    def _matching(
        self, connection: sa.Connection, limit: Limit, criteria: Sequence[Criterion]
    ) -> sa.Select[*tuple[Any, ...]]:
        columns = self.query.selected_columns
        owned = process_within(columns.owner, limit)
        if self.looks_up_owner and limit is not None:
            owned = only_filters(owned)
            if not any(map(_names_cases, criteria)):
                theirs = sa.select(cases.c.id).where(process_within(cases.c.process_key, limit))
                owned &= among_few(connection, columns.case_id, theirs)
        return self.query.where(owned, *(self._condition(connection, each) for each in criteria))

    def _condition(self, connection: sa.Connection, criterion: Criterion) -> Condition:
        def test(column: Any) -> Condition:
            return _TESTS[criterion.test](column, criterion.value)

        if criterion.field in self.related:
            return self.related[criterion.field](connection, test)
        return test(self.query.selected_columns[criterion.field])
