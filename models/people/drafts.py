"""What someone has typed into a form and not sent yet."""

from datetime import datetime

import sqlalchemy as sa
from msgspec import Struct

from amends.models.db.bulk import Bulk
from amends.models.db.schema import Moment, Name, Record, metadata

KEPT_FOR_EACH = 100

drafts = sa.Table(
    "drafts",
    metadata,
    sa.Column("name", Name, primary_key=True),
    sa.Column("page", Name, primary_key=True),
    sa.Column("case_id", Name),  # A start form has no case yet.
    sa.Column("texts", sa.Text, nullable=False),  # JSON
    sa.Column("at", Moment, nullable=False),
)


class DraftKey(Struct):
    name: str
    page: str


class DraftRow(DraftKey):
    case_id: str | None
    texts: str
    at: datetime


SAVE = Bulk(drafts, "upsert")
REMOVE = Bulk(drafts, "delete")


def find(connection: sa.Connection, name: str, page: str) -> Record | None:
    query = sa.select(drafts).where(drafts.c.name == name, drafts.c.page == page)
    return connection.execute(query).first()


def make_room(connection: sa.Connection, name: str, page: str) -> None:
    """For the draft of that page, by dropping the oldest of the others."""
    others = drafts.c.name == name, drafts.c.page != page
    newest = sa.select(drafts.c.page).where(*others).order_by(drafts.c.at.desc())
    kept = newest.limit(KEPT_FOR_EACH - 1).correlate(None)
    connection.execute(sa.delete(drafts).where(*others, drafts.c.page.not_in(kept)))
