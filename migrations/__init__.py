"""Creates and upgrades the schema, on PostgreSQL and on SQLite."""

from pathlib import Path

import sqlalchemy as sa

from amends.migrations import own_schema
from amends.models.db.database import Database

VERSION_TABLE = "amends_schema"
MOVED = "moved "
"""Stands before the revision of a database that has been moved."""
STAMP = sa.table(VERSION_TABLE, sa.column("version_num", sa.Text))
_FOLDER = Path(__file__).parent


class UnfitDatabase(Exception):
    """The database is not one that this release runs on, by its schema or by its settings."""


def revisions() -> list[str]:
    """Oldest first. The name of each migration's file begins with its revision."""
    return sorted(path.name.partition("_")[0] for path in _FOLDER.glob("versions/[0-9]*.py"))


def upgrade(database: Database) -> None:
    """Bring the schema up to this release, in one transaction."""
    _migrate(database, may_upgrade=True)


def prepare(database: Database) -> None:
    """Create the schema in an empty database. An older one is upgraded only when someone asks."""
    _migrate(database, may_upgrade=False)


def run_to(connection: sa.Connection, revision: str) -> None:
    """Only this loads Alembic: every command checks the schema, and hardly any changes it."""
    from alembic import command
    from alembic.config import Config

    settings = Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
    command.upgrade(settings, revision)


def _migrate(database: Database, *, may_upgrade: bool) -> None:
    known = revisions()
    with database.write() as connection:
        if cause := database.dialect.why_unfit(connection):
            raise UnfitDatabase(cause)
        database.dialect.lock(connection, "schema")
        found = _revision_of(connection)
        if schema := database.dialect.schema:
            found = _move_into_schema(database, connection, schema, found, may_upgrade=may_upgrade)
        if found == known[-1]:
            return
        if found is not None and found.startswith(MOVED):
            raise UnfitDatabase(
                "This database has been moved to PostgreSQL. Set AMENDS_DATABASE_URL to that one."
            )
        if found is not None and found not in known:
            raise UnfitDatabase(
                f"The database has schema {found}, which this release does not know. "
                "It belongs to a newer release of Amends."
            )
        if found is not None and not may_upgrade:
            raise UnfitDatabase(
                f"The database has schema {found}, and this release needs {known[-1]}. "
                "Back it up, then run: amends db upgrade"
            )
        run_to(connection, "head")
        from amends.models.cases import holds

        if holds.state(connection) is None:  # Now, as it may be dumped before any node has run.
            holds.settle_at(connection, database.dialect.origin(connection))


def _move_into_schema(
    database: Database,
    connection: sa.Connection,
    schema: str,
    found: str | None,
    *,
    may_upgrade: bool,
) -> str | None:
    """`found` is the revision in the schema. Gives the revision to go on from."""
    older = own_schema.older_installation(connection, schema, VERSION_TABLE)
    if older and found:
        raise UnfitDatabase(
            f"The database has two installations of Amends, in the schemas '{schema}' and "
            f"'{older[0]}'. Upgrade the older one where it is: "
            f"AMENDS_DATABASE_SCHEMA={older[0]} amends db upgrade"
        )
    if older and not may_upgrade:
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


def _revision_of(connection: sa.Connection) -> str | None:
    is_stamped = sa.inspect(connection).has_table(VERSION_TABLE)
    return connection.scalar(sa.select(STAMP)) if is_stamped else None
