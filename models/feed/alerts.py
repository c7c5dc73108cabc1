"""Unsent notices for alerts and task mail, and when each recipient may next get a message."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from msgspec import Struct

from amends.models.cases.cases import cases
from amends.models.cases.history import history
from amends.models.cases.messages import messages
from amends.models.db.bulk import Bulk
from amends.models.db.schema import Moment, Name, Record, Serial, metadata
from amends.models.work.incidents import incidents
from amends.models.work.steps import steps
from amends.models.work.topics import paused_topics

notices = sa.Table(
    "notices",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("sender", Name, nullable=False),
    sa.Column("recipient", Name, nullable=False),
    sa.Column("about", sa.Text, nullable=False),
    sa.Column("noted_at", Moment, nullable=False),
    sa.Column("case_id", Name),
    sa.Column("number", sa.BigInteger),  # Of an incident, a task's step or a history entry.
    sa.Column("topic", Name),  # Or the name of what was refused.
    # Set when a node takes it into a message, so that one which comes meanwhile is not lost.
    sa.Column("taken", sa.Boolean, nullable=False),
    sa.Index("notices_by_recipient", "recipient", "about"),
    sa.Index("notices_by_sender", "sender", "noted_at"),
)

recipients = sa.Table(
    "recipients",
    metadata,
    sa.Column("name", Name, primary_key=True),
    # Because a message has just gone out, has just failed, or is being sent.
    sa.Column("quiet_until", Moment, nullable=False),
)

stalled_topics = sa.Table(
    "stalled_topics",
    metadata,
    sa.Column("recipient", Name, primary_key=True),
    sa.Column("topic", Name, primary_key=True),
)


class NoticeRow(Struct):
    sender: str
    recipient: str
    about: str
    noted_at: datetime
    case_id: str | None = None
    number: int | None = None
    topic: str | None = None
    taken: bool = False


class QuietRow(Struct):
    name: str
    quiet_until: datetime


class StalledRow(Struct):
    recipient: str
    topic: str


NOTE = Bulk(notices, "insert")
KEEP_QUIET = Bulk(recipients, "upsert")
ADD_STALLED = Bulk(stalled_topics, "insert")
REMOVE_STALLED = Bulk(stalled_topics, "delete")

_n = notices.c


def owed(connection: sa.Connection, sender: str, noted_by: datetime, now: datetime) -> list[str]:
    """The recipients that have a notice this old, and may get a message now."""
    is_quiet = sa.exists().where(recipients.c.name == _n.recipient, recipients.c.quiet_until > now)
    query = sa.select(_n.recipient).where(_n.sender == sender, _n.noted_at <= noted_by, ~is_quiet)
    return list(connection.scalars(query.distinct()))


def quiet_until(connection: sa.Connection, name: str) -> datetime | None:
    query = sa.select(recipients.c.quiet_until).where(recipients.c.name == name)
    return connection.scalars(query).first()


def take(connection: sa.Connection, recipient: str) -> None:
    update = sa.update(notices).where(_n.recipient == recipient, sa.not_(_n.taken))
    connection.execute(update.values(taken=True))


def remove_taken(connection: sa.Connection, recipient: str) -> None:
    connection.execute(sa.delete(notices).where(_n.recipient == recipient, _n.taken))


def taken(recipient: str, about: str) -> sa.ColumnElement[bool]:
    return sa.and_(_n.recipient == recipient, _n.about == about, _n.taken)


def _groups(
    connection: sa.Connection,
    table: sa.Table,
    by: Sequence[sa.ColumnElement[Any]],
    *conditions: sa.ColumnElement[bool],
) -> Sequence[Record]:
    """The largest first, each with its oldest case."""
    groups = (
        sa.select(*by, sa.func.count().label("size"), sa.func.min(_n.case_id).label("case_id"))
        .where(table.c.case_id == _n.case_id, table.c.number == _n.number, *conditions)
        .group_by(*by)
        .subquery()
    )
    query = sa.select(groups, cases.c.business_key).join(cases, cases.c.id == groups.c.case_id)
    return connection.execute(query.order_by(groups.c.size.desc(), groups.c.case_id)).all()


def open_incidents(connection: sa.Connection, recipient: str) -> Sequence[Record]:
    by = incidents.c.version_id, incidents.c.element, incidents.c.kind
    still_open = incidents.c.resolved_at.is_(None)
    return _groups(connection, incidents, by, taken(recipient, "incidents"), still_open)


def open_deadlines(connection: sa.Connection, recipient: str) -> Sequence[Record]:
    """A deadline of a subprocess has no step of its own, so any step under it counts."""
    at_risk = sa.or_(steps.c.step == history.c.step, steps.c.warn_at <= history.c.at)
    still_open = sa.exists().where(steps.c.case_id == history.c.case_id, at_risk)
    by = history.c.version_id, history.c.element
    return _groups(connection, history, by, taken(recipient, "deadlines"), still_open)


def listed_refusals(connection: sa.Connection, recipient: str) -> Sequence[Record]:
    """By name, those that nobody has sent again or dismissed yet. The largest group is first."""
    m, size = messages.c, sa.func.count().label("size")
    is_noted = sa.exists().where(
        taken(recipient, "refusals"), _n.topic == m.name, _n.noted_at == m.sent_at
    )
    query = sa.select(m.name, size).where(m.kind.is_not(None), is_noted).group_by(m.name)
    return connection.execute(query.order_by(size.desc(), m.name)).all()


def noted_topics(connection: sa.Connection, recipient: str) -> set[str]:
    return set(connection.scalars(sa.select(_n.topic).where(taken(recipient, "jobs"))))


def waiting_jobs(
    connection: sa.Connection, since: datetime, processes: Collection[str]
) -> Sequence[Record]:
    """The topics, paused ones apart, with jobs that have been on offer for this long."""
    query = (
        sa.select(steps.c.topic, sa.func.count().label("size"))
        .where(steps.c.available_at <= since)
        .where(steps.c.topic.not_in(sa.select(paused_topics.c.topic)))
        .group_by(steps.c.topic)
        .order_by(steps.c.topic)
    )
    if processes:
        query = query.where(steps.c.process_key.in_(processes))
    return connection.execute(query).all()


def known_as_stalled(connection: sa.Connection, recipient: str) -> set[str]:
    query = sa.select(stalled_topics.c.topic).where(stalled_topics.c.recipient == recipient)
    return set(connection.scalars(query))
