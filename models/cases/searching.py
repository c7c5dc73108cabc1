"""Finding cases by text. The matches are never cut short, so every filter sees all of them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from amends.models.cases.cases import case_terms, cases
from amends.models.db.filters import Condition
from amends.models.db.planning import has_more_than, only_filters

FEW_MATCHES = 1000
QUICKLY_SORTED = 30_000
_LONGEST_WALK = 100_000
_INDEXED = (case_terms.c.case_id, case_terms.c.term), (cases.c.id, cases.c.folded_key)


class Search(NamedTuple):
    text: str
    """As it was typed, but folded. It may be a case's id. A case with just this key comes first."""
    beginnings: Sequence[str]
    """A case matches if its key, or one of its terms, begins with one of these."""
    choices: Sequence[tuple[str, str]] = ()
    """A case also matches if it has one of these pairs of a variable's name and a whole term."""
    id_ending: str | None = None
    """The pages name a case that has no key by the end of its id."""


class Span(NamedTuple):
    """Of case ids, and so of the times at which cases started."""

    since: str | None = None
    before: str | None = None

    def holds(self, case_id: sa.ColumnElement[str]) -> list[Condition]:
        found = [case_id >= self.since] if self.since else []
        return [*found, case_id < self.before] if self.before else found


ALL_CASES = Span()


def matches(
    search: Search, most: int | None = None, within: Span = ALL_CASES
) -> sa.CompoundSelect[Any]:
    """Their ids, from the indexes. `most` limits each index that is read."""
    ranges = [
        sa.select(case_id).where(_begins(column, beginning)).order_by(column if most else None)
        for case_id, column in _INDEXED
        for beginning in search.beginnings
    ]
    ranges += [sa.select(case_terms.c.case_id).where(each) for each in _chosen(search)]
    ranges += [sa.select(cases.c.id).where(_has_id(cases.c.id, search))]
    narrowed = (each.where(*within.holds(each.selected_columns[0])) for each in ranges)
    return sa.union_all(*(sa.select(each.limit(most).subquery()) for each in narrowed))


def if_few(connection: sa.Connection, search: Search) -> Sequence[str] | None:
    """The ids of all the matches, unless they are many."""
    found = connection.scalars(matches(search, FEW_MATCHES)).all()
    return found if len(found) < FEW_MATCHES else None


def newest(connection: sa.Connection, search: Search, most: int, within: Span) -> Sequence[str]:
    """The ids of the newest matches. One that matches in several ways counts as often."""
    if _has_many(connection, search):
        within = within._replace(since=_id_behind(connection, search, most, within))
    [case_id] = matches(search, within=within).subquery().c
    return connection.scalars(sa.select(case_id).order_by(case_id.desc()).limit(most)).all()


def _has_many(connection: sa.Connection, search: Search) -> bool:
    """It reads only the indexes, and so leaves out the ids."""
    ranges = (
        sa.select(column).where(_begins(column, beginning)).order_by(column)
        for _, column in _INDEXED
        for beginning in search.beginnings
    )
    return any(has_more_than(connection, each, QUICKLY_SORTED) for each in ranges)


def _id_behind(connection: sa.Connection, search: Search, count: int, within: Span) -> str | None:
    """An id since which so many matches have started. None if they are too far back to walk to."""
    for case_id, column in _INDEXED:
        walk = sa.select(case_id, column).where(*within.holds(case_id)).order_by(case_id.desc())
        found, text = walk.limit(_LONGEST_WALK).subquery().c
        query = sa.select(found).where(_fits(text, search)).order_by(found.desc())
        if since := connection.scalar(query.offset(count).limit(1)):
            return str(since)
    return None


def is_match(case_id: sa.ColumnElement[str], search: Search) -> Condition:
    """Asks about each row in turn. A common text soon fills a page that way."""
    own = cases.alias()
    by_key = sa.select(own.c.id).where(own.c.id == case_id, _fits(own.c.folded_key, search))
    by_term = sa.select(case_terms.c.case_id).where(
        case_terms.c.case_id == case_id, _fits(case_terms.c.term, search, *_chosen(search))
    )
    found = (each.limit(1).scalar_subquery().is_not(None) for each in (by_key, by_term))
    return sa.or_(*found, _has_id(case_id, search))


def case_matches(
    connection: sa.Connection, case_id: sa.ColumnElement[str], search: Search
) -> Condition:
    few = if_few(connection, search)
    return is_match(case_id, search) if few is None else case_id.in_(few)


def _fits(column: sa.ColumnElement[str], search: Search, *more: Condition) -> Condition:
    """It has one of the beginnings, or one of `more` holds. No index is used for this."""
    return only_filters(sa.or_(*(_begins(column, each) for each in search.beginnings), *more))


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
