"""Creates and upgrades the schema, on PostgreSQL and on SQLite."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from amends.models.database import Database

VERSION_TABLE = "amends_schema"
MOVED = "moved "
"""Stands before the revision of a database that has been moved."""
_OPTIONS = {"version_table": VERSION_TABLE}


class SchemaMismatch(Exception):
    """The database's schema is not the one that this release runs on."""


def config() -> Config:
    settings = Config()
    settings.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return settings


def upgrade(database: Database) -> None:
    """Bring the schema up to this release, in one transaction."""
    _migrate(database, may_upgrade=True)


def prepare(database: Database) -> None:
    """Create the schema in an empty database. An older one is upgraded only when someone asks."""
    _migrate(database, may_upgrade=False)


def _migrate(database: Database, *, may_upgrade: bool) -> None:
    settings = config()
    known = [script.revision for script in ScriptDirectory.from_config(settings).walk_revisions()]
    with database.write() as connection:
        database.dialect.lock(connection, "schema")
        found = MigrationContext.configure(connection, opts=_OPTIONS).get_current_revision()
        if found == known[0]:
            return
        if found is not None and found.startswith(MOVED):
            raise SchemaMismatch(
                "This database has been moved to PostgreSQL. Set AMENDS_DATABASE_URL to that one."
            )
        if found is not None and found not in known:
            raise SchemaMismatch(
                f"The database has schema {found}, which this release does not know. "
                "It belongs to a newer release of Amends."
            )
        if found is not None and not may_upgrade:
            raise SchemaMismatch(
                f"The database has schema {found}, and this release needs {known[0]}. "
                "Back it up, then run: amends db upgrade"
            )
        settings.attributes["connection"] = connection
        command.upgrade(settings, "head")
