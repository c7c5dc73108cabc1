"""Makes the PostgreSQL schema of Amends, and moves the tables of an older release into it.

Release 0.1.0 put its tables wherever the role's search path led, which is usually `public`.
"""

from collections.abc import Iterable

import sqlalchemy as sa

FIRST_REVISION = "0008"
"""The first one whose tables are in a schema of their own."""

_ON_THE_SEARCH_PATH = sa.text(
    """
    SELECT nspname FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE relname = :table AND relkind = 'r' AND has_table_privilege(pg_class.oid, 'SELECT')
      AND nspname = ANY (current_schemas(false))
    """
)


def create(connection: sa.Connection, schema: str) -> None:
    """It looks first, since even IF NOT EXISTS takes a privilege that the role may not have."""
    if connection.scalar(sa.select(sa.func.current_schema())) is None:
        connection.execute(sa.schema.CreateSchema(schema))


def older_installation(
    connection: sa.Connection, schema: str, version_table: str
) -> tuple[str, str] | None:
    """Its schema and its revision, if an older release has left its tables outside `schema`."""
    connection.exec_driver_sql("SET LOCAL search_path TO DEFAULT")
    homes = connection.scalars(_ON_THE_SEARCH_PATH, {"table": version_table}).all()
    connection.exec_driver_sql(f'SET LOCAL search_path = "{schema}"')
    for home in homes:
        stamp = sa.table(version_table, sa.column("version_num", sa.Text), schema=home)
        found = connection.execute(sa.select(stamp)).scalar_one()
        if home != schema and found < FIRST_REVISION:
            return home, found
    return None


def move(
    connection: sa.Connection, tables: Iterable[str], home: str, schema: str, version_table: str
) -> None:
    """No row is copied. The tables keep their object ids, so this is not taken for a restore."""
    old = connection.dialect.identifier_preparer.quote_identifier(home)
    for table in tables:
        connection.exec_driver_sql(f'ALTER TABLE {old}."{table}" SET SCHEMA "{schema}"')
    # Without it, a node of the old release would find no tables, and begin a second installation.
    connection.exec_driver_sql(
        f"CREATE VIEW {old}.{version_table} AS SELECT '{FIRST_REVISION}'::text AS version_num"
    )


def shadows_public(connection: sa.Connection, schema: str) -> bool:
    """Whether "$user" leads this role's other connections to `schema` before `public`."""
    connection.exec_driver_sql("SET LOCAL search_path TO DEFAULT")
    role, path = connection.exec_driver_sql(
        "SELECT current_user, current_setting('search_path')"
    ).one()
    connection.exec_driver_sql(f'SET LOCAL search_path = "{schema}"')
    return role == schema and "$user" in path.partition("public")[0]
