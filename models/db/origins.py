"""What tells a database from a copy of it, and from its own past."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

import sqlalchemy as sa


class Origin(NamedTuple):
    place: str
    """A copy has another."""
    timeline: int = 0
    """PostgreSQL begins a new one with each promotion and point-in-time recovery."""
    has_synchronous_standby: bool = False
    was_standby: bool = False
    """Whether the server has streamed from a primary since it was started."""


_ASKED = {
    "cluster": "(SELECT system_identifier FROM pg_control_system())",
    "timeline": "substr(pg_walfile_name(pg_current_wal_lsn()), 1, 8)",
    "streamed_to": "pg_last_wal_receive_lsn()",
}
_POSTGRES = """
SELECT concat_ws(
    '/',
    {cluster},
    (SELECT oid FROM pg_database WHERE datname = current_database()),
    'installation'::regclass::oid
  ),
  {timeline},
  current_setting('synchronous_standby_names') <> '',
  {streamed_to} IS NOT NULL
"""
_queries: WeakKeyDictionary[sa.Engine, str] = WeakKeyDictionary()


def of_postgres(connection: sa.Connection) -> Origin:
    """A dump is restored into new tables, which have new object ids."""
    if (engine := connection.engine) not in _queries:
        _queries[engine] = _POSTGRES.format_map(_answerable(engine))
    place, timeline, *standby = connection.exec_driver_sql(_queries[engine]).one()
    return Origin(place, int(timeline or "0", 16), *standby)


def _answerable(engine: sa.Engine) -> dict[str, str]:
    """A hosted server may lack one of these functions, or forbid it. The others still tell."""
    found = {}
    with engine.connect() as connection:
        for name, question in _ASKED.items():
            try:
                connection.exec_driver_sql(f"SELECT {question}")
                found[name] = question
            except (sa.exc.ProgrammingError, sa.exc.NotSupportedError):
                found[name] = "NULL::text"
    return found


def of_file(connection: sa.Connection) -> Origin:
    """A file keeps its inode when it is renamed, and a copy gets another."""
    return Origin(str(Path(connection.engine.url.database or "").stat().st_ino))


class Tally:
    """A count that lies beside a SQLite file, and so shows when an old copy is put over that.

    It is written after the commit that it counts, and so is never ahead by itself.
    """

    def __init__(self, database: str) -> None:
        self._path = Path(f"{Path(database).resolve()}-tally")

    def read(self) -> tuple[str, int]:
        """With the name of the installation that it belongs to."""
        try:
            name, count = self._path.read_text().split()
            return name, int(count)
        except (OSError, ValueError):
            return "", 0

    def write(self, name: str, count: int) -> None:
        with suppress(OSError):  # The commit stands, and its jobs must go out.
            file = os.open(self._path, os.O_WRONLY | os.O_CREAT, 0o666)
            try:
                os.write(file, f"{name} {count:020}\n".encode())
            finally:
                os.close(file)
