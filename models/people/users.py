"""Accounts, and the secrets that all nodes share."""

from collections.abc import Sequence
from datetime import datetime
from secrets import token_hex
from typing import Any

import sqlalchemy as sa

from amends.models.db.dialects import Dialect
from amends.models.db.schema import Moment, Name, Record, metadata

users = sa.Table(
    "users",
    metadata,
    sa.Column("name", Name, primary_key=True),
    sa.Column("roles", sa.Text, nullable=False),  # JSON
    sa.Column("groups", sa.Text, nullable=False),  # JSON
    sa.Column("disabled", sa.Boolean, nullable=False),
    sa.Column("password_hash", sa.Text),
    sa.Column("stamp", sa.Text, nullable=False),  # A new one ends all of the user's sessions.
    sa.Column("processes", sa.Text),  # JSON. NULL is no limit.
    sa.Column("identity", Name, unique=True),  # The issuer and subject at an OIDC provider.
    sa.Column("reset_digest", Name, unique=True),
    sa.Column("reset_until", Moment),
)

secrets = sa.Table(
    "secrets",
    metadata,
    sa.Column("name", Name, primary_key=True),
    sa.Column("value", sa.Text, nullable=False),
)

_BY_NAME = sa.select(users).where(users.c.name == sa.bindparam("name"))


def find(connection: sa.Connection, name: str) -> Record | None:
    return connection.execute(_BY_NAME, {"name": name}).first()


def with_identity(connection: sa.Connection, identity: str) -> Record | None:
    return connection.execute(sa.select(users).where(users.c.identity == identity)).first()


def with_reset(connection: sa.Connection, digest: str, now: datetime) -> Record | None:
    query = sa.select(users).where(users.c.reset_digest == digest, users.c.reset_until > now)
    return connection.execute(query).first()


def everyone(connection: sa.Connection) -> Sequence[Record]:
    return connection.execute(sa.select(users).order_by(users.c.name)).all()


def add(connection: sa.Connection, **columns: Any) -> Record:
    return connection.execute(sa.insert(users).values(columns).returning(users)).one()


def change(connection: sa.Connection, name: str, **columns: Any) -> Record | None:
    update = sa.update(users).where(users.c.name == name).values(name=name, **columns)
    return connection.execute(update.returning(users)).first()


def secret(connection: sa.Connection, name: str) -> str | None:
    return connection.scalars(sa.select(secrets.c.value).where(secrets.c.name == name)).first()


def replace_secret(connection: sa.Connection, name: str, value: str | None) -> None:
    connection.execute(sa.delete(secrets).where(secrets.c.name == name))
    if value is not None:
        connection.execute(sa.insert(secrets).values(name=name, value=value))


def names(connection: sa.Connection) -> Sequence[str]:
    return connection.scalars(sa.select(users.c.name).order_by(users.c.name)).all()


def lasting_secret(connection: sa.Connection, dialect: Dialect, name: str) -> str:
    """Made by whichever node first asks for it."""
    dialect.lock(connection, name)
    if (value := secret(connection, name)) is None:
        replace_secret(connection, name, value := token_hex(32))
    return value
