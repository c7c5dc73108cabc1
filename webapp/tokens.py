"""API tokens, and the caller that a request's credentials stand for."""

import hashlib
import json
import secrets
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime

from msgspec import Struct

from amends.engine.engine import Engine
from amends.engine.errors import Conflict, Invalid, NotFound, Phrase
from amends.engine.runtime.names import checked_name
from amends.models.db.database import Database
from amends.models.db.schema import Record
from amends.models.people import tokens, users
from amends.webapp import oidc
from amends.webapp.accounts import Role, User, find_user

_PREFIX = "amends_"


class Token(Struct):
    name: str
    role: Role
    topics: list[str]
    """Empty: all of them."""
    processes: list[str]
    """Empty: all of them."""
    acts_as: str | None
    created_at: datetime
    created_by: str | None


def create_token(
    database: Database,
    name: str,
    role: Role | str,
    *,
    topics: Iterable[str] = (),
    processes: Iterable[str] = (),
    acts_as: str | None = None,
    by: str | None = None,
) -> str:
    """Gives the secret, which cannot be read again."""
    name, secret = checked_name("A token's name", name), _PREFIX + secrets.token_urlsafe(32)
    if role not in set(Role):
        raise Invalid(f"A token needs one of these roles: {', '.join(Role)}.")
    acts_as = None if acts_as is None else checked_name("A user's name", acts_as)
    with database.write() as connection:
        database.dialect.lock(connection, "tokens")
        if tokens.has_name(connection, name):
            raise Conflict(Phrase("There is already a token '%(name)s'.", name=name))
        if acts_as is not None and users.find(connection, acts_as) is None:
            raise NotFound(Phrase("There is no user '%(name)s'.", name=acts_as))
        tokens.add(
            connection,
            name=name,
            digest=_digest(secret),
            role=str(role),
            topics=_names("A topic", topics),
            processes=_names("A process's key", processes),
            acts_as=acts_as,
            created_at=datetime.now(UTC),
            created_by=by,
        )
    return secret


def list_tokens(database: Database) -> list[Token]:
    with database.read() as connection:
        return [_token(row) for row in tokens.every_one(connection)]


def revoke_token(database: Database, name: str) -> None:
    with database.write() as connection:
        if not tokens.remove(connection, checked_name("A token's name", name)):
            raise NotFound(f"There is no token '{name}'.")


def caller_with(engine: Engine, secret: str) -> User | None:
    """The one place where a presented secret becomes a caller, whoever has issued it."""
    if secret.startswith(_PREFIX):
        return _holder(engine.database, secret)
    provider = oidc.provider()
    return provider.service_with(secret) if provider and secret else None


def _holder(database: Database, secret: str) -> User | None:
    """Read afresh each time, so that a revocation holds at once on every node."""
    with database.read() as connection:
        row = tokens.with_digest(connection, _digest(secret))
    if row is None:
        return None
    token = _token(row)
    if token.acts_as is None:
        account: User | None = User(f"{token.name} (token)", (), (), False, False, "")
    else:
        account = find_user(database, token.acts_as)
    if account is None or account.disabled:
        return None
    processes = frozenset(token.processes) or None
    if account.processes is not None:
        processes = account.processes & (processes or account.processes)
    return replace(
        account,
        roles=(token.role,),
        topics=frozenset(token.topics) or None,
        processes=processes,
        credential=f"token/{row.digest[:32]}",
        is_person=token.acts_as is not None,
    )


def _token(row: Record) -> Token:
    topics, processes = json.loads(row.topics), json.loads(row.processes)
    return Token(
        row.name, Role(row.role), topics, processes, row.acts_as, row.created_at, row.created_by
    )


def _names(what: str, names: Iterable[str]) -> str:
    return json.dumps(sorted({checked_name(what, name) for name in names}))


def _digest(secret: str) -> str:
    # A secret has 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()
