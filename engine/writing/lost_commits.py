"""Finds out what became of a commit whose connection broke."""

import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from sqlalchemy import exc

from amends.engine.errors import Unavailable
from amends.models.db import commit_marks
from amends.models.db.database import Database

KEEP_MARKS = timedelta(days=1)
_LONGEST_SECONDS = 30
_PAUSE_SECONDS = 0.1


def was_committed(database: Database, mark: commit_marks.Mark, go_on: Callable[[], bool]) -> bool:
    """Asks whichever server is the primary by now. Raises Unavailable if none says so in time."""
    began, began_by_the_wall = time.monotonic(), time.time()

    def is_in_time() -> bool:
        # While a machine sleeps, its monotonic clock stands still.
        return max(time.monotonic() - began, time.time() - began_by_the_wall) < _LONGEST_SECONDS

    while True:
        with suppress(exc.DBAPIError, exc.TimeoutError):
            with database.write() as connection:
                found = commit_marks.is_committed(connection, database.dialect, mark)
            # After a long freeze, the mark may have been cleared away.
            if found or is_in_time():
                return found
        if not (is_in_time() and go_on()):
            raise Unavailable("The database was lost during a commit, whose outcome is open.")
        time.sleep(_PAUSE_SECONDS)
