"""Decisions, their versions, and the processes that call them."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from msgspec import Struct

from amends.models.db.bulk import Bulk
from amends.models.db.schema import Moment, Name, Record, metadata
from amends.models.versions.processes import files
from amends.models.versions.processes import versions as process_versions

ANY_DECISION = ""
"""Stands for the key in a call that computes it."""

versions = sa.Table(
    "decision_versions",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("key", Name, nullable=False),
    sa.Column("number", sa.Integer, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("tag", Name),
    sa.Column("file_name", sa.Text, nullable=False),
    sa.Column("file_digest", Name, sa.ForeignKey(files.c.digest), nullable=False),
    sa.Column("imports", sa.Text, nullable=False),  # JSON: the names of files, by digest.
    sa.Column("deployed_at", Moment, nullable=False),
    sa.Column("deployed_by", sa.Text),
    sa.UniqueConstraint("key", "number"),
)

decisions = sa.Table(
    "decisions",
    metadata,
    sa.Column("key", Name, primary_key=True),
    sa.Column("version_id", sa.Integer, sa.ForeignKey(versions.c.id), nullable=False),
    sa.Column("changed_at", Moment, nullable=False),
    sa.Column("changed_by", sa.Text),
)

calls = sa.Table(
    "decision_calls",
    metadata,
    sa.Column("version_id", sa.Integer, sa.ForeignKey(process_versions.c.id), primary_key=True),
    sa.Column("key", Name, primary_key=True),
    sa.Column("number", sa.Integer),  # Set if the call is bound to the deployment.
)


class CurrentVersion(Struct):
    key: str
    version_id: int
    changed_at: datetime
    changed_by: str | None


class CallRow(Struct):
    version_id: int
    key: str
    number: int | None


MAKE_CURRENT = Bulk(decisions, "upsert")
ADD_CALLS = Bulk(calls, "insert")

ALL = sa.select(versions, (decisions.c.version_id == versions.c.id).label("is_current")).join(
    decisions, decisions.c.key == versions.c.key
)
_CURRENT = ALL.where(decisions.c.version_id == versions.c.id)
_KEY = versions.c.key == sa.bindparam("key")
_CURRENT_ONE = _CURRENT.where(_KEY)
_NUMBERED = ALL.where(_KEY, versions.c.number == sa.bindparam("which"))
_TAGGED = ALL.where(_KEY, versions.c.tag == sa.bindparam("which")).order_by(
    versions.c.number.desc()
)


def find(connection: sa.Connection, key: str, which: int | str | None) -> Record | None:
    """The version with that number, the newest with that tag, or else the current one."""
    query = _CURRENT_ONE if which is None else _TAGGED if isinstance(which, str) else _NUMBERED
    return connection.execute(query, {"key": key, "which": which}).first()


def with_id(connection: sa.Connection, version_id: int) -> Record | None:
    return connection.execute(ALL.where(versions.c.id == version_id)).first()


def current_versions(connection: sa.Connection) -> Sequence[Record]:
    return connection.execute(_CURRENT.order_by(versions.c.name, versions.c.key)).all()


def called_version_ids(connection: sa.Connection) -> set[int]:
    """The current version of each decision that a process calls by its key."""
    query = sa.select(decisions.c.version_id).where(decisions.c.key.in_(sa.select(calls.c.key)))
    return set(connection.scalars(query))


def versions_of(connection: sa.Connection, key: str) -> Sequence[Record]:
    """Newest first."""
    query = ALL.where(versions.c.key == key).order_by(versions.c.number.desc())
    return connection.execute(query).all()


def file_digests(connection: sa.Connection, keys: Sequence[str]) -> set[str]:
    """Of the files that have held any of these decisions."""
    return set(
        connection.scalars(sa.select(versions.c.file_digest).where(versions.c.key.in_(keys)))
    )


def add_version(connection: sa.Connection, key: str, **columns: Any) -> Record:
    latest = sa.select(sa.func.max(versions.c.number)).where(versions.c.key == key)
    number = (connection.scalar(latest) or 0) + 1
    insert = sa.insert(versions).values(key=key, number=number, **columns)
    return connection.execute(insert.returning(versions)).one()


def called_by(connection: sa.Connection, process_version_id: int) -> dict[str, int | None]:
    query = sa.select(calls).where(calls.c.version_id == process_version_id)
    return {row.key: row.number for row in connection.execute(query)}


def callers(connection: sa.Connection) -> dict[str, set[str]]:
    """By decision, the processes that call it in any of their versions."""
    query = sa.select(calls.c.key, process_versions.c.process_key).join(process_versions).distinct()
    found: dict[str, set[str]] = {}
    for key, process_key in connection.execute(query):
        found.setdefault(key, set()).add(process_key)
    return found
