"""The secret link by which a customer sees the status of their case."""

import hashlib
import secrets

from flask import url_for

from amends.engine.commands import SetStatusLink
from amends.webapp.context import engine, user


def create(case_id: str) -> str:
    """Only its hash is stored, so this is the one time that the address is known."""
    command, address = new_link(case_id)
    engine().execute(command)
    return address


def new_link(case_id: str) -> tuple[SetStatusLink, str]:
    """The address works once the command is committed."""
    token = secrets.token_urlsafe(24)
    command = SetStatusLink(case_id, user().name, digest(token))
    if public_url := engine().settings.public_url:
        return command, f"{public_url.rstrip('/')}/status/{token}"
    return command, url_for("status.show", token=token, _external=True)


def revoke(case_id: str) -> None:
    engine().execute(SetStatusLink(case_id, user().name, None))


def digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
