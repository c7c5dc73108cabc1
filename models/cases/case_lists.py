"""Cases as lists show them. Nothing here reads a serialized workflow."""

from collections.abc import Collection, Iterable
from typing import Any

import sqlalchemy as sa

from amends.models.cases.cases import case_search, cases
from amends.models.cases.messages import subscriptions
from amends.models.db.dialects import as_list, text_list
from amends.models.db.paging import Page, Position, read_page
from amends.models.db.schema import Record
from amends.models.work.steps import steps

MAX_MATCHES = 1000
_HEADS = sa.select(*(column for column in cases.c if column is not cases.c.workflow))


def with_cases(table: sa.FromClause) -> sa.Select[*tuple[Any, ...]]:
    """The table's rows, each with the business key of its case."""
    key = sa.select(cases.c.business_key).where(cases.c.id == table.c.case_id).scalar_subquery()
    return sa.select(table, key.label("business_key"))


def head(connection: sa.Connection, case_id: str) -> Record | None:
    return connection.execute(_HEADS.where(cases.c.id == case_id)).first()


def newest(
    connection: sa.Connection,
    process_keys: Collection[str],
    states: Collection[str],
    text: str,
    number: Position,
    business_key: str | None = None,
    others: sa.ColumnElement[bool] | None = None,
) -> Page:
    """`text` is as for `matching`. `others` lets in cases of further processes."""
    listed = cases.c.process_key.in_(process_keys)
    query = _HEADS.where(listed if others is None else listed | others, cases.c.state.in_(states))
    if business_key is not None:
        query = query.where(cases.c.business_key == business_key)
    if text:
        found = as_list(connection.scalars(matching(text, MAX_MATCHES)))
        query = query.where(cases.c.id.in_(sa.select(text_list("found")))).params(found=found)
    # Key 47 comes before 4711, however old it is.
    exact_first = [sa.case((cases.c.folded_key == text, 0), else_=1)] if text else []
    return read_page(connection, query.order_by(*exact_first, cases.c.id.desc()), number)


def matching(text: str, most: int) -> sa.CompoundSelect[Any]:
    """The ids of cases. `text` is folded, and is an id or a beginning: of a key, or of an
    `amends.search` variable or its last word. `most` limits each of the three."""

    def beginning(column: sa.Column[str], case_id: sa.Column[str]) -> sa.Select[Any]:
        found = sa.select(case_id).where(column >= text, column < text + "\U0010ffff")
        return sa.select(found.order_by(column).limit(most).subquery())

    return sa.union_all(
        beginning(cases.c.folded_key, cases.c.id),
        beginning(case_search.c.folded, case_search.c.case_id),
        beginning(case_search.c.last_word, case_search.c.case_id),
        sa.select(cases.c.id).where(cases.c.id == text),
    )


def case_matches(
    connection: sa.Connection, case_id: sa.ColumnElement[str], text: str
) -> sa.ColumnElement[bool]:
    """As `matching`, but with no limit: finished cases must not crowd out an open task."""
    found = connection.scalars(matching(text, MAX_MATCHES)).all()
    if len(found) < MAX_MATCHES:
        return case_id.in_(found)

    # So common a text soon fills a page, if each row is asked in turn.
    def begins(column: sa.Column[str]) -> sa.ColumnElement[bool]:
        return sa.func.substr(column, 1, len(text)) == text

    by_key = sa.select(cases.c.id).where(cases.c.id == case_id, begins(cases.c.folded_key))
    by_value = sa.select(case_search.c.case_id).where(
        case_search.c.case_id == case_id,
        begins(case_search.c.folded) | begins(case_search.c.last_word),
    )
    return sa.or_(*(each.limit(1).scalar_subquery().is_not(None) for each in (by_key, by_value)))


def search_values(connection: sa.Connection, ids: Iterable[str]) -> dict[str, dict[str, str]]:
    query = sa.select(case_search).where(
        case_search.c.case_id.in_(list(ids)), case_search.c.value.is_not(None)
    )
    found: dict[str, dict[str, str]] = {}
    for row in connection.execute(query):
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
    places = (
        sa.select(table.c.version_id, table.c.element).where(
            table.c.case_id == case_id, table.c.step == step
        )
        for table in (steps, subscriptions)
    )
    return connection.execute(sa.union(*places)).first()
