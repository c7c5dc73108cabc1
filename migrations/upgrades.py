"""Brings a database up to this release, if it can while the release before goes on working."""

import time
from collections.abc import Callable
from datetime import timedelta

import sqlalchemy as sa

from amends import migrations
from amends.migrations import OlderSchema, Tell, UnfitDatabase, tell_nobody
from amends.models.db import commit_marks, releases
from amends.models.db.database import Database
from amends.models.work.heartbeat import BEAT_SECONDS

GONE_AFTER = timedelta(seconds=2 * BEAT_SECONDS)
_WAIT_MILLISECONDS = 100
"""Requests queue up behind an upgrade that waits for a table, so it gives way and tries again."""
_PAUSE_SECONDS = 0.4
_LONGEST_SECONDS = 300


def upgrade(database: Database, tell: Tell = tell_nobody) -> None:
    """All its migrations are one transaction."""
    try:
        migrations.prepare(database)
    except OlderSchema as older:
        if database.is_sqlite:
            with database.dialect.alone(database.pool) as connection:
                _migrate_and_settle(database, connection, tell)
        elif releases.PREVIOUS is None or older.found < releases.PREVIOUS:
            with database.write_to_any_schema() as connection:
                _migrate_and_settle(database, connection, tell)
        else:
            _shut_out_older_than(database, releases.PREVIOUS, tell)
            _giving_way(database, lambda connection: _migrate(database, connection, tell), tell)


def is_finished(database: Database) -> bool:
    with database.read() as connection:
        return releases.oldest(connection) >= releases.THIS


def finish(database: Database, tell: Tell = tell_nobody) -> None:
    """From then on the release before cannot write, and cases are saved in the newest format."""
    _shut_out_older_than(database, releases.THIS, tell)


def _migrate_and_settle(database: Database, connection: sa.Connection, tell: Tell) -> None:
    if sa.inspect(connection).has_table(releases.oldest_release.name):
        releases.wait_for_writers(connection, database.dialect)
    _migrate(database, connection, tell)
    migrations.settle(database, connection)


def _migrate(database: Database, connection: sa.Connection, tell: Tell) -> None:
    found = migrations.lock_schema(database, connection, may_move=True) or ""
    missing = [each for each in releases.REVISIONS if each > found]
    for number, revision in enumerate(missing, 1):
        tell(f"Migration {number} of {len(missing)}: to schema {revision}.")
        migrations.run_to(connection, revision, tell)


def _shut_out_older_than(database: Database, revision: str, tell: Tell) -> None:
    def shut_out(connection: sa.Connection) -> None:
        releases.wait_for_writers(connection, database.dialect)
        if releases.oldest(connection) >= revision:
            return
        now = database.dialect.now(connection)
        last = commit_marks.last_by_release_before(connection, revision)
        if last is not None and now - last < GONE_AFTER:
            raise UnfitDatabase(
                f"A node of an older release was at work {(now - last).total_seconds():.0f} s "
                f"ago. Replace it, wait {GONE_AFTER.total_seconds():.0f} s, and run this again."
            )
        releases.shut_out_older_than(connection, database.dialect, revision)

    _giving_way(database, shut_out, tell)


def _giving_way(database: Database, change: Callable[[sa.Connection], None], tell: Tell) -> None:
    give_up_at = time.monotonic() + _LONGEST_SECONDS
    while time.monotonic() < give_up_at:
        try:
            with database.write_to_any_schema() as connection:
                database.dialect.limit_waits(connection, _WAIT_MILLISECONDS)
                return change(connection)
        except sa.exc.OperationalError as error:
            if not database.dialect.is_wait_too_long(error):
                raise
        tell("A table is in use. Trying again.")
        time.sleep(_PAUSE_SECONDS)
    raise UnfitDatabase(
        "A long transaction keeps a table of Amends in use, such as a backup's. Nothing was "
        "migrated: run this again once it has ended."
    )
