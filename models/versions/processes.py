"""Uploaded files, processes, their versions, and the events that start cases."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from msgspec import Struct

from amends.models.db.bulk import Bulk
from amends.models.db.dialects import as_list, text_list
from amends.models.db.schema import Moment, Name, Record, metadata, partial_index

files = sa.Table(
    "files",
    metadata,
    sa.Column("digest", Name, primary_key=True),
    sa.Column("content", sa.LargeBinary, nullable=False),
)

versions = sa.Table(
    "versions",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("process_key", Name, nullable=False),
    sa.Column("number", sa.Integer, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("file_name", sa.Text, nullable=False),
    sa.Column("file_digest", Name, sa.ForeignKey(files.c.digest), nullable=False),
    sa.Column("deployed_at", Moment, nullable=False),
    sa.Column("deployed_by", sa.Text),
    sa.UniqueConstraint("process_key", "number"),
)

processes = sa.Table(
    "processes",
    metadata,
    sa.Column("key", Name, primary_key=True),
    sa.Column("version_id", sa.Integer, sa.ForeignKey(versions.c.id), nullable=False),
    sa.Column("changed_at", Moment, nullable=False),
    sa.Column("changed_by", sa.Text),
    sa.Column("retired", sa.Boolean, nullable=False),
)

starts = sa.Table(
    "starts",
    metadata,
    sa.Column("process_key", Name, primary_key=True),
    sa.Column("element", Name, primary_key=True),
    sa.Column("version_id", sa.Integer, sa.ForeignKey(versions.c.id), nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("name", Name, nullable=False),  # Of the message or signal; a timer's text.
    sa.Column("since", Moment, nullable=False),
    sa.Column("due_at", Moment),
    sa.Index("starts_by_name", "kind", "name"),
    partial_index("starts_due", "due_at", where="due_at IS NOT NULL"),
)


class FileRow(Struct):
    digest: str
    content: bytes


class CurrentVersion(Struct):
    key: str
    version_id: int
    changed_at: datetime
    changed_by: str | None
    retired: bool = False


class StartRow(Struct):
    process_key: str
    element: str
    version_id: int
    kind: str
    name: str
    since: datetime
    due_at: datetime | None


class NextStart(Struct):
    process_key: str
    element: str
    due_at: datetime | None


KEEP_FILES = Bulk(files, "insert_missing")
MAKE_CURRENT = Bulk(processes, "upsert")
ADD_STARTS = Bulk(starts, "insert")
MOVE_STARTS = Bulk(starts, "update")

_CURRENT_IDS = sa.select(processes).where(processes.c.key.in_(sa.select(text_list("keys"))))
_CURRENT = sa.select(versions, processes.c.retired).join(
    processes, processes.c.version_id == versions.c.id
)


def states(connection: sa.Connection, keys: Iterable[str]) -> dict[str, Record]:
    return {row.key: row for row in connection.execute(_CURRENT_IDS, {"keys": as_list(keys)})}


def current_version_ids(connection: sa.Connection, keys: Iterable[str]) -> dict[str, int]:
    return {key: row.version_id for key, row in states(connection, keys).items()}


def current_versions(connection: sa.Connection) -> Sequence[Record]:
    return connection.execute(_CURRENT.order_by(versions.c.name)).all()


def current_version(connection: sa.Connection, key: str) -> Record | None:
    return connection.execute(_CURRENT.where(processes.c.key == key)).first()


def versions_of(connection: sa.Connection, key: str) -> Sequence[Record]:
    """Newest first."""
    query = sa.select(versions).where(versions.c.process_key == key)
    return connection.execute(query.order_by(versions.c.number.desc())).all()


def version_id(connection: sa.Connection, key: str, number: int) -> int | None:
    query = sa.select(versions.c.id).where(
        versions.c.process_key == key, versions.c.number == number
    )
    return connection.execute(query).scalar_one_or_none()


def version(connection: sa.Connection, wanted: int) -> Record | None:
    return connection.execute(sa.select(versions).where(versions.c.id == wanted)).first()


def file_content(connection: sa.Connection, digest: str) -> bytes:
    query = sa.select(files.c.content).where(files.c.digest == digest)
    return bytes(connection.execute(query).scalar_one())


def version_with_file(connection: sa.Connection, wanted: int) -> Record | None:
    query = sa.select(versions, files.c.content).join(files).where(versions.c.id == wanted)
    return connection.execute(query).first()


def add_version(connection: sa.Connection, key: str, **columns: Any) -> Record:
    latest = sa.select(sa.func.max(versions.c.number)).where(versions.c.process_key == key)
    number = (connection.scalar(latest) or 0) + 1
    insert = sa.insert(versions).values(process_key=key, number=number, **columns)
    return connection.execute(insert.returning(versions)).one()


def remove_starts(connection: sa.Connection, key: str) -> None:
    connection.execute(sa.delete(starts).where(starts.c.process_key == key))


def starts_on(connection: sa.Connection, kind: str, name: str) -> Sequence[Record]:
    query = sa.select(starts).where(starts.c.kind == kind, starts.c.name == name)
    return connection.execute(query.order_by(starts.c.process_key)).all()


def lock_due_starts(connection: sa.Connection, now: datetime, limit: int) -> Sequence[Record]:
    query = sa.select(starts).where(starts.c.due_at <= now).order_by(starts.c.due_at)
    return connection.execute(query.limit(limit).with_for_update(skip_locked=True)).all()
