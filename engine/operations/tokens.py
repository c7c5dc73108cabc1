"""Making and revoking API tokens."""

import json
import secrets
from collections.abc import Iterable
from datetime import UTC, datetime

from amends.engine.access import accounts
from amends.engine.access.passwords import digest
from amends.engine.access.principals import ROLES_WITH, Permission, Role
from amends.engine.access.visibility import Viewer
from amends.engine.bpmn.properties import nearest
from amends.engine.door import Door, needs
from amends.engine.errors import Conflict, Invalid, NotFound, Phrase
from amends.engine.runtime.names import checked_name
from amends.engine.views import people
from amends.models.people import tokens

PREFIX = "amends_"


@needs(Permission.MANAGE_USERS, unlimited=True)
def create(
    door: Door,
    name: str,
    role: Role | str,
    *,
    topics: Iterable[str] = (),
    processes: Iterable[str] = (),
    acts_as: str | None = None,
    task_list: bool = False,
) -> str | None:
    """Gives the secret, which is not stored: a repeated request gets None."""
    name, secret = checked_name("A token's name", name), PREFIX + secrets.token_urlsafe(32)
    if role not in set(Role):
        raise Invalid(f"A token needs one of these roles: {', '.join(Role)}.")
    if task_list and (acts_as is not None or role not in ROLES_WITH[Permission.SEND_DATA]):
        raise Invalid(
            Phrase("A task list's token acts as nobody, and has the role service, lead or admin.")
        )
    topics = sorted({checked_name("A topic", each) for each in topics})
    processes = sorted({checked_name("A process's key", each) for each in processes})
    if topics or processes:
        _check_limits(people.limit_choices(door), topics, processes)

    def save(viewer: Viewer) -> str | None:
        if tokens.has_name(viewer.connection, name):
            raise Conflict(Phrase("There is already a token '%(name)s'.", name=name))
        tokens.add(
            viewer.connection,
            name=name,
            digest=digest(secret),
            role=str(role),
            topics=json.dumps(topics),
            processes=json.dumps(processes),
            acts_as=None if acts_as is None else accounts.existing(viewer.connection, acts_as).name,
            task_list=task_list,
            created_at=datetime.now(UTC),
            created_by=door.by.name,
            made_by=door.by.person if door.by.four_eyes == "bound" else None,
        )
        return secret

    return door.write(save, None, lock="tokens", stored=lambda _: None)


def _check_limits(known: people.LimitChoices, topics: list[str], processes: list[str]) -> None:
    """A misspelt limit would make a token that can do nothing, and says so only when used."""
    for key in processes:
        if key not in known.processes:
            hint = nearest(key, known.processes) if known.processes else "Deploy it first."
            raise Invalid(f"There is no process '{key}'. {hint}")
    for topic in () if known.has_computed_topics else topics:
        if topic not in known.topics:
            hint = nearest(topic, known.topics) if known.topics else "Deploy its model first."
            raise Invalid(f"There is no topic '{topic}'. {hint}")


@needs(Permission.MANAGE_USERS, unlimited=True)
def revoke(door: Door, name: str) -> None:
    def remove(viewer: Viewer) -> None:
        if not tokens.remove(viewer.connection, checked_name("A token's name", name)):
            raise NotFound(f"There is no token '{name}'.")

    door.write(remove)
