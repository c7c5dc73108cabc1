"""Accounts, groups, grants and tokens, and what people have arranged for their own work."""

import json
from datetime import datetime
from typing import NamedTuple

from msgspec import Struct

from amends.engine.access import accounts, groups
from amends.engine.access.groups import Grant, Group
from amends.engine.access.principals import Account, Permission, Principal, Requirement, Role
from amends.engine.access.visibility import Viewer
from amends.engine.door import Door, needs
from amends.engine.errors import Forbidden, Phrase
from amends.engine.views.rows import from_row
from amends.engine.views.topics import list_topics, topics_of
from amends.models.people import autosaves, grants, staffing, task_mail, tokens


class Token(Struct):
    name: str
    role: Role
    topics: list[str]
    """Empty: all of them."""
    processes: list[str]
    """Empty: all of them."""
    acts_as: str | None
    task_list: bool
    created_at: datetime
    created_by: str | None


class LimitChoices(NamedTuple):
    processes: dict[str, str]
    """Their names, by key."""
    topics: list[str]
    has_computed_topics: bool
    """If so, a job can have a topic that is not listed."""


class Absence(Struct):
    stand_in: str
    starts_at: datetime
    ends_at: datetime


class Autosaved(NamedTuple):
    texts: dict[str, str]
    at: datetime


@needs(Permission.SEE_USERS, unlimited=True)
def list_accounts(door: Door) -> list[Account]:
    with door.reading() as viewer:
        return accounts.everyone(viewer.connection)


@needs(Permission.SEE_USERS, unlimited=True)
def account(door: Door, name: str) -> Account:
    with door.reading() as viewer:
        return accounts.existing(viewer.connection, name)


@needs(Permission.SEE_USERS, unlimited=True)
def list_groups(door: Door) -> list[Group]:
    with door.reading() as viewer:
        return groups.every_group(viewer)


@needs(Permission.SEE_USERS, unlimited=True)
def list_grants(door: Door) -> list[Grant]:
    with door.reading() as viewer:
        return [Grant(*row) for row in grants.every_grant(viewer.connection)]


@needs(Permission.SEE_USERS, unlimited=True)
def list_tokens(door: Door) -> list[Token]:
    return _tokens(door)


@needs(Permission.USE_PAGES)
def own_tokens(door: Door) -> list[Token]:
    """Those that act as the caller."""
    return [token for token in _tokens(door) if token.acts_as == door.by.name]


def _tokens(door: Door) -> list[Token]:
    with door.reading() as viewer:
        rows = tokens.every_one(viewer.connection)
    return [
        from_row(Token, row, topics=json.loads(row.topics), processes=json.loads(row.processes))
        for row in rows
    ]


@needs(Permission.SEE_USERS, unlimited=True)
def limit_choices(door: Door) -> LimitChoices:
    """What an account or a token can be limited to."""
    known = {topic.topic for topic in list_topics(door)} | door.engine.served_topics.recent()
    with door.reading() as viewer:
        rows = viewer.deployed()
        computed = any(
            not topic.is_literal for row in rows for topic in topics_of(viewer.version(row.id))
        )
    return LimitChoices({row.process_key: row.name for row in rows}, sorted(known), computed)


@needs(Permission.WORK)
def colleagues(door: Door) -> list[str]:
    """Everyone who can do tasks."""
    with door.reading() as viewer:
        return [each.name for each in accounts.everyone(viewer.connection) if each.does_tasks]


def absent_one(viewer: Viewer, by: Principal, name: str) -> str:
    """Anyone arranges their own absence; a lead also that of a colleague who is ill."""
    if name != by.name:
        if not by.may(Permission.STEER):
            raise Forbidden(Phrase("Only a lead can arrange someone else's absence."))
        Requirement(Permission.STEER, unlimited=True).check(by)
    return accounts.worker(viewer.connection, name).name


@needs(Permission.WORK)
def mail_address(door: Door) -> str:
    with door.reading() as viewer:
        row = task_mail.subscriber(viewer.connection, door.by.name)
    return row.address if row else ""


@needs(Permission.SEE_CASES)
def autosaved(door: Door, page: str) -> Autosaved | None:
    with door.reading() as viewer:
        row = autosaves.find(viewer.connection, door.by.name, page)
    return None if row is None else Autosaved(json.loads(row.texts), row.at)


@needs(Permission.WORK)
def absences(door: Door, name: str) -> list[Absence]:
    """Those that are under way or still to come, in their order."""
    with door.reading() as viewer:
        rows = staffing.absences_of(viewer.connection, absent_one(viewer, door.by, name))
    return [from_row(Absence, row) for row in rows if row.ends_at > viewer.now]
