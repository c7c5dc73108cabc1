"""Moves an installation from SQLite to PostgreSQL."""

import sqlalchemy as sa

from amends.migrations import MOVED, VERSION_TABLE, prepare
from amends.models.census import row_counts
from amends.models.database import Database
from amends.models.moving import copy_all


def move(source: Database, target: Database) -> dict[str, int]:
    """The source is closed to Amends afterwards: two copies at work would each pay every claim."""
    with source.dialect.alone(source.pool) as old:
        prepare(target)
        counts = row_counts(old)  # Not inside the target's transaction, which may not sit idle.
        with target.write() as new:
            target.dialect.lock(new, "schema")
            copy_all(old, new, target.dialect, counts)
            # First, so that a crash in between leaves no copy at work rather than two.
            revision = sa.column("version_num", sa.Text)
            marking = sa.table(VERSION_TABLE, revision).update()
            old.execute(marking.values(version_num=MOVED + revision))
            old.commit()
    return counts
