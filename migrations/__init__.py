"""Creates the schema, and checks that it is one for this release, on PostgreSQL and on SQLite."""

from collections.abc import Callable
from pathlib import Path

import sqlalchemy as sa

from amends.migrations import own_schema
from amends.models.db import releases
from amends.models.db.database import Database

VERSION_TABLE = "amends_schema"
MOVED = "moved "
"""Stands before the revision of a database that has been moved."""
STAMP = sa.table(VERSION_TABLE, sa.column("version_num", sa.Text))
_FOLDER = Path(__file__).parent

Tell = Callable[[str], None]
"""Hears how far an upgrade has come."""


def tell_nobody(_line: str) -> None:
    pass


class UnfitDatabase(Exception):
    """The database is not one that this release runs on, by its schema or by its settings."""


class OlderSchema(UnfitDatabase):
    def __init__(self, found: str) -> None:
        super().__init__(
            f"The database has schema {found}, and this release needs {releases.THIS}. "
            "Back it up, then run: amends db upgrade"
        )
        self.found = found


def prepare(database: Database) -> None:
    """Create the schema in an empty database. An older one is upgraded only when someone asks."""
    with database.write_to_any_schema() as connection:
        if cause := database.dialect.why_unfit(connection):
            raise UnfitDatabase(cause)
        found = lock_schema(database, connection, may_move=False)
        if found is None:
            run_to(connection, releases.THIS)
            settle(database, connection)
        elif found.startswith(MOVED):
            raise UnfitDatabase(
                "This database has been moved to PostgreSQL. Set AMENDS_DATABASE_URL to that one."
            )
        elif found < releases.THIS:
            raise OlderSchema(found)
        elif releases.is_outdated(connection):
            raise UnfitDatabase(
                f"The database has schema {found}, which this release does not know. "
                "It belongs to a newer release of Amends."
            )


def prepare_beside_an_application(database: Database) -> None:
    """As `prepare`. It may be called while the application has a transaction open."""
    with database.read() as connection:
        if schema := database.dialect.schema:
            if own_schema.shadows_public(connection, schema):
                raise UnfitDatabase(
                    f"The role '{schema}' is named like the schema of Amends, so PostgreSQL would "
                    "give your application the tables of Amends in place of its own. Run this "
                    f"once, and restart: ALTER ROLE {schema} SET search_path = public"
                )
        elif lock_schema(database, connection, may_move=False) == releases.THIS:
            return  # On SQLite, a write would wait for that transaction.
    prepare(database)


def settle(database: Database, connection: sa.Connection) -> None:
    """Makes a migrated database this release's own."""
    from amends.models.cases import holds

    releases.shut_out_older_than(connection, database.dialect, releases.THIS)
    if holds.state(connection) is None:  # Now, as it may be dumped before any node has run.
        holds.settle_at(connection, database.dialect.origin(connection))


def run_to(connection: sa.Connection, revision: str, tell: Tell = tell_nobody) -> None:
    """Only this loads Alembic: every command checks the schema, and hardly any changes it."""
    from alembic import command
    from alembic.config import Config

    settings = Config(attributes={"connection": connection, "tell": tell})
    settings.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
    command.upgrade(settings, revision)


def lock_schema(database: Database, connection: sa.Connection, *, may_move: bool) -> str | None:
    """Gives its revision. With `may_move`, tables that 0.1.0 left elsewhere are moved into it."""
    database.dialect.lock(connection, "schema")
    is_stamped = sa.inspect(connection).has_table(VERSION_TABLE)
    found: str | None = connection.scalar(sa.select(STAMP)) if is_stamped else None
    if not (schema := database.dialect.schema):
        return found
    older = own_schema.older_installation(connection, schema, VERSION_TABLE)
    if older and found:
        raise UnfitDatabase(
            f"The database has two installations of Amends, in the schemas '{schema}' and "
            f"'{older[0]}'. Upgrade the older one where it is: "
            f"AMENDS_DATABASE_SCHEMA={older[0]} amends db upgrade"
        )
    if older and not may_move:
        return older[1]
    try:
        own_schema.create(connection, schema)
    except sa.exc.ProgrammingError as error:
        raise UnfitDatabase(
            f"Amends cannot make or use its schema '{schema}': {error.orig}. Have an "
            f"administrator run: CREATE SCHEMA {schema} AUTHORIZATION the_role_of_amends"
        ) from None
    if older is None:
        return found
    home, revision = older
    # The application's tables may lie among them. Those of Amends are what its migrations make.
    with database.trial(connection):
        others = set(sa.inspect(connection).get_table_names(schema))
        run_to(connection, revision)
        tables = set(sa.inspect(connection).get_table_names(schema)) - others
    own_schema.move(connection, sorted(tables), home, schema, VERSION_TABLE)
    return revision
