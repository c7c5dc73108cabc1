"""The Camunda Forms that were deployed with each version."""

from collections.abc import Sequence

import sqlalchemy as sa
from msgspec import Struct

from amends.models.db.bulk import Bulk
from amends.models.db.schema import Name, Record, metadata
from amends.models.versions.processes import files, versions

version_forms = sa.Table(
    "version_forms",
    metadata,
    sa.Column("version_id", sa.Integer, sa.ForeignKey(versions.c.id), primary_key=True),
    sa.Column("file_name", Name, primary_key=True),
    sa.Column("file_digest", Name, sa.ForeignKey(files.c.digest), nullable=False),
)


class FormRow(Struct):
    version_id: int
    file_name: str
    file_digest: str


ADD = Bulk(version_forms, "insert")


def of_version(connection: sa.Connection, version_id: int) -> Sequence[Record]:
    query = sa.select(version_forms, files.c.content).join(files)
    return connection.execute(query.where(version_forms.c.version_id == version_id)).all()
