"""Groups, and grants. A group is no more than a name that accounts, models and grants share."""

import json
from collections.abc import Collection
from typing import Literal

from msgspec import Struct

from amends.engine.errors import NotFound
from amends.engine.runtime.process import Process
from amends.engine.runtime.specs.tasks import UserTask
from amends.engine.transactions.reader import Reader
from amends.models.db.database import Database
from amends.models.people import grants, users
from amends.models.versions import processes
from amends.webapp.accounts import rows

Holder = Literal["user", "group"]


class Group(Struct):
    name: str
    members: list[str] = []
    works_in: list[str] = []
    """The processes whose current versions name it."""
    granted: list[str] = []


class Grant(Struct):
    kind: Holder
    name: str
    process: str


def groups_named_in(process: Process) -> set[str]:
    named = {
        group.strip()
        for task in process.elements.values()
        if isinstance(task, UserTask) and task.candidate_groups and task.candidate_groups.is_literal
        for group in task.candidate_groups.source.split(",")
    }
    return named - {""}


def list_groups(reader: Reader) -> list[Group]:
    found: dict[str, Group] = {}
    for user in users.everyone(reader.connection):
        for name in json.loads(user.groups):
            found.setdefault(name, Group(name)).members.append(user.name)
    for version in processes.current_versions(reader.connection):
        for name in groups_named_in(reader.version(version.id)):
            found.setdefault(name, Group(name)).works_in.append(version.process_key)
    for grant in list_grants(reader):
        if grant.kind == "group":
            found.setdefault(grant.name, Group(grant.name)).granted.append(grant.process)
    return [found[name] for name in sorted(found)]


def set_members(database: Database, group: str, members: Collection[str]) -> None:
    """Among local accounts. The identity provider keeps the groups of its own."""
    group = rows.listable("A group's name", group)
    with rows.changing(database) as connection:
        everyone = {row.name: row for row in users.everyone(connection)}
        for name in members:
            if name not in everyone or group not in json.loads(everyone[name].groups):
                rows.require_local(rows.existing(connection, name))
        for row in everyone.values():
            theirs = set(json.loads(row.groups))
            if row.identity is None and (group in theirs) != (row.name in members):
                users.change(connection, row.name, groups=rows.groups_column(theirs ^ {group}))


def list_grants(reader: Reader) -> list[Grant]:
    return [Grant(*row) for row in grants.every_grant(reader.connection)]


def give(database: Database, grant: Grant) -> None:
    name = rows.listable("A name", grant.name)
    with rows.changing(database) as connection:
        if grant.kind == "user":
            rows.existing(connection, name)
        if not processes.current_version_ids(connection, [grant.process]):
            raise NotFound(f"There is no process '{grant.process}'.")
        grants.add(connection, grant.kind, name, grant.process)


def withdraw(database: Database, grant: Grant) -> None:
    with rows.changing(database) as connection:
        grants.remove(connection, grant.kind, grant.name, grant.process)
