"""The versions that a version's call activities are bound to, for having been deployed with it."""

import sqlalchemy as sa
from msgspec import Struct

from amends.models.db.bulk import Bulk
from amends.models.db.schema import Name, metadata
from amends.models.versions.processes import versions

version_calls = sa.Table(
    "version_calls",
    metadata,
    sa.Column("version_id", sa.Integer, sa.ForeignKey(versions.c.id), primary_key=True),
    sa.Column("called_key", Name, primary_key=True),
    sa.Column("called_number", sa.Integer, nullable=False),
)


class CallRow(Struct):
    version_id: int
    called_key: str
    called_number: int


ADD = Bulk(version_calls, "insert")


def of_version(connection: sa.Connection, version_id: int) -> dict[str, int]:
    query = sa.select(version_calls).where(version_calls.c.version_id == version_id)
    return {row.called_key: row.called_number for row in connection.execute(query)}
