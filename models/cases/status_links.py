"""The links that show customers the status of their cases. A case has at most one."""

import sqlalchemy as sa
from msgspec import Struct

from amends.models.cases.cases import cases
from amends.models.db.bulk import Bulk
from amends.models.db.schema import Name, Record, metadata

status_links = sa.Table(
    "status_links",
    metadata,
    sa.Column("case_id", Name, primary_key=True),
    sa.Column("digest", Name),  # Of the link's secret. A revoked link has none.
    sa.UniqueConstraint("digest"),
)


class LinkRow(Struct):
    case_id: str
    digest: str | None


SAVE = Bulk(status_links, "upsert")


def is_shared(connection: sa.Connection, case_id: str) -> bool:
    query = sa.select(status_links.c.digest).where(status_links.c.case_id == case_id)
    return connection.scalar(query) is not None


def status_behind(connection: sa.Connection, digest: str) -> Record | None:
    """All that a link discloses."""
    query = sa.select(cases.c.state, cases.c.started_at, cases.c.ended_at).join(
        status_links, status_links.c.case_id == cases.c.id
    )
    return connection.execute(query.where(status_links.c.digest == digest)).first()
