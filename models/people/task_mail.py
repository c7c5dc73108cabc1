"""Who has asked to be mailed about new tasks, and what it takes to tell whose a task is."""

from collections.abc import Iterable, Sequence

import sqlalchemy as sa
from msgspec import Struct

from amends.models.cases.cases import cases
from amends.models.db.bulk import Bulk
from amends.models.db.dialects import as_list, text_list
from amends.models.db.schema import Name, Record, metadata
from amends.models.feed import alerts
from amends.models.people.users import users
from amends.models.work.steps import candidates, steps

task_mail = sa.Table(
    "task_mail",
    metadata,
    sa.Column("name", Name, primary_key=True),
    sa.Column("address", sa.Text, nullable=False),
)


class NameRow(Struct):
    name: str


class AddressRow(NameRow):
    address: str


SAVE = Bulk(task_mail, "upsert")
REMOVE = Bulk(task_mail, "delete")

_SUBSCRIBERS = (
    sa.select(task_mail, users.c.roles, users.c.groups)
    .join(users, users.c.name == task_mail.c.name)
    .where(sa.not_(users.c.disabled))
)
_CASES = sa.select(text_list("cases"))
_TASKS = (
    sa.select(steps, cases.c.business_key)
    .join(cases, cases.c.id == steps.c.case_id)
    .where(steps.c.kind == "task", steps.c.case_id.in_(_CASES))
    .order_by(steps.c.since, steps.c.case_id, steps.c.step)
)
_CANDIDATES = sa.select(candidates).where(candidates.c.case_id.in_(_CASES))


def subscribers(connection: sa.Connection) -> Sequence[Record]:
    return connection.execute(_SUBSCRIBERS).all()


def subscriber(connection: sa.Connection, name: str) -> Record | None:
    return connection.execute(_SUBSCRIBERS.where(task_mail.c.name == name)).first()


def tasks_and_candidates(
    connection: sa.Connection, case_ids: Iterable[str]
) -> tuple[Sequence[Record], Sequence[Record]]:
    listed = {"cases": as_list(set(case_ids))}
    return connection.execute(_TASKS, listed).all(), connection.execute(_CANDIDATES, listed).all()


def noted_tasks(connection: sa.Connection, recipient: str) -> set[tuple[str, int]]:
    query = sa.select(alerts.notices.c.case_id, alerts.notices.c.number)
    rows = connection.execute(query.where(alerts.taken(recipient, "tasks")))
    return {(row.case_id, row.number) for row in rows}
