"""Who is there to do tasks: the groups that have members, and who stands in for whom."""

import json
from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa
from msgspec import Struct

from amends.models.db.bulk import Bulk
from amends.models.db.schema import Moment, Name, Record, metadata
from amends.models.people.users import users

WORKING_ROLES = frozenset({"admin", "lead", "staff"})

absences = sa.Table(
    "absences",
    metadata,
    sa.Column("name", Name, primary_key=True),
    sa.Column("stand_in", Name, nullable=False),
    sa.Column("starts_at", Moment, primary_key=True),
    sa.Column("ends_at", Moment, nullable=False),
    sa.Index("absences_by_stand_in", "stand_in"),
)


class AbsenceKey(Struct):
    name: str
    starts_at: datetime


class AbsenceRow(AbsenceKey):
    stand_in: str
    ends_at: datetime


SAVE_ABSENCES = Bulk(absences, "upsert")
REMOVE_ABSENCES = Bulk(absences, "delete")


def covered_by(connection: sa.Connection, stand_in: str, now: datetime) -> list[str]:
    query = sa.select(absences.c.name).where(
        absences.c.stand_in == stand_in, absences.c.starts_at <= now, absences.c.ends_at > now
    )
    return list(connection.scalars(query.order_by(absences.c.name)))


def staffed_lanes(connection: sa.Connection) -> set[str]:
    """The groups with a member who can do tasks, casefolded as the names of lanes are."""
    query = sa.select(users.c.roles, users.c.groups).where(sa.not_(users.c.disabled)).distinct()
    return {
        group.casefold()
        for row in connection.execute(query)
        if not WORKING_ROLES.isdisjoint(json.loads(row.roles))
        for group in json.loads(row.groups)
    }


def absences_of(connection: sa.Connection, name: str) -> Sequence[Record]:
    query = sa.select(absences).where(absences.c.name == name).order_by(absences.c.starts_at)
    return connection.execute(query).all()


def absent_at(connection: sa.Connection, now: datetime) -> set[str]:
    query = sa.select(absences.c.name).where(absences.c.starts_at <= now, absences.c.ends_at > now)
    return set(connection.scalars(query))
