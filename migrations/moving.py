"""Moves an installation from SQLite to PostgreSQL."""

import sqlalchemy as sa

from amends.migrations import MOVED, VERSION_TABLE, prepare
from amends.models.database import Database
from amends.models.moving import copy_all


def move(source: Database, target: Database) -> dict[str, int]:
    """The source is closed to Amends afterwards: two copies at work would each pay every claim."""
    with source.dialect.alone(source.pool) as old:
        prepare(target)
        with target.write() as new:
            target.dialect.lock(new, "schema")
            counts = copy_all(old, new, target.dialect)
        revision = sa.column("version_num", sa.Text)
        old.execute(sa.table(VERSION_TABLE, revision).update().values(version_num=MOVED + revision))
    return counts
