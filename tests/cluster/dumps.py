"""A whole database as JSON lines that either kind of database reads: the schema's revision, and
then one line for each row."""

import json
from datetime import UTC, datetime

import sqlalchemy as sa

from amends import migrations
from amends.migrations import own_schema


def dump(database):
    with database.read() as connection:
        tables = _tables(connection)
        version = tables.pop(migrations.VERSION_TABLE)
        lines = [{"schema": connection.scalar(sa.select(version))}]
        for name, table in tables.items():
            rows = connection.execute(sa.select(table).order_by(*table.primary_key))
            lines += [[name, row._asdict()] for row in rows]
    return "".join(json.dumps(line, default=_as_text) + "\n" for line in lines)


def load(text, database):
    """Into an empty database, which is left at the dump's revision."""
    head, *rows = map(json.loads, text.splitlines())
    with database.write_to_any_schema() as connection:
        if schema := database.dialect.schema:
            own_schema.create(connection, schema)
        migrations.run_to(connection, head["schema"])
        tables = _tables(connection)
        for name, row in rows:
            columns = tables[name].c
            values = {key: _from_text(value, columns[key].type) for key, value in row.items()}
            connection.execute(sa.insert(tables[name]), values)
        for table in tables.values():
            database.dialect.adopt_rows(connection, table)


def _tables(connection):
    """As they are in the database, which need not be as this release declares them."""
    found = sa.MetaData()
    found.reflect(connection)
    return {table.name: table for table in found.sorted_tables}


def _as_text(value):
    if isinstance(value, datetime):
        return (value if value.tzinfo else value.replace(tzinfo=UTC)).isoformat()
    return value.decode("latin-1") if isinstance(value, bytes) else value.isoformat()


def _from_text(value, kind):
    if value is not None and isinstance(kind, sa.LargeBinary):
        return value.encode("latin-1")
    if value is not None and isinstance(kind, sa.DateTime | sa.Date):
        return kind.python_type.fromisoformat(value)
    return value
