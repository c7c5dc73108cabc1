"""Throw-away databases, for tests and the demo."""

import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa

from amends.models.db.database import Database
from amends.models.db.schema import all_tables
from amends.models.db.server_settings import THROWAWAY


@contextmanager
def sqlite_file(content: bytes = b"") -> Iterator[Database]:
    """`content` is that of another SQLite file. Nothing waits for the disk."""
    with TemporaryDirectory(prefix="amends-") as folder:
        path = Path(folder, "amends.db")
        path.write_bytes(content)
        with closing(Database(f"sqlite:///{path}")) as database:
            sa.event.listen(database.pool, "connect", _skip_fsync)
            yield database


def _skip_fsync(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA synchronous=OFF").close()


@contextmanager
def postgres_database(server: Database) -> Iterator[Database]:
    """A new database beside the one that `server` names, which is left as it is."""
    name = f"amends_test_{secrets.token_hex(8)}"
    url = server.url.set(database=name).difference_update_query(["dbname"])
    _execute(server, f"CREATE DATABASE {name} TEMPLATE template0")
    try:
        _execute(server, f"ALTER DATABASE {name} SET synchronous_commit = off")
        options = f"{url.query.get('options', '')} -c {THROWAWAY}=on"
        url = url.update_query_dict({"options": options.strip()})
        with closing(Database(url.render_as_string(hide_password=False))) as database:
            yield database
    finally:
        _execute(server, f"DROP DATABASE {name} WITH (FORCE)")


def _execute(server: Database, statement: str) -> None:
    with server.pool.connect() as connection:
        connection.exec_driver_sql(statement)


def empty(database: Database) -> None:
    with database.write() as connection:
        for table in reversed(all_tables().sorted_tables):
            connection.execute(sa.delete(table))
