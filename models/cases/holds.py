"""Where the database was last seen, and the cases that are held since it was restored or copied."""

import secrets
from collections.abc import Iterable, Sequence
from datetime import datetime

import sqlalchemy as sa
from msgspec import Struct

from amends.models.cases.cases import cases
from amends.models.cases.follow_ups import follow_ups
from amends.models.cases.limits import process_within
from amends.models.cases.messages import IS_THROWN, messages
from amends.models.cases.undo_records import undo_records
from amends.models.db.bulk import Bulk
from amends.models.db.dialects import as_list, text_list
from amends.models.db.filters import Limit
from amends.models.db.origins import Origin
from amends.models.db.paging import Page, Position, read_page
from amends.models.db.schema import Moment, Name, Record, metadata, partial_index
from amends.models.versions.processes import starts
from amends.models.work.incidents import incidents
from amends.models.work.steps import steps

installation = sa.Table(
    "installation",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("name", sa.Text, nullable=False),  # Random.
    sa.Column("place", sa.Text, nullable=False),
    sa.Column("timeline", sa.BigInteger, nullable=False),
    sa.Column("has_synchronous_standby", sa.Boolean, nullable=False),
    sa.Column("tally", sa.BigInteger, nullable=False),  # On SQLite, of commits that sent a job.
    sa.Column("restores", sa.Integer, nullable=False),
    sa.Column("noticed_at", Moment),
    sa.Column("cause", sa.Text),  # Of the last restore, until all its cases are released at once.
)

held_cases = sa.Table(
    "held_cases",
    metadata,
    sa.Column("case_id", Name, primary_key=True),
    sa.Column("unexamined", sa.Boolean),  # True while its open jobs have yet to be held.
    partial_index("held_cases_unexamined", "case_id", where="unexamined IS NOT NULL"),
)


class HeldCase(Struct):
    case_id: str


class Examined(HeldCase):
    unexamined: None = None


HOLD = Bulk(held_cases, "insert")
RELEASE = Bulk(held_cases, "delete")
EXAMINE = Bulk(held_cases, "update")
UNEXAMINED = sa.select(held_cases.c.case_id).where(held_cases.c.unexamined.is_not(None))

_HAS_STARTS_TO_COME = sa.or_(
    sa.exists().where(starts.c.due_at < installation.c.noticed_at),
    sa.exists().where(IS_THROWN).select_from(messages),
    sa.select(follow_ups.c.id).exists(),
)
_STATE = sa.select(
    installation,
    sa.select(held_cases.c.case_id).exists().label("holds_cases"),
    sa.and_(installation.c.cause.is_not(None), _HAS_STARTS_TO_COME).label("may_hold_more"),
)
_AMONG = sa.select(held_cases.c.case_id).where(
    held_cases.c.case_id.in_(sa.select(text_list("ids")))
)
_COUNT_UP = (
    sa.update(installation).values(tally=installation.c.tally + 1).returning(installation.c.tally)
)
_IS_HELD_JOB = sa.and_(incidents.c.resolved_at.is_(None), incidents.c.kind == "held")


def state(connection: sa.Connection) -> Record | None:
    return connection.execute(_STATE).first()


def restored_at(connection: sa.Connection) -> datetime | None:
    """None once all is released. The lock makes `release_all` wait for this commit's new holds."""
    query = sa.select(installation.c.noticed_at).where(installation.c.cause.is_not(None))
    noticed_at: datetime | None = connection.scalar(query.with_for_update(read=True))
    return noticed_at


def settle_at(connection: sa.Connection, origin: Origin, tally: int = 0) -> None:
    """From now on the database is taken to belong here."""
    where = {name: getattr(origin, name) for name in origin._fields if name in installation.c}
    most = sa.case((installation.c.tally < tally, tally), else_=installation.c.tally)
    if not connection.execute(sa.update(installation).values(tally=most, **where)).rowcount:
        first = {"id": 1, "name": secrets.token_hex(8), "tally": 0, "restores": 0}
        connection.execute(sa.insert(installation).values(first | where))


def hold_all(connection: sa.Connection, cause: str, now: datetime) -> int:
    """Every case that can still have a job: one that has ended may yet be undone."""
    can_be_undone = sa.exists().where(
        undo_records.c.case_id == cases.c.id, undo_records.c.state == "open"
    )
    has_steps = sa.exists().where(steps.c.case_id == cases.c.id)
    has_jobs = sa.exists().where(steps.c.case_id == cases.c.id, steps.c.kind == "job")
    known = sa.select(cases.c.id, sa.case((has_jobs, sa.true()))).where(
        cases.c.ended_at.is_(None) | has_steps | can_be_undone
    )
    connection.execute(sa.delete(held_cases))
    insert = sa.insert(held_cases).from_select(["case_id", "unexamined"], known)
    count = connection.execute(insert, execution_options={"preserve_rowcount": True}).rowcount
    restores = installation.c.restores + 1
    connection.execute(
        sa.update(installation).values(restores=restores, noticed_at=now, cause=cause)
    )
    return count


def count_up(connection: sa.Connection) -> int:
    return connection.scalar(_COUNT_UP) or 0


def among(connection: sa.Connection, case_ids: Iterable[str]) -> Sequence[str]:
    return connection.scalars(_AMONG, {"ids": as_list(case_ids)}).all()


def unexamined(connection: sa.Connection, limit: int, left_out: Iterable[str]) -> Sequence[str]:
    query = UNEXAMINED.where(held_cases.c.case_id.not_in(list(left_out)))
    return connection.scalars(query.order_by(held_cases.c.case_id).limit(limit)).all()


def release_all(connection: sa.Connection) -> int:
    connection.execute(sa.update(installation).values(cause=None))
    return connection.execute(sa.delete(held_cases)).rowcount


def with_held_jobs(connection: sa.Connection) -> Sequence[str]:
    return connection.scalars(sa.select(incidents.c.case_id).where(_IS_HELD_JOB).distinct()).all()


def count(connection: sa.Connection, most: int | None = None) -> int:
    some = sa.select(held_cases.c.case_id).limit(most).subquery()
    return connection.execute(sa.select(sa.func.count()).select_from(some)).scalar_one()


def newest(connection: sa.Connection, position: Position, limit: Limit) -> Page:
    """Each with the number of its jobs that are held now."""
    jobs = sa.select(sa.func.count()).where(incidents.c.case_id == cases.c.id, _IS_HELD_JOB)
    query = (
        sa.select(
            held_cases.c.case_id,
            cases.c.business_key,
            cases.c.version_id,
            cases.c.state,
            jobs.scalar_subquery().label("held_jobs"),
        )
        .join(cases, cases.c.id == held_cases.c.case_id)
        .where(process_within(cases.c.process_key, limit))
    )
    return read_page(connection, query.order_by(held_cases.c.case_id.desc()), position)
