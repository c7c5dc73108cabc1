"""Accounts, their passwords, and the one-time link that creates the first admin."""

import hashlib
import json
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache
from typing import Any

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import Connection

from amends.engine.actors import Actor
from amends.engine.errors import Conflict, Invalid, NotFound
from amends.engine.limits import Limits
from amends.engine.runtime.names import checked_name
from amends.models import users
from amends.models.database import Database
from amends.models.schema import Record

MIN_PASSWORD_LENGTH = 12
MAX_PASSWORD_LENGTH = 1024
_SETUP, _SIGNING_KEY = "setup", "signing_key"
_hasher = PasswordHasher()


class Role(StrEnum):
    ADMIN = "admin"
    MODELER = "modeler"
    LEAD = "lead"
    STAFF = "staff"
    AUDITOR = "auditor"
    SERVICE = "service"


@dataclass(frozen=True)
class User:
    name: str
    roles: tuple[Role, ...]
    groups: tuple[str, ...]
    disabled: bool
    has_password: bool
    stamp: str = field(repr=False)
    """A session is good only while it carries this."""
    topics: frozenset[str] | None = None
    """The topics to which a token is limited. None is no limit."""
    credential: str | None = None
    """Of a caller of the API: it stays the same from request to request, and is no secret."""
    is_person: bool = True
    processes: frozenset[str] | None = None
    """The processes to which they are limited, whatever their roles. None is no limit."""
    granted: frozenset[str] = frozenset()
    """The processes that an admin has opened to them or to one of their groups."""

    @property
    def limits(self) -> Limits:
        return Limits(self.topics, self.processes)

    @property
    def actor(self) -> Actor:
        return Actor(self.name, frozenset(self.groups))


def create_user(
    database: Database,
    name: str,
    *,
    roles: Iterable[Role | str],
    groups: Iterable[str] = (),
    password: str | None = None,
) -> User:
    columns = _new_user(name, roles, groups, password)
    with _changing(database) as connection:
        return _add(connection, columns)


def set_password(database: Database, name: str, password: str) -> User:
    """Also ends the user's sessions."""
    return change_user(database, name, password=password)


def change_user(
    database: Database,
    name: str,
    *,
    roles: Iterable[Role | str] | None = None,
    groups: Iterable[str] | None = None,
    disabled: bool | None = None,
    password: str | None = None,
) -> User:
    """What is not given stays as it is."""
    columns: dict[str, Any] = {}
    if roles is not None:
        columns["roles"] = _roles(roles)
    if groups is not None:
        columns["groups"] = _groups(groups)
    if disabled is not None:
        columns["disabled"] = disabled
    if password is not None:
        columns["password_hash"] = _hash(password)
    if disabled or password is not None:
        columns["stamp"] = _new_stamp()
    return _change(database, name, columns)


def list_users(database: Database) -> list[User]:
    with database.read() as connection:
        return [_user(row) for row in users.everyone(connection)]


def find_user(database: Database, name: str) -> User | None:
    with database.read() as connection:
        row = users.find(connection, name)
    return None if row is None else _user(row)


def authenticate(database: Database, name: str, password: str) -> User | None:
    """Takes as long for a name that does not exist as for one that does."""
    with database.read() as connection:
        row = users.find(connection, name)
    try:
        _hasher.verify((row and row.password_hash) or _hash_of_nothing(), password)
    except VerificationError:
        return None
    return None if row is None or row.disabled else _user(row)


def setup_path(database: Database) -> str | None:
    """A fresh link replaces the one before it. None once there is an admin."""
    token = secrets.token_urlsafe(32)
    with _changing(database) as connection:
        if _has_admin(connection):
            return None
        users.replace_secret(connection, _SETUP, _digest(token))
    return f"/setup/{token}"


def is_setup_token(database: Database, token: str) -> bool:
    with database.read() as connection:
        return _opens_setup(connection, token)


def create_first_admin(database: Database, token: str, name: str, password: str) -> User:
    columns = _new_user(name, [Role.ADMIN], (), password)
    with _changing(database) as connection:
        if not _opens_setup(connection, token):
            raise NotFound("This link has been used or replaced.")
        return _add(connection, columns)


def signing_key(database: Database) -> str:
    with _changing(database) as connection:
        if (key := users.secret(connection, _SIGNING_KEY)) is None:
            key = secrets.token_hex(32)
            users.replace_secret(connection, _SIGNING_KEY, key)
        return key


@contextmanager
def _changing(database: Database) -> Iterator[Connection]:
    with database.write() as connection:
        database.dialect.lock(connection, "accounts")
        yield connection


def _new_user(
    name: str, roles: Iterable[Role | str], groups: Iterable[str], password: str | None
) -> dict[str, Any]:
    return {
        "name": _listable("A user's name", name),
        "roles": _roles(roles),
        "groups": _groups(groups),
        "disabled": False,
        "password_hash": None if password is None else _hash(password),
        "stamp": _new_stamp(),
    }


def _add(connection: Connection, columns: dict[str, Any]) -> User:
    if users.find(connection, columns["name"]) is not None:
        raise Conflict(f"There is already a user '{columns['name']}'.")
    return _saved(connection, users.add(connection, **columns))


def _change(database: Database, name: str, columns: dict[str, Any]) -> User:
    name = checked_name("A user's name", name)
    with _changing(database) as connection:
        had_admin = _has_admin(connection)
        if (row := users.change(connection, name, **columns)) is None:
            raise NotFound(f"There is no user '{name}'.")
        if had_admin and not _has_admin(connection):
            raise Conflict(f"'{name}' is the only admin. Make someone else an admin first.")
        return _saved(connection, row)


def _saved(connection: Connection, row: Record) -> User:
    if _is_admin(user := _user(row)):
        users.replace_secret(connection, _SETUP, None)
    return user


def _user(row: Record) -> User:
    roles, groups = tuple(map(Role, json.loads(row.roles))), tuple(json.loads(row.groups))
    return User(row.name, roles, groups, row.disabled, row.password_hash is not None, row.stamp)


def _is_admin(user: User) -> bool:
    return Role.ADMIN in user.roles and not user.disabled


def _has_admin(connection: Connection) -> bool:
    return any(_is_admin(_user(row)) for row in users.everyone(connection))


def _opens_setup(connection: Connection, token: str) -> bool:
    return secrets.compare_digest(users.secret(connection, _SETUP) or "", _digest(token))


def _roles(roles: Iterable[Role | str]) -> str:
    given = set(roles)
    if not given or not given <= set(Role):
        raise Invalid(f"A user needs one or more of these roles: {', '.join(Role)}.")
    return json.dumps([role for role in Role if role in given])


def _groups(groups: Iterable[str]) -> str:
    return json.dumps(sorted({_listable("A group's name", group) for group in groups}))


def _listable(what: str, name: str) -> str:
    if "," in name:
        raise Invalid(f"{what} cannot have a comma, which separates the candidates in a model.")
    return checked_name(what, name)


def _hash(password: str) -> str:
    if not MIN_PASSWORD_LENGTH <= len(password) <= MAX_PASSWORD_LENGTH:
        raise Invalid(
            f"A password must have {MIN_PASSWORD_LENGTH} to {MAX_PASSWORD_LENGTH:,} characters."
        )
    return _hasher.hash(password)


@cache
def _hash_of_nothing() -> str:
    return _hasher.hash(secrets.token_hex(32))


def _new_stamp() -> str:
    return secrets.token_hex(16)


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
