"""Finding cases by text. The matches are never cut short, so every filter sees all of them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from amends.models.cases.cases import case_terms, cases
from amends.models.db.filters import Condition
from amends.models.db.planning import only_filters

FEW_MATCHES = 1000


class Search(NamedTuple):
    text: str
    """As it was typed, but folded. It may be a case's id. A case with just this key comes first."""
    beginnings: Sequence[str]
    """A case matches if its key, or one of its terms, begins with one of these."""
    choices: Sequence[tuple[str, str]] = ()
    """A case also matches if it has one of these pairs of a variable's name and a whole term."""
    id_ending: str | None = None
    """The pages name a case that has no key by the end of its id."""


def matches(search: Search, most: int | None = None, since: str = "") -> sa.CompoundSelect[Any]:
    """Their ids, from the indexes. `most` limits each index that is read.

    Of the cases that are older than the id `since`, it gives only those with just this key or id.
    """
    c = case_terms.c
    ranges = [(cases.c.folded_key, _begins(cases.c.folded_key, each)) for each in search.beginnings]
    ranges += [(c.term, _begins(c.term, each)) for each in search.beginnings]
    ranges += [(c.term, each) for each in _chosen(search)]
    found = [sa.select(cases.c.id).where(_has_id(cases.c.id, search))]
    for column, condition in ranges:
        case_id = c.case_id if column is c.term else cases.c.id
        query = sa.select(case_id).where(condition, case_id >= since if since else sa.true())
        if most:  # Backwards, as the index then gives the newest cases of each term first.
            query = sa.select(query.order_by(column.desc()).limit(most).subquery())
        found.append(query)
    if since:
        found.append(sa.select(cases.c.id).where(cases.c.folded_key == search.text))
    return sa.union_all(*found)


def sample(connection: sa.Connection, search: Search) -> Sequence[str]:
    """The ids of some matches. If they are fewer than `FEW_MATCHES`, they are all."""
    return connection.scalars(matches(search, FEW_MATCHES)).all()


def is_match(case_id: sa.ColumnElement[str], search: Search) -> Condition:
    """Asks about each row in turn. A common text soon fills a page that way."""

    def any_of(column: sa.ColumnElement[str], *more: Condition) -> Condition:
        return only_filters(sa.or_(*(_begins(column, each) for each in search.beginnings), *more))

    own = cases.alias()
    by_key = sa.select(own.c.id).where(own.c.id == case_id, any_of(own.c.folded_key))
    by_term = sa.select(case_terms.c.case_id).where(
        case_terms.c.case_id == case_id, any_of(case_terms.c.term, *_chosen(search))
    )
    found = (each.limit(1).scalar_subquery().is_not(None) for each in (by_key, by_term))
    return sa.or_(*found, _has_id(case_id, search))


def case_matches(
    connection: sa.Connection, case_id: sa.ColumnElement[str], search: Search
) -> Condition:
    found = sample(connection, search)
    return case_id.in_(found) if len(found) < FEW_MATCHES else is_match(case_id, search)


def _begins(column: sa.ColumnElement[str], text: str) -> Condition:
    return (column >= text) & (column < text + "\U0010ffff")


def _chosen(search: Search) -> list[Condition]:
    """One condition for each variable, however many of its choices are meant."""
    terms: dict[str, list[str]] = {}
    for name, term in search.choices:
        terms.setdefault(name, []).append(term)
    return [(case_terms.c.name == name) & case_terms.c.term.in_(terms[name]) for name in terms]


def _has_id(case_id: sa.ColumnElement[str], search: Search) -> Condition:
    return case_id.endswith(search.id_ending) if search.id_ending else case_id == search.text
