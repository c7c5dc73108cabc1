"""Groups. A group is no more than a name that accounts, models and grants share."""

from collections.abc import Collection
from typing import Literal

from msgspec import Struct

from amends.engine.access import accounts
from amends.engine.access.visibility import teams_of
from amends.engine.errors import Conflict, Phrase
from amends.engine.transactions.reader import Reader
from amends.models.people import grants
from amends.models.versions import processes


class Group(Struct):
    name: str
    members: list[str] = []
    works_in: list[str] = []
    """The processes whose current versions name it."""
    granted: list[str] = []


class Grant(Struct):
    kind: Literal["user", "group"]
    name: str
    process: str


def every_group(reader: Reader) -> list[Group]:
    found: dict[str, Group] = {}
    for account in accounts.everyone(reader.connection):
        for name in account.groups:
            found.setdefault(name, Group(name)).members.append(account.name)
    for version in processes.current_versions(reader.connection):
        for name in teams_of(reader.version(version.id)).groups:
            found.setdefault(name, Group(name)).works_in.append(version.process_key)
    for grant in grants.every_grant(reader.connection):
        if grant.kind == "group":
            found.setdefault(grant.name, Group(grant.name)).granted.append(grant.process_key)
    return [found[name] for name in sorted(found)]


def check_spelling(reader: Reader, names: Collection[str]) -> None:
    """A new group that differs from another only in capitals would get none of its tasks."""
    known = {group.name for group in every_group(reader)} if names else set()
    spellings = {name.casefold(): name for name in known}
    for name in map(str.strip, names):
        if name not in known and (twin := spellings.setdefault(name.casefold(), name)) != name:
            raise Conflict(Phrase("There is already a group '%(name)s'.", name=twin))
