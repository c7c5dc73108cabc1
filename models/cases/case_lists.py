"""Cases as lists show them. Nothing here reads a serialized workflow."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import sqlalchemy as sa

from amends.models.cases import searching
from amends.models.cases.cases import case_search, cases
from amends.models.cases.limits import process_within
from amends.models.cases.messages import subscriptions
from amends.models.cases.searching import Search
from amends.models.db.dialects import as_list, text_list
from amends.models.db.filters import Filter
from amends.models.db.paging import Page, Position, place_of_cursor, read_page
from amends.models.db.planning import only_filters
from amends.models.db.schema import Record
from amends.models.work.steps import steps

FIRST_WINDOW = 500
"""Among how many cases a search for a common text looks first."""
_HEADS = sa.select(*(column for column in cases.c if column is not cases.c.workflow))
_HEAD = _HEADS.where(cases.c.id == sa.bindparam("case"))
_PLACE = sa.union_all(
    *(
        sa.select(table.c.version_id, table.c.element).where(
            table.c.case_id == sa.bindparam("case"), table.c.step == sa.bindparam("step")
        )
        for table in (steps, subscriptions)
    )
)


def with_cases(table: sa.FromClause) -> sa.Select[*tuple[Any, ...]]:
    """The table's rows, each with the business key of its case."""
    key = sa.select(cases.c.business_key).where(cases.c.id == table.c.case_id).scalar_subquery()
    return sa.select(table, key.label("business_key"))


def head(connection: sa.Connection, case_id: str) -> Record | None:
    return connection.execute(_HEAD, {"case": case_id}).first()


def newest(
    connection: sa.Connection, wanted: Filter, search: Search | None, number: Position
) -> Page:
    """The criterion `also` lets in cases outside the limit: its value is their condition."""
    others = [each.value for each in wanted.criteria if each.field == "also"]
    criteria = [each.on(cases.c[each.field]) for each in wanted.criteria if each.field != "also"]
    is_within = process_within(cases.c.process_key, wanted.limit)
    is_wanted = sa.and_(sa.or_(is_within, *others), *criteria)
    if search is None:
        return read_page(connection, _HEADS.where(is_wanted).order_by(cases.c.id.desc()), number)
    query = _HEADS.where(only_filters(is_wanted))
    # Key 47 comes before 4711, however old it is.
    is_exact = cases.c.folded_key == search.text
    query = query.order_by(sa.case((is_exact, 0), else_=1), cases.c.id.desc())
    if (few := searching.if_few(connection, search)) is not None:
        return read_page(connection, query.where(cases.c.id.in_(few)), number)
    exact = connection.scalars(sa.select(cases.c.id).where(is_exact)).all()
    is_past_exact, last_id = place_of_cursor(query, number) or (False, None)
    span = searching.Span(before=last_id if is_past_exact else None)
    # Asking each case whether it is one of the `others` is slow, so that is left for the matches.
    latest = sa.select(cases.c.id).where(*criteria, sa.true() if others else is_within)
    latest = latest.where(*span.holds(cases.c.id)).order_by(cases.c.id.desc())
    among = cases.c.id.in_(sa.select(text_list("ids"))), searching.is_match(cases.c.id, search)
    # The newest cases fill the page if the filter is narrow, and the newest matches if the text is.
    most = FIRST_WINDOW
    while True:
        for read_ids in (
            lambda n: connection.scalars(latest.limit(n)).all(),
            lambda n: searching.newest(connection, search, n, span),
        ):
            ids = read_ids(most)
            given = {"ids": as_list([*ids, *exact])}
            page = read_page(connection, query.where(*among), number, given)
            if page.has_more or len(ids) < most:
                return page
        most *= 8


def search_values(connection: sa.Connection, ids: Iterable[str]) -> dict[str, dict[str, str]]:
    found: dict[str, dict[str, str]] = {}
    for row in search_rows(connection, ids):
        found.setdefault(row.case_id, {})[row.name] = row.value
    return found


def positions(connection: sa.Connection, ids: Iterable[str]) -> dict[str, list[Record]]:
    """The elements at which each case stands, with the number of incidents at each."""
    place = steps.c.case_id, steps.c.version_id, steps.c.element
    query = (
        sa.select(*place, sa.func.count(steps.c.incident).label("incidents"))
        .where(steps.c.case_id.in_(sa.select(text_list("ids"))))
        .group_by(*place)
        .order_by(sa.func.min(steps.c.since), steps.c.element)
    )
    found: dict[str, list[Record]] = {}
    for row in connection.execute(query, {"ids": as_list(ids)}):
        found.setdefault(row.case_id, []).append(row)
    return found


def open_steps(connection: sa.Connection, case_id: str, number: Position = 1) -> Page:
    """Incidents first. A large multi-instance activity has more than a page can show."""
    query = sa.select(steps).where(steps.c.case_id == case_id)
    order = steps.c.incident.nulls_last(), steps.c.since, steps.c.step
    return read_page(connection, query.order_by(*order), number)


def place_of(connection: sa.Connection, case_id: str, step: int) -> Record | None:
    """The version and element of an open step, or of an event that the case listens for."""
    return connection.execute(_PLACE, {"case": case_id, "step": step}).first()


def search_rows(connection: sa.Connection, ids: Iterable[str]) -> Sequence[Record]:
    query = sa.select(case_search).where(
        case_search.c.case_id.in_(list(ids)), case_search.c.value.is_not(None)
    )
    return connection.execute(query).all()


def open_on(version_ids: Collection[int]) -> sa.ColumnElement[bool]:
    return cases.c.version_id.in_(sorted(version_ids)) & cases.c.ended_at.is_(None)


def versions_with_steps(connection: sa.Connection, process_keys: Collection[str]) -> Sequence[int]:
    query = sa.select(steps.c.version_id).where(steps.c.process_key.in_(sorted(process_keys)))
    return connection.scalars(query.distinct()).all() if process_keys else []
