"""Each writer's last commit, by which it finds out about one whose acknowledgement was lost."""

from datetime import UTC, datetime

import sqlalchemy as sa
from msgspec import Struct

from amends.models.db import releases
from amends.models.db.bulk import Bulk
from amends.models.db.dialects import Dialect
from amends.models.db.schema import Moment, Name, metadata

commit_marks = sa.Table(
    "commit_marks",
    metadata,
    sa.Column("node", Name, primary_key=True),
    sa.Column("revision", sa.BigInteger, nullable=False),
    sa.Column("at", Moment, nullable=False),
    sa.Column("release", Name, nullable=False),
)


class Mark(Struct):
    node: str
    revision: int
    at: datetime
    release: str = releases.THIS


SAVE = Bulk(commit_marks, "upsert")
_NEVER = datetime.fromtimestamp(0, UTC)


def is_committed(connection: sa.Connection, dialect: Dialect, mark: Mark) -> bool:
    """It writes the row, and so waits for the transaction in question if that is still open.

    A statement that is still on its way then finds the row changed, and writes nothing. The answer
    holds once this transaction has committed, and with that reached the standby.
    """
    stored, another = commit_marks.c.revision, ~mark.revision
    insert = dialect.insert(commit_marks).values(
        node=mark.node, revision=another, at=_NEVER, release=mark.release
    )
    revision = sa.case((stored == mark.revision, stored), else_=insert.excluded.revision)
    # The time stays as it is, since `is_lost` goes by it.
    touch = insert.on_conflict_do_update(index_elements=["node"], set_={"revision": revision})
    return bool(connection.scalar(touch.returning(stored)) == mark.revision)


def is_lost(connection: sa.Connection, mark: Mark) -> bool:
    """True if the database has neither this commit, which was acknowledged, nor a later one."""
    at = connection.scalar(sa.select(commit_marks.c.at).where(commit_marks.c.node == mark.node))
    return at is None or at < mark.at


def last_by_release_before(connection: sa.Connection, revision: str) -> datetime | None:
    """When a node that is older than this release last wrote."""
    query = sa.select(sa.func.max(commit_marks.c.at)).where(commit_marks.c.release < revision)
    last: datetime | None = connection.scalar(query)
    return last


def forget_before(connection: sa.Connection, moment: datetime) -> None:
    connection.execute(sa.delete(commit_marks).where(commit_marks.c.at < moment))
