"""The processes that an admin has opened to a user or a group."""

from collections.abc import Iterable, Sequence

import sqlalchemy as sa

from amends.models.db.schema import Name, Record, metadata

grants = sa.Table(
    "grants",
    metadata,
    sa.Column("kind", sa.Text, primary_key=True),  # user or group
    sa.Column("name", Name, primary_key=True),
    sa.Column("process_key", Name, primary_key=True),
)

_ALL = sa.select(grants).order_by(grants.c.process_key, grants.c.kind, grants.c.name)
_OF_NAMES = _ALL.where(grants.c.name.in_(sa.bindparam("names", expanding=True)))


def every_grant(connection: sa.Connection) -> Sequence[Record]:
    return connection.execute(_ALL).all()


def of_names(connection: sa.Connection, names: Iterable[str]) -> Sequence[Record]:
    return connection.execute(_OF_NAMES, {"names": list(names)}).all()


def remove(connection: sa.Connection, kind: str, name: str, process_key: str) -> None:
    connection.execute(sa.delete(grants).filter_by(kind=kind, name=name, process_key=process_key))


def add(connection: sa.Connection, kind: str, name: str, process_key: str) -> None:
    remove(connection, kind, name, process_key)
    connection.execute(sa.insert(grants).values(kind=kind, name=name, process_key=process_key))
