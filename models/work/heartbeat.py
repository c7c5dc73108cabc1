"""When a scheduler, on any node, last said that it runs. By the database's own clock."""

from datetime import datetime

import sqlalchemy as sa

from amends.models.db.dialects import Dialect
from amends.models.db.schema import Moment, metadata

BEAT_SECONDS = 30

heartbeat = sa.Table(
    "heartbeat",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("at", Moment, nullable=False),
)

_NOW = sa.type_coerce(sa.func.current_timestamp(), Moment)
_LAST = sa.select(sa.select(heartbeat.c.at).scalar_subquery(), _NOW)


def beat(connection: sa.Connection, dialect: Dialect) -> None:
    insert = dialect.insert(heartbeat).values(id=1, at=_NOW)
    connection.execute(insert.on_conflict_do_update(index_elements=["id"], set_={"at": _NOW}))


def last(connection: sa.Connection) -> tuple[datetime | None, datetime]:
    """With the time now."""
    at, now = connection.execute(_LAST).one()
    return at, now
