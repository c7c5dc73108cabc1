"""Proving who one is: by a password, within limits, or on the word of the identity provider."""

import json
from collections.abc import Collection
from datetime import datetime, timedelta

from amends.engine.errors import Forbidden, Phrase
from amends.models.db.database import Database
from amends.models.people import sign_in_attempts, users
from amends.webapp.accounts import rows
from amends.webapp.accounts.passwords import digest, matches, signed_out
from amends.webapp.accounts.user import Role, User

FAILURES_PER_NAME = 10
FAILURES_PER_ADDRESS = 100
FAILURES_LAST = timedelta(minutes=15)


class TooManyFailures(Exception):
    pass


def authenticate(database: Database, name: str, password: str) -> User | None:
    """Takes as long for a name that does not exist as for one that does."""
    with database.read() as connection:
        row = users.find(connection, name)
    if not matches(row.password_hash if row else None, password) or row is None or row.disabled:
        return None
    with database.read() as connection:
        return rows.with_grants(connection, row)


def attempt(
    database: Database, name: str, password: str, address: str, now: datetime
) -> User | None:
    """It counts as failed until it succeeds, so many at once get no further than one by one."""
    with database.write() as connection:
        database.dialect.lock(connection, "sign-in")
        sign_in_attempts.forget_before(connection, now - FAILURES_LAST)
        for_name, for_address = sign_in_attempts.counts(connection, digest(name), address)
        if for_name >= FAILURES_PER_NAME or for_address >= FAILURES_PER_ADDRESS:
            raise TooManyFailures
        counted = sign_in_attempts.add(connection, digest(name), address, now)
    if (account := authenticate(database, name, password)) is not None:
        with database.write() as connection:
            sign_in_attempts.remove(connection, counted)
    return account


def vouched_for(
    database: Database,
    issuer: str,
    subject: str,
    name: str,
    roles: Collection[Role],
    groups: Collection[str],
) -> User:
    """The issuer and subject find the account. The name is only what a new one is called."""
    identity = json.dumps([issuer, subject])
    with rows.changing(database) as connection:
        known = users.with_identity(connection, identity)
        if known is not None and known.disabled:
            raise Forbidden(Phrase("The account '%(name)s' is disabled.", name=known.name))
        if roles and known is None:
            columns = rows.new_columns(name, roles, groups)
            if any(
                row.name.casefold() == columns["name"].casefold()
                for row in users.everyone(connection)
            ):
                raise Forbidden(
                    Phrase(
                        "The name '%(name)s' belongs to another account. Ask an admin.", name=name
                    )
                )
            return rows.add(connection, columns | {"identity": identity})
        if roles and known is not None:
            columns = {"roles": rows.roles_column(roles), "groups": rows.groups_column(groups)}
            if Role.ADMIN in roles:
                columns["processes"] = None
            return rows.update(connection, known.name, columns)
        if known is not None:
            rows.update(connection, known.name, {"roles": "[]", "groups": "[]", **signed_out()})
    raise Forbidden(Phrase("Your identity provider gives you no role here. Ask an admin."))
