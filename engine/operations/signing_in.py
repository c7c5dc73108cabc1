"""How a secret becomes a principal. These need no door, since nobody is known yet.

Accounts and tokens are read afresh each time, so that a change holds at once on every node.
"""

import json
import secrets
from collections.abc import Collection, Iterable, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from amends.engine.access import accounts, oidc_claims, principals
from amends.engine.access.passwords import digest, matches, signed_out
from amends.engine.access.principals import Account, Principal, Role
from amends.engine.actors import Limits
from amends.engine.engine import Engine
from amends.engine.errors import Forbidden, Phrase
from amends.engine.operations.accounts import return_lost_tasks
from amends.engine.operations.tokens import PREFIX
from amends.engine.settings.oidc import Oidc
from amends.models.people import sessions, sign_in_attempts, tokens, users

FAILURES_PER_NAME = 10
FAILURES_PER_ADDRESS = 100
FAILURES_LAST = timedelta(minutes=15)
LONGEST_SESSION = timedelta(days=30)
_OF_PROGRAMS = ("(token)", "(service)", "(command line)")
"""How the history marks who is no person. Nobody may choose such a name elsewhere."""


class TooManyFailures(Exception):
    pass


def with_password(engine: Engine, name: str, password: str, address: str) -> Account | None:
    """An attempt counts as failed until it succeeds, so many at once get no further."""
    database, now, counted_as = engine.database, engine.clock.now(), accounts.attempt_name(name)
    with database.write() as connection:
        database.dialect.lock(connection, "sign-in")
        sign_in_attempts.forget_before(connection, now - FAILURES_LAST)
        for_name, for_address = sign_in_attempts.counts(connection, counted_as, address)
        if for_name >= FAILURES_PER_NAME or for_address >= FAILURES_PER_ADDRESS:
            raise TooManyFailures
        attempt = sign_in_attempts.add(connection, counted_as, address, now)
    with database.read() as connection:
        rows = [users.find(connection, each) for each in accounts.spelt_like(connection, name)]
    # A name that does not exist takes as long as one that does.
    for row in rows or [None]:
        if matches(row.password_hash if row else None, password) and row and not row.disabled:
            with database.write() as connection:
                sign_in_attempts.remove(connection, attempt)
            account = accounts.account_of(row)
            return account if account.uses_pages else None
    return None


def with_id_token(engine: Engine, settings: Oidc, claims: Mapping[str, Any]) -> Account:
    """The issuer and subject find the account. The name is only what a new one is called."""
    identity, name = (
        json.dumps([settings.issuer, claims["sub"]]),
        oidc_claims.name(settings, claims),
    )
    roles, groups = oidc_claims.roles(settings, claims), oidc_claims.groups(settings, claims)
    return _as_told(engine, identity, name, roles, groups)


def with_host(
    engine: Engine, subject: str, name: str, roles: Collection[str], groups: Collection[str]
) -> Principal:
    """For each request of someone whom the application around Amends has signed in."""
    identity = json.dumps(["host", subject])
    groups = oidc_claims.nameable(groups)
    row = engine.database.read_once(lambda connection: users.with_identity(connection, identity))
    known = None if row is None or row.disabled else accounts.account_of(row)
    if not (known and roles and (set(known.roles), set(known.groups)) == (set(roles), groups)):
        known = _as_told(engine, identity, name, roles, groups)
    return principals.of_account(known)


def _as_told(
    engine: Engine, identity: str, name: str, roles: Collection[str], groups: Collection[str]
) -> Account:
    """Makes the account of someone who signs in elsewhere, or brings it up to date."""
    no_role = Forbidden(Phrase("Your identity provider gives you no role here. Ask an admin."))
    with engine.database.write() as connection:
        engine.database.dialect.lock(connection, accounts.LOCK)
        if (known := users.with_identity(connection, identity)) is None:
            if not roles:
                raise no_role
            columns = accounts.new_columns(name, roles, groups)
            is_a_programs = columns["name"].casefold().endswith(_OF_PROGRAMS)
            if is_a_programs or accounts.spelt_like(connection, columns["name"]):
                raise Forbidden(
                    Phrase(
                        "The name '%(name)s' belongs to another account. Ask an admin.", name=name
                    )
                )
            return accounts.add(connection, columns | {"identity": identity})
        if known.disabled:
            raise Forbidden(Phrase("The account '%(name)s' is disabled.", name=known.name))
        columns = {"roles": "[]", "groups": "[]", **signed_out()}
        if roles:
            columns = {
                "roles": accounts.roles_column(roles),
                "groups": accounts.groups_column(groups),
            }
        if Role.ADMIN in roles:
            columns["processes"] = None
        account = accounts.update(connection, known.name, columns)
    if account != accounts.account_of(known):
        return_lost_tasks(engine, [account.name], None)
    if not roles:
        raise no_role
    return account


def with_token(engine: Engine, secret: str) -> Principal | None:
    if not secret.startswith(PREFIX):
        return None
    # A secret has 256 random bits, so a slow hash would add nothing.
    read, account = engine.database.read_once, None
    if (row := tokens.with_digest(engine.database, digest(secret))) is None:
        return None
    if row.acts_as is not None:
        account = read(lambda connection: accounts.find(connection, row.acts_as))
        if account is None or account.disabled:
            return None
    return principals.of_token(
        f"{row.name} (token)",
        [Role(row.role)],
        _limits(json.loads(row.topics), json.loads(row.processes)),
        credential=f"token/{row.digest[:32]}",
        account=account,
        made_by=row.made_by,
        names_people=row.task_list,
    )


def with_subject(settings: Oidc, subject: str) -> Principal | None:
    """Only a subject that the settings name: a person's JWT is no way round their account."""
    for name, service in settings.services.items():
        if service.subject == subject:
            return principals.of_token(
                f"{name} (service)",
                [Role(service.role)],
                _limits(service.topics, service.processes),
                credential=f"oidc/{name}",
                names_people=service.task_list,
            )
    return None


def _limits(topics: Iterable[str] | None, processes: Iterable[str] | None) -> Limits:
    return Limits(frozenset(topics or ()) or None, frozenset(processes or ()) or None)


def start_session(engine: Engine, name: str) -> str:
    """Gives its secret. Sessions live in real time, also where cases run on a virtual clock."""
    secret, now = secrets.token_urlsafe(32), datetime.now(UTC)
    with engine.database.write() as connection:
        sessions.forget_before(connection, now - LONGEST_SESSION)
        sessions.add(connection, digest(secret), name, now)
    return secret


def with_session(engine: Engine, secret: str) -> Principal | None:
    with engine.database.read() as connection:
        row = sessions.account(connection, digest(secret), datetime.now(UTC) - LONGEST_SESSION)
    return None if row is None else principals.of_account(accounts.account_of(row))


def end_session(engine: Engine, secret: str) -> None:
    with engine.database.write() as connection:
        sessions.remove(connection, digest(secret))


def cookie_key(engine: Engine) -> str:
    """The key that signs cookies. All nodes share it."""
    with engine.database.write() as connection:
        return users.lasting_secret(connection, engine.database.dialect, "signing_key")
