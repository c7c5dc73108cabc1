"""How far each webhook and alert has followed the feed."""

import sqlalchemy as sa
from msgspec import Struct

from amends.models.db.bulk import Bulk
from amends.models.db.schema import Name, metadata

followers = sa.Table(
    "followers",
    metadata,
    sa.Column("name", Name, primary_key=True),
    sa.Column("position", sa.BigInteger, nullable=False),
)


class FollowerRow(Struct):
    name: str
    position: int


ENROL = Bulk(followers, "insert_missing")
_POSITION = sa.select(followers.c.position).where(followers.c.name == sa.bindparam("name"))


def position(connection: sa.Connection, name: str) -> int | None:
    return connection.scalars(_POSITION, {"name": name}).first()


def advance(connection: sa.Connection, name: str, old: int, new: int) -> bool:
    """False if another node was first."""
    update = sa.update(followers).where(followers.c.name == name, followers.c.position == old)
    return connection.execute(update.values(position=new)).rowcount == 1
