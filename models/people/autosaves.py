"""What someone has typed into a form and not sent yet."""

from datetime import datetime

import sqlalchemy as sa
from msgspec import Struct

from amends.models.db.bulk import Bulk
from amends.models.db.schema import Moment, Name, Record, metadata

KEPT_FOR_EACH = 100

autosaves = sa.Table(
    "drafts",  # Not the editor's: those are in `draft_files`.
    metadata,
    sa.Column("name", Name, primary_key=True),
    sa.Column("page", Name, primary_key=True),
    sa.Column("case_id", Name),  # A start form has no case yet.
    sa.Column("texts", sa.Text, nullable=False),  # JSON
    sa.Column("at", Moment, nullable=False),
)


class AutosaveKey(Struct):
    name: str
    page: str


class AutosaveRow(AutosaveKey):
    case_id: str | None
    texts: str
    at: datetime


SAVE = Bulk(autosaves, "upsert")
REMOVE = Bulk(autosaves, "delete")


def find(connection: sa.Connection, name: str, page: str) -> Record | None:
    query = sa.select(autosaves).where(autosaves.c.name == name, autosaves.c.page == page)
    return connection.execute(query).first()


def make_room(connection: sa.Connection, name: str, page: str) -> None:
    """For what is typed on that page, by dropping the oldest of the others."""
    others = autosaves.c.name == name, autosaves.c.page != page
    newest = sa.select(autosaves.c.page).where(*others).order_by(autosaves.c.at.desc())
    kept = newest.limit(KEPT_FOR_EACH - 1).correlate(None)
    connection.execute(sa.delete(autosaves).where(*others, autosaves.c.page.not_in(kept)))
