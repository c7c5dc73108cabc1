"""Moves an installation from SQLite to PostgreSQL."""

from amends.migrations import MOVED, STAMP, prepare
from amends.models.cases import holds
from amends.models.cases.whole_database import row_counts
from amends.models.db import releases
from amends.models.db.copying import copy_all
from amends.models.db.database import Database


def move(source: Database, target: Database) -> dict[str, int]:
    """The source is closed to Amends afterwards: two copies at work would each pay every claim."""
    with source.dialect.alone(source.pool) as old:
        prepare(target)
        counts = row_counts(old)  # Not inside the target's transaction, which may not sit idle.
        with target.write() as new:
            target.dialect.lock(new, "schema")
            new.execute(holds.installation.delete())
            new.execute(releases.oldest_release.delete())
            copy_all(old, new, target.dialect, counts)
            # A file that is itself a copy stays one, which the first node then notices.
            if (known := holds.state(new)) and known.place == source.dialect.origin(old).place:
                holds.settle_at(new, target.dialect.origin(new))
            # First, so that a crash in between leaves no copy at work rather than two.
            old.execute(STAMP.update().values(version_num=MOVED + STAMP.c.version_num))
            old.commit()
    return counts
