"""The files that modelers are working on. A draft is all the rows with one name."""

from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa
from msgspec import Struct

from amends.models.db.bulk import Bulk
from amends.models.db.schema import Moment, Name, Record, metadata

draft_files = sa.Table(
    "draft_files",
    metadata,
    sa.Column("draft", Name, primary_key=True),
    sa.Column("name", Name, primary_key=True),
    sa.Column("content", sa.LargeBinary, nullable=False),
    sa.Column("saved_at", Moment, nullable=False),
    sa.Column("saved_by", sa.Text),
)


class FileKey(Struct):
    draft: str
    name: str


class FileRow(FileKey):
    content: bytes
    saved_at: datetime
    saved_by: str | None


SAVE = Bulk(draft_files, "upsert")
REMOVE = Bulk(draft_files, "delete")


def of_draft(connection: sa.Connection, draft: str) -> Sequence[Record]:
    query = sa.select(draft_files).where(draft_files.c.draft == draft)
    return connection.execute(query.order_by(draft_files.c.name)).all()


def latest_saves(connection: sa.Connection) -> Sequence[Record]:
    """Of every file, without its content. The latest comes first."""
    columns = (each for each in draft_files.c if each.name != "content")
    return connection.execute(sa.select(*columns).order_by(draft_files.c.saved_at.desc())).all()
