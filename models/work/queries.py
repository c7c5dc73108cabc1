"""Lists whose caller chooses the filters, the order and the window."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import sqlalchemy as sa

from amends.models.cases.cases import cases
from amends.models.cases.limits import process_within
from amends.models.db.filters import Criterion, Filter, Related
from amends.models.db.planning import among_few, only_filters
from amends.models.db.schema import Record


def _names_cases(criterion: Criterion) -> bool:
    """Rows that are found by their case's id need no further help from an index."""
    return criterion.field == "case_id" and criterion.test in ("is", "in")


class Order(NamedTuple):
    field: str
    descending: bool = False


@dataclass(frozen=True)
class Queryable:
    query: sa.Select[*tuple[Any, ...]]
    """Its column `owner` is the process by which a caller may be limited."""
    key: Sequence[str]
    """The columns that break ties, so that windows do not overlap."""
    related: Related = field(default_factory=dict)
    looks_up_owner: bool = False
    """Whether each row's `owner` is that of the case in its `case_id`, and is found by that key."""
    count_without_cases: Callable[[sa.Connection, Filter], int] | None = None
    """For criteria that name no case and no business key."""

    def rows(
        self,
        connection: sa.Connection,
        wanted: Filter,
        orders: Sequence[Order] = (),
        first: int = 0,
        most: int | None = None,
    ) -> Sequence[Record]:
        columns = self.query.selected_columns
        order = [
            columns[name].desc() if descending else columns[name].asc()
            for name, descending in (*orders, *map(Order, self.key))
        ]
        query = self._matching(connection, wanted).order_by(*order)
        return connection.execute(query.offset(first).limit(most)).all()

    def count(self, connection: sa.Connection, wanted: Filter) -> int:
        of_cases = (_names_cases(each) or each.field == "business_key" for each in wanted.criteria)
        if self.count_without_cases is not None and not any(of_cases):
            return self.count_without_cases(connection, wanted)
        matching = self._matching(connection, wanted).subquery()
        return connection.execute(sa.select(sa.func.count()).select_from(matching)).scalar_one()

    def _matching(self, connection: sa.Connection, wanted: Filter) -> sa.Select[*tuple[Any, ...]]:
        columns, (limit, criteria) = self.query.selected_columns, wanted
        owned = process_within(columns.owner, limit)
        if self.looks_up_owner and limit is not None:
            owned = only_filters(owned)
            if not any(map(_names_cases, criteria)):
                theirs = sa.select(cases.c.id).where(process_within(cases.c.process_key, limit))
                owned &= among_few(connection, columns.case_id, theirs)
        return self.query.where(owned, *wanted.conditions(connection, columns, self.related))
