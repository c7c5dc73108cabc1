"""Files that people have attached to cases."""

from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa
from msgspec import Struct

from amends.models.db.bulk import Bulk
from amends.models.db.schema import Moment, Name, Record, metadata

attachments = sa.Table(
    "attachments",
    metadata,
    sa.Column("case_id", Name, primary_key=True),
    sa.Column("number", sa.BigInteger, primary_key=True),  # Of its entry in the history.
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("size", sa.Integer, nullable=False),
    sa.Column("sha256", sa.Text, nullable=False),
    sa.Column("actor", Name, nullable=False),
    sa.Column("at", Moment, nullable=False),
    sa.Column("content", sa.LargeBinary, nullable=False),
)


class AttachmentKey(Struct):
    case_id: str
    number: int


class AttachmentRow(AttachmentKey):
    name: str
    size: int
    sha256: str
    actor: str
    at: datetime
    content: bytes


ADD = Bulk(attachments, "insert")
REMOVE = Bulk(attachments, "delete")

_HEADS = sa.select(*(column for column in attachments.c if column.name != "content"))


def of_case(connection: sa.Connection, case_id: str) -> Sequence[Record]:
    """Without their content."""
    query = _HEADS.where(attachments.c.case_id == case_id).order_by(attachments.c.number)
    return connection.execute(query).all()


def find(connection: sa.Connection, case_id: str, number: int) -> Record | None:
    wanted = attachments.c.case_id == case_id, attachments.c.number == number
    return connection.execute(sa.select(attachments).where(*wanted)).first()
