"""Finds cases by what a person knows of them."""

from collections.abc import Iterable

import sqlalchemy as sa

from amends.models.cases.cases import cases
from amends.models.db.dialects import as_list, text_list
from amends.models.db.schema import Record

_NAMES = sa.select(text_list("names"))


def existing(connection: sa.Connection, ids: Iterable[str]) -> set[str]:
    query = sa.select(cases.c.id).where(cases.c.id.in_(_NAMES))
    return set(connection.scalars(query, {"names": as_list(ids)}))


def with_keys(connection: sa.Connection, business_keys: Iterable[str]) -> dict[str, list[Record]]:
    """For each key, newest first."""
    query = sa.select(cases.c.id, cases.c.process_key, cases.c.state, cases.c.business_key)
    query = query.where(cases.c.business_key.in_(_NAMES)).order_by(cases.c.id.desc())
    found: dict[str, list[Record]] = {}
    for row in connection.execute(query, {"names": as_list(business_keys)}):
        found.setdefault(row.business_key, []).append(row)
    return found
