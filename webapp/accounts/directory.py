"""Adding, changing and finding accounts."""

import secrets
from collections.abc import Iterable
from typing import Any

from amends.engine.errors import Conflict, Phrase
from amends.models.db.database import Database
from amends.models.people import grants, users
from amends.webapp.accounts import rows
from amends.webapp.accounts.passwords import password_columns, signed_out
from amends.webapp.accounts.user import Role, User

_SIGNING_KEY = "signing_key"


def create_user(
    database: Database,
    name: str,
    *,
    roles: Iterable[Role | str],
    groups: Iterable[str] = (),
    password: str | None = None,
    processes: Iterable[str] = (),
) -> User:
    columns = rows.new_columns(name, roles, groups) | {"processes": rows.limit_column(processes)}
    if password is not None:
        columns |= password_columns(password)
    with rows.changing(database) as connection:
        return rows.add(connection, columns)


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
    processes: Iterable[str] | None = None,
) -> User:
    """What is not given stays as it is. An empty list of processes lifts the limit."""
    columns: dict[str, Any] = {}
    if roles is not None:
        columns["roles"] = rows.roles_column(roles)
    if groups is not None:
        columns["groups"] = rows.groups_column(groups)
    if password is not None:
        columns |= password_columns(password)
    is_for_local_accounts = bool(columns)
    if processes is not None:
        columns["processes"] = rows.limit_column(processes)
    if disabled is not None:
        columns |= {"disabled": disabled, **(signed_out() if disabled else {})}
    with rows.changing(database) as connection:
        row, had_admin = rows.existing(connection, name), rows.has_admin(connection)
        if is_for_local_accounts:
            rows.require_local(row)
        changed = rows.update(connection, row.name, columns)
        if had_admin and not rows.has_admin(connection):
            raise Conflict(
                Phrase("'%(name)s' is the only admin. Make someone else an admin first.", name=name)
            )
        return changed


def list_users(database: Database) -> list[User]:
    with database.read() as connection:
        granted = grants.every_grant(connection)
        return [rows.user_of(row, granted) for row in users.everyone(connection)]


def find_user(database: Database, name: str) -> User | None:
    with database.read() as connection:
        row = users.find(connection, name)
        return None if row is None else rows.with_grants(connection, row)


def signing_key(database: Database) -> str:
    with rows.changing(database) as connection:
        if (key := users.secret(connection, _SIGNING_KEY)) is None:
            key = secrets.token_hex(32)
            users.replace_secret(connection, _SIGNING_KEY, key)
        return key
