"""Comments, attachments and the customer's status link."""

import secrets

from amends.engine.access.passwords import digest
from amends.engine.access.principals import Permission
from amends.engine.commands import AddComment, AttachFile, RemoveFile, SetStatusLink
from amends.engine.deployment.files import File
from amends.engine.door import Door, needs


@needs(Permission.WORK)
def comment(door: Door, case_id: str, text: str) -> int:
    """Gives the number of its entry in the history."""
    return door.run_on(case_id, AddComment(case_id, door.by.name, text), int)


@needs(Permission.WORK)
def attach(door: Door, case_id: str, file: File, text: str | None = None) -> int:
    return door.run_on(
        case_id, AttachFile(case_id, door.by.name, file.name, file.content, text), int
    )


@needs(Permission.WORK)
def remove_file(door: Door, case_id: str, number: int) -> None:
    """One of their own; for a lead, any."""
    door.run_on(
        case_id, RemoveFile(case_id, door.by.name, number, not door.by.may(Permission.STEER))
    )


@needs(Permission.WORK)
def make_status_link(door: Door, case_id: str) -> str | None:
    """Gives its secret. Only a hash is stored, so a repeated request gets None."""
    token = secrets.token_urlsafe(24)
    stored = door.run_on(case_id, SetStatusLink(case_id, door.by.name, digest(token)), str | None)
    return token if stored == digest(token) else None


@needs(Permission.WORK)
def revoke_status_link(door: Door, case_id: str) -> None:
    door.run_on(case_id, SetStatusLink(case_id, door.by.name, None))
