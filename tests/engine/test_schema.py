from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from amends import migrations
from amends.migrations import upgrades
from amends.models.db import releases
from amends.models.db.database import Database
from amends.models.db.schema import all_tables


def test_the_migrated_schema_is_the_declared_one(engine):
    with engine.database.read() as connection:
        context = MigrationContext.configure(
            connection, opts={"version_table": migrations.VERSION_TABLE}
        )
        assert compare_metadata(context, all_tables()) == []


def test_each_migration_is_named_for_its_revision():
    scripts = ScriptDirectory(Path(migrations.__file__).parent).walk_revisions()
    assert [script.revision for script in scripts][::-1] == releases.REVISIONS


def test_nodes_that_start_together_create_the_schema_once(open_node, database_url):
    with ThreadPoolExecutor(4) as pool:
        engines = list(pool.map(open_node, [database_url] * 4))
    assert [engine.settle() for engine in engines] == [None] * 4


@pytest.mark.parametrize("action", [migrations.prepare, upgrades.upgrade])
def test_a_newer_schema_is_refused(engine, action):
    with engine.database.write() as connection:
        connection.exec_driver_sql(f"UPDATE {migrations.VERSION_TABLE} SET version_num = '9999'")
        releases.shut_out_older_than(connection, engine.database.dialect, "9999")
    with pytest.raises(migrations.UnfitDatabase, match="newer release"):
        action(engine.database)


@pytest.mark.parametrize("url", ["", "amends.db", "sqlite://", "mysql://host/amends"])
def test_a_url_of_no_durable_supported_database_is_refused(url):
    with pytest.raises(ValueError, match="postgresql://"):
        Database(url)
