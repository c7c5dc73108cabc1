"""The members of groups, and grants."""

from collections.abc import Collection

from amends.engine.access import accounts, groups
from amends.engine.access.groups import Grant
from amends.engine.access.principals import Account, Permission
from amends.engine.access.visibility import Viewer
from amends.engine.door import Door, needs
from amends.engine.errors import Invalid, Phrase
from amends.engine.operations.accounts import change_access
from amends.models.people import grants


@needs(Permission.MANAGE_USERS, unlimited=True)
def set_members(
    door: Door,
    group: str,
    members: Collection[str],
    *,
    seen: Collection[str] | None = None,
    confirmed: bool = True,
) -> int:
    """Among local accounts. Gives how many tasks went back to their groups.

    `seen` is the members that a form showed. Only those who were ticked or unticked change.
    """
    group, wanted = accounts.listable("A group's name", group), set(members)

    def save(viewer: Viewer) -> list[Account]:
        connection = viewer.connection
        groups.check_spelling(viewer, [group])
        present = {
            each.name: each for each in accounts.everyone(connection) if group in each.groups
        }
        if not (present or wanted or seen):
            raise Invalid(Phrase("A new group needs a member."))
        local = {name for name, account in present.items() if not account.is_external}
        before = local if seen is None else set(seen)
        joining, leaving = wanted - before - present.keys(), (before - wanted) & local
        changed = []
        for name in sorted(joining | leaving):
            accounts.require_local(account := accounts.existing(connection, name))
            theirs = accounts.groups_column({*account.groups} ^ {group})
            changed.append(accounts.update(connection, account.name, {"groups": theirs}))
        return changed

    return change_access(door, save, confirmed=confirmed)[1]


@needs(Permission.MANAGE_USERS, unlimited=True)
def give(door: Door, grant: Grant) -> None:
    name = accounts.listable("A name", grant.name)

    def save(viewer: Viewer) -> None:
        if grant.kind == "user":
            accounts.existing(viewer.connection, name)
        else:
            groups.check_spelling(viewer, [name])
        grants.add(viewer.connection, grant.kind, name, viewer.model(grant.process).key)

    door.write(save, lock=accounts.LOCK)


@needs(Permission.MANAGE_USERS, unlimited=True)
def withdraw(door: Door, grant: Grant) -> None:
    def save(viewer: Viewer) -> list[Account]:
        grants.remove(viewer.connection, grant.kind, grant.name, grant.process)
        return [
            each
            for each in accounts.everyone(viewer.connection)
            if grant.name in ([each.name] if grant.kind == "user" else each.groups)
        ]

    change_access(door, save)
