"""Lists whose caller chooses the filters, the order and the window."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import sqlalchemy as sa

from amends.models.cases.cases import cases
from amends.models.cases.limits import process_within
from amends.models.db.filters import Criterion, Filter, Related
from amends.models.db.planning import among_few, is_found, only_filters
from amends.models.db.schema import Record


def _names_cases(criterion: Criterion) -> bool:
    """Rows that are found by their case's id need no further help from an index."""
    return criterion.field in ("case_id", "id") and criterion.test in ("is", "in")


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
    case_ids_by: Mapping[str, Callable[[sa.Connection, Criterion], sa.Select[Any]]] = field(
        default_factory=dict
    )
    """If the rows are cases: the related fields whose matches an index holds, to count from."""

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
        is_wide = not any(of_cases)
        if is_wide and self.count_without_cases is not None:
            return self.count_without_cases(connection, wanted)
        is_indexed = is_wide and any(each.field in self.case_ids_by for each in wanted.criteria)
        found = (self._among_indexed if is_indexed else self._matching)(connection, wanted)
        return connection.execute(
            sa.select(sa.func.count()).select_from(found.subquery())
        ).scalar_one()

    def _among_indexed(
        self, connection: sa.Connection, wanted: Filter
    ) -> sa.Select[*tuple[Any, ...]]:
        """Looks up each case that the indexes name, and no other."""
        ids_by, columns = self.case_ids_by, self.query.selected_columns
        first, *others = (
            ids_by[each.field](connection, each) for each in wanted.criteria if each.field in ids_by
        )
        ids = (first.intersect(*others) if others else first.distinct()).subquery()
        rest = Filter(wanted.limit, [each for each in wanted.criteria if each.field not in ids_by])
        tests = rest.conditions(connection, columns, self.related)
        passes = only_filters(sa.and_(process_within(columns.owner, rest.limit), *tests))
        return sa.select(ids).where(is_found(cases, cases.c.id == ids.c.case_id, passes))

    def _matching(self, connection: sa.Connection, wanted: Filter) -> sa.Select[*tuple[Any, ...]]:
        columns, (limit, criteria) = self.query.selected_columns, wanted
        owned = process_within(columns.owner, limit)
        if self.looks_up_owner and limit is not None:
            owned = only_filters(owned)
            if not any(map(_names_cases, criteria)):
                theirs = sa.select(cases.c.id).where(process_within(cases.c.process_key, limit))
                owned &= among_few(connection, columns.case_id, theirs)
        return self.query.where(owned, *wanted.conditions(connection, columns, self.related))
