"""Who is signed in. Only a digest of each session's secret is kept."""

from datetime import datetime

import sqlalchemy as sa

from amends.models.db.schema import Moment, Name, Record, metadata
from amends.models.people.users import users

sessions = sa.Table(
    "sign_in_sessions",
    metadata,
    sa.Column("digest", Name, primary_key=True),
    sa.Column("name", Name, nullable=False),
    sa.Column("stamp", sa.Text, nullable=False),  # The session ends when the account's changes.
    sa.Column("started_at", Moment, nullable=False),
    sa.Index("sign_in_sessions_by_age", "started_at"),
)

_ACCOUNT = (
    sa.select(users)
    .join(sessions, (sessions.c.name == users.c.name) & (sessions.c.stamp == users.c.stamp))
    .where(sessions.c.digest == sa.bindparam("digest"), sa.not_(users.c.disabled))
    .where(sessions.c.started_at > sa.bindparam("since", type_=Moment))
)


def account(connection: sa.Connection, digest: str, since: datetime) -> Record | None:
    return connection.execute(_ACCOUNT, {"digest": digest, "since": since}).first()


def add(connection: sa.Connection, digest: str, name: str, now: datetime) -> None:
    stamp = sa.select(users.c.stamp).where(users.c.name == name).scalar_subquery()
    connection.execute(
        sa.insert(sessions).values(digest=digest, name=name, stamp=stamp, started_at=now)
    )


def remove(connection: sa.Connection, digest: str) -> None:
    connection.execute(sa.delete(sessions).where(sessions.c.digest == digest))


def forget_before(connection: sa.Connection, moment: datetime) -> None:
    connection.execute(sa.delete(sessions).where(sessions.c.started_at < moment))
