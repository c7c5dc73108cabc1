"""Which releases may write to the database. A release is known by its newest migration."""

from pathlib import Path

import sqlalchemy as sa

from amends.models.db.dialects import Dialect
from amends.models.db.schema import Name, metadata

REVISIONS = sorted(
    path.name.partition("_")[0]
    for path in Path(__file__).parents[2].glob("migrations/versions/[0-9]*.py")
)
THIS = REVISIONS[-1]
PREVIOUS: str | None = None
"""The release whose nodes can run beside this one's. Those of 0.1.0 cannot."""

WHY_OUTDATED = (
    "The database has been upgraded for a newer release of Amends, so this one may no longer "
    "write to it. Replace this node."
)

oldest_release = sa.Table("oldest_release", metadata, sa.Column("revision", Name, primary_key=True))


def may_write(table: sa.Table = oldest_release) -> sa.ColumnElement[bool]:
    return ~sa.exists().where(table.c.revision > sa.literal_column(f"'{THIS}'"))


MAY_WRITE = may_write()
_OLDEST = sa.select(oldest_release.c.revision)


class Outdated(sa.exc.OperationalError):
    """To this release the database is as good as down, so callers treat the two alike."""

    def __init__(self) -> None:
        super().__init__(None, None, RuntimeError(WHY_OUTDATED))


def oldest(connection: sa.Connection) -> str:
    return connection.scalar(_OLDEST) or THIS


def is_outdated(connection: sa.Connection) -> bool:
    return oldest(connection) > THIS


def check(connection: sa.Connection) -> None:
    """Reading the table also keeps `shut_out_older_than` waiting until this transaction ends."""
    if is_outdated(connection):
        raise Outdated


def wait_for_writers(connection: sa.Connection, dialect: Dialect) -> None:
    """Until the transaction ends, no write is under way and none can begin."""
    dialect.lock_table(connection, oldest_release)


def shut_out_older_than(connection: sa.Connection, dialect: Dialect, revision: str) -> None:
    wait_for_writers(connection, dialect)
    connection.execute(sa.delete(oldest_release))
    connection.execute(sa.insert(oldest_release).values(revision=revision))
