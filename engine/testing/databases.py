"""Empty databases with the current schema, which are gone afterwards."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

from amends import migrations
from amends.models.db import scratch
from amends.models.db.database import Database


@contextmanager
def throwaway_database(postgres_url: str | None = None) -> Iterator[Database]:
    """An SQLite file, or a new database on the PostgreSQL server that the URL leads to."""
    if postgres_url is None:
        with scratch.sqlite_file(_prepared_file()) as database:
            yield database
        return
    with closing(Database(postgres_url)) as server, scratch.postgres_database(server) as database:
        migrations.prepare(database)
        yield database


@cache
def _prepared_file() -> bytes:
    with scratch.sqlite_file() as database:
        migrations.prepare(database)
        database.close()  # Moves the write-ahead log into the file.
        return Path(database.url.database or "").read_bytes()
