"""Dead letters from a broker: replies and inbox messages that Amends could not take."""

from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa
from msgspec import Struct
from msgspec.structs import asdict

from amends.models.db.dialects import Dialect
from amends.models.db.paging import Page, Position, read_page
from amends.models.db.schema import Moment, Name, Record, Serial, metadata, partial_index

broker_letters = sa.Table(
    "broker_letters",
    metadata,
    sa.Column("number", Serial, primary_key=True),
    # Of the whole message, so that one that is delivered again is kept once.
    sa.Column("digest", Name, nullable=False, unique=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("source", Name, nullable=False),
    sa.Column("reference", sa.LargeBinary, nullable=False),
    sa.Column("case_id", Name),
    sa.Column("excerpt", sa.Text, nullable=False),
    sa.Column("body", sa.LargeBinary, nullable=False),
    sa.Column("cause", sa.Text, nullable=False),
    sa.Column("at", Moment, nullable=False),
    partial_index("broker_letters_of_case", "case_id", where="case_id IS NOT NULL"),
    sqlite_autoincrement=True,  # Or a page that is out of date could discard a newer letter.
)
_c = broker_letters.c


class LetterRow(Struct):
    digest: str
    kind: str
    source: str
    reference: bytes
    case_id: str | None
    excerpt: str
    body: bytes
    cause: str
    at: datetime


def keep(connection: sa.Connection, dialect: Dialect, row: LetterRow) -> None:
    """One that is kept already gets the new cause."""
    dialect.lock(connection, "broker_letters")
    known = sa.update(broker_letters).where(_c.digest == row.digest).values(cause=row.cause)
    if not connection.execute(known).rowcount:
        connection.execute(sa.insert(broker_letters).values(asdict(row)))


def listed(connection: sa.Connection, position: Position) -> Page:
    columns = _c.number, _c.kind, _c.source, _c.case_id, _c.excerpt, _c.cause, _c.at
    return read_page(connection, sa.select(*columns).order_by(_c.number), position)


def _chosen(number: int | None) -> sa.ColumnElement[bool]:
    return sa.true() if number is None else _c.number == number


def numbers(connection: sa.Connection, number: int | None) -> Sequence[int]:
    return connection.scalars(sa.select(_c.number).where(_chosen(number)).order_by(_c.number)).all()


def find(connection: sa.Connection, number: int) -> Record | None:
    return connection.execute(sa.select(broker_letters).where(_c.number == number)).first()


def discard(connection: sa.Connection, number: int | None) -> int:
    return connection.execute(sa.delete(broker_letters).where(_chosen(number))).rowcount


def counts(connection: sa.Connection) -> dict[str, int]:
    query = sa.select(_c.source, sa.func.count()).group_by(_c.source)
    return {row[0]: row[1] for row in connection.execute(query)}
