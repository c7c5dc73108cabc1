"""Finds cases by what a person knows of them."""

from collections.abc import Sequence

import sqlalchemy as sa

from amends.models.cases import cases
from amends.models.schema import Record


def with_key(connection: sa.Connection, business_key: str, limit: int) -> Sequence[Record]:
    """Newest first."""
    query = sa.select(cases.c.id, cases.c.process_key, cases.c.state)
    matching = query.where(cases.c.business_key == business_key)
    return connection.execute(matching.order_by(cases.c.id.desc()).limit(limit)).all()
