"""Cases as lists show them. Nothing here reads a serialized workflow."""

from collections.abc import Collection, Iterable, Sequence
from heapq import nlargest
from typing import Any

import sqlalchemy as sa

from amends.models.cases import searching
from amends.models.cases.cases import case_search, cases
from amends.models.cases.limits import process_within
from amends.models.cases.messages import subscriptions
from amends.models.cases.searching import Search
from amends.models.db.dialects import as_list, text_list
from amends.models.db.filters import Filter
from amends.models.db.paging import Page, Position, read_page
from amends.models.db.schema import Record
from amends.models.work.steps import steps

RECENT_CASES = 500
RECENT_MATCHES = 200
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
    conditions = [
        sa.or_(process_within(cases.c.process_key, wanted.limit), *others),
        *(each.on(cases.c[each.field]) for each in wanted.criteria if each.field != "also"),
    ]
    query = _HEADS.where(*conditions)
    if search is None:
        return read_page(connection, query.order_by(cases.c.id.desc()), number)
    # Key 47 comes before 4711, however old it is.
    is_exact = cases.c.folded_key == search.text
    query = query.order_by(sa.case((is_exact, 0), else_=1), cases.c.id.desc())
    sample = searching.sample(connection, search)
    if len(sample) < searching.FEW_MATCHES:
        return read_page(connection, query.where(cases.c.id.in_(sample)), number)
    # A common text mostly fills the page from the newest cases.
    latest = sa.select(cases.c.id).where(*conditions).order_by(cases.c.id.desc())
    recent = connection.scalars(latest.limit(RECENT_CASES)).all()
    exact = connection.scalars(sa.select(cases.c.id).where(is_exact)).all()
    among = cases.c.id.in_(sa.select(text_list("ids"))), searching.is_match(cases.c.id, search)
    page = read_page(connection, query.where(*among), number, {"ids": as_list([*recent, *exact])})
    if page.has_more or len(recent) < RECENT_CASES:
        return page
    # Or else from those no older than the sample's newest. Only if not are all matches sorted.
    since = min(nlargest(RECENT_MATCHES, set(sample)))
    newer = searching.matches(search, since=since)
    if (page := read_page(connection, query.where(cases.c.id.in_(newer)), number)).has_more:
        return page
    return read_page(connection, query.where(cases.c.id.in_(searching.matches(search))), number)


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
