"""A PostgreSQL standby, which takes long reads off the primary for as long as it keeps up."""

import logging
import time
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import sqlalchemy as sa

from amends.models.db.database import Database

T = TypeVar("T")
log = logging.getLogger("amends.engine")

CATCH_UP_SECONDS = 0.5
REST_SECONDS = 30
_CONNECTION_DEFAULTS = {"target_session_attrs": "standby", "connect_timeout": "2"}

_PLACE = (
    """concat_ws('/', (SELECT system_identifier FROM pg_control_system()), current_database())"""
)
_OF_PRIMARY = f"""
SELECT {_PLACE},
  ('x' || substr(pg_walfile_name(pg_current_wal_lsn()), 1, 8))::bit(32)::int,
  pg_current_wal_flush_lsn() - '0/0'
"""
_OF_STANDBY = f"""
SELECT {_PLACE},
  greatest(
    (SELECT timeline_id FROM pg_control_checkpoint()),
    (SELECT min_recovery_end_timeline FROM pg_control_recovery())
  ),
  pg_last_wal_replay_lsn() - '0/0'
WHERE pg_is_in_recovery()
"""


class _Progress(NamedTuple):
    place: str
    timeline: int
    position: int
    """In the write-ahead log."""


class Standby:
    """It is only read, and never by the writer, so the watch for restores does not see it."""

    def __init__(self, named: Database, primary: Database) -> None:
        if named.dialect.schema is None or primary.dialect.schema is None:
            raise ValueError("A standby and its primary are both postgresql://…")
        url = named.url.set(query={**_CONNECTION_DEFAULTS, **named.url.query})
        self.database = Database(url.render_as_string(hide_password=False), primary.dialect.schema)
        self._primary, self._rests_until = primary, 0.0

    def read(self, query: Callable[[sa.Connection], T]) -> T:
        """Gives what the primary would. If the standby fails, `query` runs again on the primary."""
        if time.monotonic() >= self._rests_until:
            try:
                if (fault := self._why_unfit()) is None:
                    with self.database.read() as connection:
                        return query(connection)
            except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
                fault = f"It cannot be read ({type(getattr(error, 'orig', error)).__name__})."
            self._rests_until = time.monotonic() + REST_SECONDS
            log.warning("The standby is not used for %d seconds. %s", REST_SECONDS, fault)
        with self._primary.read() as connection:
            return query(connection)

    def close(self) -> None:
        self.database.close()

    def _why_unfit(self) -> str | None:
        """Waits a moment for it to replay all that the primary has committed until now."""
        wanted, deadline = _progress(self._primary, _OF_PRIMARY), None
        assert wanted is not None
        while (found := _progress(self.database, _OF_STANDBY)) and found[:2] == wanted[:2]:
            if found.position >= wanted.position:
                # It is ahead of a primary that has been put back to an earlier snapshot.
                latest = _progress(self._primary, _OF_PRIMARY)
                if latest is None or found.position > latest.position:
                    break
                return None
            deadline = deadline or time.monotonic() + CATCH_UP_SECONDS
            if time.monotonic() > deadline:
                return "It is behind the primary."
            time.sleep(0.01)
        return "It does not follow this primary."


def _progress(database: Database, question: str) -> _Progress | None:
    row = database.read_once(lambda connection: connection.exec_driver_sql(question).first())
    return None if row is None else _Progress(*row)
