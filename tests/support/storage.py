"""How much a kit's cases take up in the database."""

from typing import NamedTuple

import sqlalchemy as sa

from amends.models.cases.cases import case_parts, case_values, cases


class Stored(NamedTuple):
    workflow_bytes: int
    parts: int
    large_values: int


def stored(kit):
    queries = [sa.select(sa.func.max(sa.func.length(cases.c.workflow)))]
    queries += [sa.select(sa.func.count()).select_from(t) for t in (case_parts, case_values)]
    with kit.engine.database.read() as connection:
        return Stored(*map(connection.scalar, queries))
