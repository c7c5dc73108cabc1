"""Alembic's entry point. It runs inside the caller's transaction."""

from alembic import context

from amends.migrations import VERSION_TABLE
from amends.models.db.schema import all_tables

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=all_tables(),
    version_table=VERSION_TABLE,
    render_as_batch=True,
)
context.run_migrations()
