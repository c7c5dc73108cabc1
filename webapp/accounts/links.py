"""Links that work once: the one that creates the first admin, and those that set a password."""

import secrets
from datetime import datetime, timedelta

from sqlalchemy import Connection

from amends.engine.errors import Conflict, NotFound, Phrase
from amends.models.db.database import Database
from amends.models.db.schema import Record
from amends.models.people import users
from amends.webapp.accounts import rows
from amends.webapp.accounts.passwords import digest, password_columns
from amends.webapp.accounts.user import Role, User

RESET_LASTS = timedelta(hours=24)


def setup_path(database: Database) -> str | None:
    """A fresh link replaces the one before it. None once there is an admin."""
    token = secrets.token_urlsafe(32)
    with rows.changing(database) as connection:
        if rows.has_admin(connection):
            return None
        users.replace_secret(connection, rows.SETUP_SECRET, digest(token))
    return f"/setup/{token}"


def is_setup_token(database: Database, token: str) -> bool:
    with database.read() as connection:
        return _opens_setup(connection, token)


def create_first_admin(database: Database, token: str, name: str, password: str) -> User:
    columns = rows.new_columns(name, [Role.ADMIN], ()) | password_columns(password)
    with rows.changing(database) as connection:
        if not _opens_setup(connection, token):
            raise NotFound(Phrase("This link has been used or replaced."))
        return rows.add(connection, columns)


def reset_path(database: Database, name: str, now: datetime) -> str:
    """A fresh link replaces the one before it. The old password holds until it is used."""
    token = secrets.token_urlsafe(32)
    with rows.changing(database) as connection:
        rows.require_local(row := rows.existing(connection, name))
        if row.disabled:
            raise Conflict(Phrase("'%(name)s' is disabled.", name=row.name))
        users.change(
            connection, row.name, reset_digest=digest(token), reset_until=now + RESET_LASTS
        )
    return f"/reset/{token}"


def name_to_reset(database: Database, token: str, now: datetime) -> str:
    with database.read() as connection:
        return str(_to_reset(connection, token, now).name)


def reset_password(database: Database, token: str, password: str, now: datetime) -> User:
    columns = password_columns(password)
    with rows.changing(database) as connection:
        return rows.update(connection, _to_reset(connection, token, now).name, columns)


def _to_reset(connection: Connection, token: str, now: datetime) -> Record:
    if (row := users.with_reset(connection, digest(token), now)) is None:
        raise NotFound(Phrase("This link has expired, or has been used or replaced."))
    return row


def _opens_setup(connection: Connection, token: str) -> bool:
    return secrets.compare_digest(users.secret(connection, rows.SETUP_SECRET) or "", digest(token))
