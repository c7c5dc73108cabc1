"""The processes that an admin has opened to a user or a group."""

from collections.abc import Collection, Sequence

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


def every_grant(connection: sa.Connection) -> Sequence[Record]:
    return connection.execute(_ALL).all()


def remove(connection: sa.Connection, kind: str, name: str, process_key: str) -> None:
    connection.execute(sa.delete(grants).filter_by(kind=kind, name=name, process_key=process_key))


def add(connection: sa.Connection, kind: str, name: str, process_key: str) -> None:
    remove(connection, kind, name, process_key)
    connection.execute(sa.insert(grants).values(kind=kind, name=name, process_key=process_key))


def processes_of(connection: sa.Connection, name: str, groups: Collection[str]) -> set[str]:
    own = (grants.c.kind == "user") & (grants.c.name == name)
    shared = (grants.c.kind == "group") & grants.c.name.in_(groups)
    return set(connection.scalars(sa.select(grants.c.process_key).where(own | shared)))


def granted_processes(connection: sa.Connection) -> set[str]:
    return set(connection.scalars(sa.select(grants.c.process_key).distinct()))
