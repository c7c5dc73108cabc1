"""The secret link by which a customer sees the status of their case."""

import hashlib
import secrets

from flask import url_for

from amends.engine.commands import SetStatusLink
from amends.webapp.context import engine, user


def create(case_id: str) -> str:
    """Only its hash is stored, so this is the one time that the address is known."""
    token = secrets.token_urlsafe(24)
    engine().execute(SetStatusLink(case_id, user().name, digest(token)))
    if public_url := engine().settings.public_url:
        return f"{public_url.rstrip('/')}/status/{token}"
    return url_for("status.show", token=token, _external=True)


def revoke(case_id: str) -> None:
    engine().execute(SetStatusLink(case_id, user().name, None))


def digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
