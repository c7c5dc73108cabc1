"""Who has asked to be mailed about new tasks."""

from collections.abc import Sequence

import sqlalchemy as sa
from msgspec import Struct

from amends.models.db.bulk import Bulk
from amends.models.db.schema import Name, Record, metadata
from amends.models.feed import alerts
from amends.models.people.users import users

task_mail = sa.Table(
    "task_mail",
    metadata,
    sa.Column("name", Name, primary_key=True),
    sa.Column("address", sa.Text, nullable=False),
    sa.Column("language", sa.Text),
)


class NameRow(Struct):
    name: str


class AddressRow(NameRow):
    address: str
    language: str | None = None


SAVE = Bulk(task_mail, "upsert")
REMOVE = Bulk(task_mail, "delete")

_SUBSCRIBERS = (
    sa.select(users, task_mail.c.address, task_mail.c.language)
    .join(task_mail, users.c.name == task_mail.c.name)
    .where(sa.not_(users.c.disabled))
)


def subscribers(connection: sa.Connection) -> Sequence[Record]:
    return connection.execute(_SUBSCRIBERS).all()


def subscriber(connection: sa.Connection, name: str) -> Record | None:
    return connection.execute(_SUBSCRIBERS.where(task_mail.c.name == name)).first()


def noted_tasks(connection: sa.Connection, recipient: str) -> set[tuple[str, int]]:
    query = sa.select(alerts.notices.c.case_id, alerts.notices.c.number)
    rows = connection.execute(query.where(alerts.taken(recipient, "tasks")))
    return {(row.case_id, row.number) for row in rows}
