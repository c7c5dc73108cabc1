"""Migrations of cases between versions, each with the list of its cases."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from msgspec import Struct

from amends.models.cases.cases import cases
from amends.models.cases.limits import process_within
from amends.models.db.bulk import Bulk
from amends.models.db.filters import Limit
from amends.models.db.paging import Page, Position, read_page
from amends.models.db.schema import Moment, Name, Record, metadata, partial_index
from amends.models.versions.processes import versions

migrations = sa.Table(
    "migrations",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("process_key", Name, nullable=False),
    sa.Column("source_id", sa.Integer, sa.ForeignKey(versions.c.id), nullable=False),
    sa.Column("target_id", sa.Integer, sa.ForeignKey(versions.c.id), nullable=False),
    sa.Column("names", sa.Text, nullable=False),  # JSON: the steps that are mapped to other ids.
    sa.Column("reason", sa.Text, nullable=False),
    sa.Column("started_at", Moment, nullable=False),
    sa.Column("started_by", sa.Text),
    sa.Column("total", sa.Integer, nullable=False),
    sa.Column("moved", sa.Integer, nullable=False),
    sa.Column("left_behind", sa.Integer, nullable=False),
    sa.Column("state", sa.Text, nullable=False),  # running, finished or stopped
    sa.Column("ended_at", Moment),
    sa.Column("stopped_by", sa.Text),
    sa.Column("sign_off", sa.Text),  # JSON: who confirmed it, or that it needed nobody to.
    sa.Index("migrations_by_process", "process_key", "id"),
    partial_index("migrations_running", "id", where="ended_at IS NULL"),
)

# A case's row goes in the commit that moves it. One that does not fit stays, with the cause.
migration_cases = sa.Table(
    "migration_cases",
    metadata,
    sa.Column("case_id", Name, primary_key=True),
    sa.Column("migration_id", sa.Integer, primary_key=True),
    sa.Column("cause", sa.Text),
    partial_index("migration_cases_left", "migration_id", "case_id", where="cause IS NOT NULL"),
    partial_index("migration_cases_waiting", "migration_id", "case_id", where="cause IS NULL"),
)


class Listed(Struct):
    migration_id: int
    case_id: str


class LeftBehind(Listed):
    cause: str


class Progress(Struct):
    id: int
    moved: int
    left_behind: int
    state: str
    ended_at: datetime | None


LIST = Bulk(migration_cases, "insert")
UNLIST = Bulk(migration_cases, "delete")
LEAVE_BEHIND = Bulk(migration_cases, "update")
ADVANCE = Bulk(migrations, "update")

RUNNING = sa.select(migrations).where(migrations.c.ended_at.is_(None))
_source, _target = versions.alias(), versions.alias()
_NUMBERED = (
    sa.select(migrations, _source.c.number.label("source"), _target.c.number.label("target"))
    .join(_source, _source.c.id == migrations.c.source_id)
    .join(_target, _target.c.id == migrations.c.target_id)
)


def add(connection: sa.Connection, **columns: Any) -> int:
    insert = sa.insert(migrations).values(moved=0, left_behind=0, state="running", **columns)
    return int(connection.execute(insert.returning(migrations.c.id)).scalar_one())


def find(connection: sa.Connection, migration_id: int) -> Record | None:
    return connection.execute(_NUMBERED.where(migrations.c.id == migration_id)).first()


def latest(connection: sa.Connection, keys: Limit, limit: int) -> Sequence[Record]:
    query = _NUMBERED.where(process_within(migrations.c.process_key, keys))
    return connection.execute(query.order_by(migrations.c.id.desc()).limit(limit)).all()


def running_from(connection: sa.Connection, source_id: int) -> Record | None:
    return connection.execute(RUNNING.where(migrations.c.source_id == source_id)).first()


def lock_oldest_running(connection: sa.Connection) -> Record | None:
    query = RUNNING.order_by(migrations.c.id).limit(1).with_for_update(skip_locked=True)
    return connection.execute(query).first()


def stop(connection: sa.Connection, migration_id: int, by: str | None, now: datetime) -> bool:
    """Waits for the batch that is under way."""
    update = sa.update(migrations).values(state="stopped", ended_at=now, stopped_by=by)
    running = migrations.c.id == migration_id, migrations.c.ended_at.is_(None)
    if stopped := connection.execute(update.where(*running)).rowcount > 0:
        connection.execute(sa.delete(migration_cases).where(*_waiting_in(migration_id)))
    return stopped


def waiting(connection: sa.Connection, migration_id: int, limit: int) -> Sequence[str]:
    query = sa.select(migration_cases.c.case_id).where(*_waiting_in(migration_id))
    return connection.scalars(query.order_by(migration_cases.c.case_id).limit(limit)).all()


def left_behind(
    connection: sa.Connection, migration_id: int, limit: Limit, number: Position
) -> Page:
    query = (
        sa.select(migration_cases.c.case_id, migration_cases.c.cause, cases.c.business_key)
        .join(cases, cases.c.id == migration_cases.c.case_id)
        .where(migration_cases.c.migration_id == migration_id, migration_cases.c.cause.is_not(None))
        .where(process_within(cases.c.process_key, limit))
    )
    return read_page(connection, query.order_by(migration_cases.c.case_id), number)


def _waiting_in(migration_id: int) -> Iterable[sa.ColumnElement[bool]]:
    return migration_cases.c.migration_id == migration_id, migration_cases.c.cause.is_(None)
