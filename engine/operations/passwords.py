"""Setting a password without an admin: by a link that works once, or knowing the old one."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from sqlalchemy import Connection

from amends.engine.access import accounts
from amends.engine.access.passwords import (
    digest,
    password_columns,
)
from amends.engine.access.principals import Account, Permission, Role
from amends.engine.door import Door, needs
from amends.engine.engine import Engine
from amends.engine.errors import Forbidden, NotFound, Phrase
from amends.engine.operations import signing_in
from amends.models.people import users


@needs(Permission.USE_PAGES)
def change_own(door: Door, current: str, new: str, address: str) -> Account:
    columns, name = password_columns(new), door.by.name
    if signing_in.with_password(door.engine, name, current, address) is None:
        raise Forbidden(Phrase("That is not your current password."))
    with _changing(door.engine) as connection:
        return accounts.update(connection, name, columns)


def make_setup_link(engine: Engine) -> str | None:
    """Its path, which replaces the one before it. None once there is an admin."""
    token = secrets.token_urlsafe(32)
    with _changing(engine) as connection:
        if accounts.has_admin(connection):
            return None
        users.replace_secret(connection, accounts.SETUP_SECRET, digest(token))
    return f"/setup/{token}"


def check_setup_link(engine: Engine, token: str) -> None:
    with engine.database.read() as connection:
        _check_setup(connection, token)


def create_first_admin(engine: Engine, token: str, name: str, password: str) -> Account:
    columns = accounts.new_columns(name, [Role.ADMIN], ()) | password_columns(password)
    with _changing(engine) as connection:
        _check_setup(connection, token)
        return accounts.add(connection, columns)


def account_to_reset(engine: Engine, token: str) -> Account:
    with engine.reading() as reader:
        return accounts.existing(reader.connection, _to_reset(reader.connection, token, reader.now))


def reset(engine: Engine, token: str, password: str) -> Account:
    columns, now = password_columns(password), engine.clock.now()
    with _changing(engine) as connection:
        return accounts.update(connection, _to_reset(connection, token, now), columns)


@contextmanager
def _changing(engine: Engine) -> Iterator[Connection]:
    with engine.database.write() as connection:
        engine.database.dialect.lock(connection, accounts.LOCK)
        yield connection


def _to_reset(connection: Connection, token: str, now: datetime) -> str:
    if (row := users.with_reset(connection, digest(token), now)) is None:
        raise NotFound(Phrase("This link has expired, or has been used or replaced."))
    return str(row.name)


def _check_setup(connection: Connection, token: str) -> None:
    expected = users.secret(connection, accounts.SETUP_SECRET) or ""
    if not secrets.compare_digest(expected, digest(token)):
        raise NotFound(Phrase("This link has been used or replaced."))
