"""Accounts as they are stored, and the rules that every change keeps to."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection

from amends.engine.errors import Conflict, Invalid, NotFound, Phrase
from amends.engine.runtime.names import checked_name
from amends.models.db.database import Database
from amends.models.db.schema import Record
from amends.models.people import grants, users
from amends.webapp.accounts.passwords import signed_out
from amends.webapp.accounts.user import Role, User

SETUP_SECRET = "setup"


@contextmanager
def changing(database: Database) -> Iterator[Connection]:
    with database.write() as connection:
        database.dialect.lock(connection, "accounts")
        yield connection


def new_columns(name: str, roles: Iterable[Role | str], groups: Iterable[str]) -> dict[str, Any]:
    return {
        "name": listable("A user's name", name),
        "roles": roles_column(roles),
        "groups": groups_column(groups),
        "disabled": False,
        **signed_out(),
    }


def add(connection: Connection, columns: dict[str, Any]) -> User:
    if users.find(connection, columns["name"]) is not None:
        raise Conflict(Phrase("There is already a user '%(name)s'.", name=columns["name"]))
    return saved(connection, users.add(connection, **columns))


def existing(connection: Connection, name: str) -> Record:
    if (row := users.find(connection, checked_name("A user's name", name))) is None:
        raise NotFound(Phrase("There is no user '%(name)s'.", name=name))
    return row


def update(connection: Connection, name: str, columns: dict[str, Any]) -> User:
    row = users.change(connection, name, **columns)
    assert row is not None
    return saved(connection, row)


def saved(connection: Connection, row: Record) -> User:
    user = with_grants(connection, row)
    if Role.ADMIN in user.roles and user.processes is not None:
        raise Invalid(
            Phrase("An admin cannot be limited to processes, since they could lift the limit.")
        )
    if _is_admin(row):
        users.replace_secret(connection, SETUP_SECRET, None)
    return user


def with_grants(connection: Connection, row: Record) -> User:
    names = [row.name, *json.loads(row.groups)]
    return user_of(row, grants.of_names(connection, names))


def user_of(row: Record, granted: Sequence[Record]) -> User:
    groups = tuple(json.loads(row.groups))
    holders = {("user", row.name), *(("group", group) for group in groups)}
    return User(
        row.name,
        tuple(map(Role, json.loads(row.roles))),
        groups,
        row.disabled,
        row.password_hash is not None,
        row.stamp,
        processes=None if row.processes is None else frozenset(json.loads(row.processes)),
        granted=frozenset(
            each.process_key for each in granted if (each.kind, each.name) in holders
        ),
        is_external=row.identity is not None,
    )


def has_admin(connection: Connection) -> bool:
    return any(map(_is_admin, users.everyone(connection)))


def require_local(row: Record) -> None:
    if row.identity is not None:
        raise Conflict(
            Phrase(
                "The identity provider keeps the password, roles and groups of '%(name)s'.",
                name=row.name,
            )
        )


def roles_column(roles: Iterable[Role | str]) -> str:
    given = set(roles)
    if not given or not given <= set(Role):
        raise Invalid(
            Phrase("A user needs one or more of these roles: %(roles)s.", roles=", ".join(Role))
        )
    return json.dumps([role for role in Role if role in given])


def groups_column(groups: Iterable[str]) -> str:
    return json.dumps(sorted({listable("A group's name", group) for group in groups}))


def limit_column(processes: Iterable[str]) -> str | None:
    keys = sorted({checked_name("A process's key", key) for key in processes})
    return json.dumps(keys) if keys else None


def listable(what: str, name: str) -> str:
    if "," in name:
        raise Invalid(f"{what} cannot have a comma, which separates the candidates in a model.")
    return checked_name(what, name)


def _is_admin(row: Record) -> bool:
    return Role.ADMIN in json.loads(row.roles) and not row.disabled
