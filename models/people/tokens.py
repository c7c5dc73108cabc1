"""API tokens. Only a digest of each secret is kept."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from amends.models.db.database import Database
from amends.models.db.schema import Moment, Name, Record, metadata

tokens = sa.Table(
    "tokens",
    metadata,
    sa.Column("name", Name, primary_key=True),
    sa.Column("digest", Name, nullable=False, unique=True),
    sa.Column("role", sa.Text, nullable=False),
    sa.Column("topics", sa.Text, nullable=False),  # JSON; an empty list is no limit.
    sa.Column("processes", sa.Text, nullable=False),  # The same.
    sa.Column("acts_as", Name),
    sa.Column("created_at", Moment, nullable=False),
    sa.Column("created_by", sa.Text),
    sa.Column("made_by", Name),  # The person behind `created_by`. NULL for the command line.
    sa.Column("task_list", sa.Boolean, nullable=False, server_default=sa.false()),
)

_BY_DIGEST = sa.select(tokens).where(tokens.c.digest == sa.bindparam("digest"))


def with_digest(database: Database, digest: str) -> Record | None:
    row: Record | None = database.first_row(_BY_DIGEST, {"digest": digest})
    return row


def has_name(connection: sa.Connection, name: str) -> bool:
    return connection.scalar(sa.select(tokens.c.name).where(tokens.c.name == name)) is not None


def every_one(connection: sa.Connection) -> Sequence[Record]:
    return connection.execute(sa.select(tokens).order_by(tokens.c.name)).all()


def add(connection: sa.Connection, **columns: Any) -> None:
    connection.execute(sa.insert(tokens).values(columns))


def remove(connection: sa.Connection, name: str) -> bool:
    return connection.execute(sa.delete(tokens).where(tokens.c.name == name)).rowcount > 0
