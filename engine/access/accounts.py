"""Accounts as they are stored, and the rules that every change to one keeps."""

import json
from collections.abc import Iterable
from typing import Any

from sqlalchemy import Connection

from amends.engine.access.passwords import digest, signed_out
from amends.engine.access.principals import ACCOUNT_ROLES, Account, Role
from amends.engine.errors import Conflict, Invalid, NotFound, Phrase
from amends.engine.runtime.names import MAX_NAME_LENGTH, checked_name, is_name
from amends.models.db.schema import Record
from amends.models.people import sign_in_attempts, users

LOCK = "accounts"
SETUP_SECRET = "setup"


def find(connection: Connection, name: str) -> Account | None:
    row = users.find(connection, name) if is_name(name) else None
    return None if row is None else account_of(row)


def everyone(connection: Connection) -> list[Account]:
    return list(map(account_of, users.everyone(connection)))


def spelt_like(connection: Connection, name: str) -> list[str]:
    """The accounts of this name, whatever the capitals. An exact match hides the others."""
    names = [each for each in users.names(connection) if each.casefold() == name.casefold()]
    return [name] if name in names else names


def existing(connection: Connection, name: str) -> Account:
    if (account := find(connection, checked_name("A user's name", name))) is None:
        raise NotFound(Phrase("There is no user '%(name)s'.", name=name))
    return account


def worker(connection: Connection, name: str) -> Account:
    """Someone who could open a task. Given to anyone else, it would wait unseen."""
    account = find(connection, name)
    if account is None or not account.does_tasks:
        raise Invalid(Phrase("'%(name)s' is nobody who can do tasks.", name=name[:MAX_NAME_LENGTH]))
    return account


def new_columns(name: str, roles: Iterable[Role | str], groups: Iterable[str]) -> dict[str, Any]:
    return {
        "name": listable("A user's name", name),
        "roles": roles_column(roles),
        "groups": groups_column(groups),
        "disabled": False,
        **signed_out(),
    }


def add(connection: Connection, columns: dict[str, Any]) -> Account:
    if twins := spelt_like(connection, columns["name"]):
        raise Conflict(Phrase("There is already a user '%(name)s'.", name=twins[0]))
    return _saved(connection, users.add(connection, **columns))


def update(connection: Connection, name: str, columns: dict[str, Any]) -> Account:
    row = users.change(connection, name, **columns)
    assert row is not None
    if "password_hash" in columns:
        sign_in_attempts.forget_name(connection, attempt_name(name))
    return _saved(connection, row)


def attempt_name(name: str) -> str:
    """Failed sign-ins are counted under a digest, as people mistype passwords into the name."""
    return digest(name.casefold())


def account_of(row: Record) -> Account:
    return Account(
        row.name,
        tuple(map(Role, json.loads(row.roles))),
        tuple(json.loads(row.groups)),
        row.disabled,
        has_password=row.password_hash is not None,
        is_external=row.identity is not None,
        processes=None if row.processes is None else tuple(json.loads(row.processes)),
    )


def has_admin(connection: Connection) -> bool:
    return any(map(_is_admin, everyone(connection)))


def require_local(account: Account) -> None:
    if account.is_external:
        raise Conflict(
            Phrase(
                "The identity provider keeps the password, roles and groups of '%(name)s'.",
                name=account.name,
            )
        )


def roles_column(roles: Iterable[Role | str]) -> str:
    given, known = set(roles), ", ".join(ACCOUNT_ROLES)
    if not given or not given <= set(ACCOUNT_ROLES):
        raise Invalid(Phrase("A user needs one or more of these roles: %(roles)s.", roles=known))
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


def _saved(connection: Connection, row: Record) -> Account:
    account = account_of(row)
    if Role.ADMIN in account.roles and account.processes is not None:
        raise Invalid(
            Phrase("An admin cannot be limited to processes, since they could lift the limit.")
        )
    if _is_admin(account):
        users.replace_secret(connection, SETUP_SECRET, None)
    return account


def _is_admin(account: Account) -> bool:
    return Role.ADMIN in account.roles and not account.disabled
