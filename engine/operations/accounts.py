"""Adding and changing accounts."""

import secrets
from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import timedelta
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from amends.engine.access import accounts, principals
from amends.engine.access import groups as known_groups
from amends.engine.access.passwords import digest, password_columns, signed_out
from amends.engine.access.principals import Account, Permission, Role
from amends.engine.access.tasks import lost_by
from amends.engine.access.visibility import Viewer
from amends.engine.commands.tasks import ReturnTask
from amends.engine.door import Door, needs
from amends.engine.engine import Engine
from amends.engine.errors import Conflict, Forbidden, NeedsConfirmation, Phrase
from amends.models.people import users

RESET_LASTS = timedelta(hours=24)
R = TypeVar("R")


class AccountChange(Struct, forbid_unknown_fields=True):
    """What is None stays as it is."""

    roles: Sequence[Role | str] | None = None
    groups: Sequence[str] | None = None
    processes: Sequence[str] | None = None
    """An empty list lifts the limit."""
    disabled: bool | None = None


class TasksWouldReturn(NeedsConfirmation):
    def __init__(self, count: int) -> None:
        super().__init__(f"Tasks that would go back to their groups: {count}.")
        self.count = count


@needs(Permission.MANAGE_USERS, unlimited=True)
def create(
    door: Door,
    name: str,
    roles: Iterable[Role | str],
    groups: Collection[str] = (),
    processes: Iterable[str] = (),
    password: str | None = None,
) -> Account:
    columns = accounts.new_columns(name, roles, groups)
    columns["processes"] = accounts.limit_column(processes)
    if password is not None:
        columns |= password_columns(password)

    def add(viewer: Viewer) -> Account:
        known_groups.check_spelling(viewer, groups)
        return accounts.add(viewer.connection, columns)

    return door.write(add, Account, lock=accounts.LOCK)


@needs(Permission.MANAGE_USERS, unlimited=True)
def change(
    door: Door,
    name: str,
    wanted: AccountChange,
    password: str | None = None,
    *,
    seen: AccountChange | None = None,
    confirmed: bool = True,
) -> tuple[Account, int]:
    """Gives the account, and how many of its tasks went back to their groups.

    `seen` is what a form showed. Only what differs from it is saved, so that a form which was
    opened earlier does not take back a colleague's change.
    """
    columns, shown = _columns(wanted), _columns(seen or AccountChange())
    columns = {name: value for name, value in columns.items() if shown.get(name, ...) != value}
    secret = {} if password is None else password_columns(password)

    def save(viewer: Viewer) -> list[Account]:
        connection = viewer.connection
        account, had_admin = accounts.existing(connection, name), accounts.has_admin(connection)
        stored = users.find(connection, account.name)
        for column in columns.keys() & shown.keys():
            if getattr(stored, column) not in (shown[column], columns[column]):
                raise Conflict(
                    Phrase(
                        "Someone has changed '%(name)s' since you opened this form. Open it again.",
                        name=account.name,
                    )
                )
        if secret or columns.keys() & {"roles", "groups"}:
            accounts.require_local(account)
        if "groups" in columns:
            known_groups.check_spelling(viewer, wanted.groups or ())
        ending = signed_out() if columns.get("disabled") else {}
        changed = accounts.update(connection, account.name, columns | ending | secret)
        if had_admin and not accounts.has_admin(connection):
            raise Conflict(
                Phrase("'%(name)s' is the only admin. Make someone else an admin first.", name=name)
            )
        return [changed]

    (account,), returned = change_access(door, save, confirmed=confirmed)
    return account, returned


def _columns(change: AccountChange) -> dict[str, Any]:
    encoders: dict[str, Callable[[Any], Any]] = {
        "roles": accounts.roles_column,
        "groups": accounts.groups_column,
        "processes": accounts.limit_column,
        "disabled": bool,
    }
    given = {name: getattr(change, name) for name in encoders}
    return {name: encoders[name](value) for name, value in given.items() if value is not None}


def change_access(
    door: Door, save: Callable[[Viewer], list[Account]], *, confirmed: bool = True
) -> tuple[list[Account], int]:
    """`save` gives the accounts that it has changed. Tasks that they may not keep go back."""

    def save_if_confirmed(viewer: Viewer) -> list[Account]:
        changed = save(viewer)
        if not confirmed and (lost := lost_by(viewer, changed)):
            raise TasksWouldReturn(len(lost))
        return changed

    changed = door.write(save_if_confirmed, list[Account], lock=accounts.LOCK)
    return changed, return_lost_tasks(door.engine, [each.name for each in changed], door.by.name)


def return_lost_tasks(engine: Engine, names: Iterable[str], by: str | None) -> int:
    with engine.reading() as reader:
        lost = lost_by(reader, [accounts.existing(reader.connection, name) for name in names])
    returns = [ReturnTask(task.case_id, task.step, task.assignee or "", by) for task in lost]
    return sum(outcome is None for outcome in engine.execute_all(returns))


@needs(Permission.MANAGE_USERS, unlimited=True)
def make_reset_link(door: Door, name: str) -> str | None:
    """Its path. It replaces the link before it, and the old password holds until it is used."""
    token = secrets.token_urlsafe(32)

    def save(viewer: Viewer) -> str | None:
        accounts.require_local(account := accounts.existing(viewer.connection, name))
        if account.disabled:
            raise Conflict(Phrase("'%(name)s' is disabled.", name=account.name))
        if not account.uses_pages:
            raise Conflict(Phrase("A service account does not sign in. Give it a token."))
        until = viewer.now + RESET_LASTS
        users.change(viewer.connection, account.name, reset_digest=digest(token), reset_until=until)
        return f"/reset/{token}"

    return door.write(save, None, lock=accounts.LOCK, stored=lambda _: None)


@needs(Permission.REPAIR)
def act_as(door: Door, name: str) -> Door:
    """Whoever has the database can act with an account's rights. The history names both."""
    with door.reading() as viewer:
        account = accounts.existing(viewer.connection, name)
    if account.disabled:
        raise Forbidden(f"'{account.name}' is disabled.")
    return Door(door.engine, replace(principals.of_account(account), through=door.by.name))
