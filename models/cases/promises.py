"""What an application writes into the tables of Amends, inside a transaction of its own."""

from collections.abc import Sequence
from datetime import datetime
from functools import cache

import sqlalchemy as sa

from amends.models.cases.cases import case_keys, digest_of, requests
from amends.models.cases.follow_ups import follow_ups
from amends.models.cases.messages import subscriptions
from amends.models.db.dialects import Dialect
from amends.models.db.joining import Step
from amends.models.db.schema import Record
from amends.models.versions.processes import processes

_REQUEST = sa.select(requests.c.case_id).where(requests.c.id == sa.bindparam("request"))
_BEFORE_A_START = sa.select(
    processes.c.version_id,
    processes.c.retired,
    sa.exists()
    .where(case_keys.c.business_key == sa.bindparam("key"))
    .where(case_keys.c.process_key == processes.c.key)
    .label("is_key_taken"),
    _REQUEST.scalar_subquery().label("earlier_case"),
).where(processes.c.key == sa.bindparam("process"))
_TAKERS = (
    sa.select(subscriptions.c.case_id)
    .where(
        subscriptions.c.kind == "message",
        subscriptions.c.name == sa.bindparam("name"),
        subscriptions.c.key == sa.bindparam("key"),
    )
    .limit(2)
)


def takers(connection: sa.Connection, name: str, key: str) -> Sequence[Record]:
    """Up to two steps that wait for this message."""
    return connection.execute(_TAKERS, {"name": name, "key": key}).all()


def before_a_start(
    connection: sa.Connection, process: str, key: str | None, request: str | None
) -> Record | None:
    """All that could refuse it, in one statement, since the caller's transaction is waiting."""
    given = {"process": process, "key": key, "request": request and digest_of(request)}
    return connection.execute(_BEFORE_A_START, given).first()


def add(dialect: Dialect, command: bytes, case_id: str | None = None, *, wake: bool) -> Step:
    """A follow-up. No node sees it, or waits for it, before the commit."""
    return Step(_adding(dialect, wake), {"new_command": command, "new_case_id": case_id})


def take_step(dialect: Dialect, step_id: str, case_id: str, now: datetime) -> Step:
    """It writes no row if another attempt has committed one, and waits while one may yet."""
    row = {"new_id": digest_of(f"step/{step_id}"), "new_case_id": case_id, "new_at": now}
    return Step(_taking(dialect), row)


@cache
def _adding(dialect: Dialect, wake: bool) -> sa.Insert:
    insert = _insert(dialect, follow_ups, "command", "case_id")
    return insert.returning(dialect.notice_of('{"agenda":true}') if wake else sa.null())


@cache
def _taking(dialect: Dialect) -> sa.Insert:
    insert = _insert(dialect, requests, "id", "case_id", "at")
    taking: sa.Insert = insert.on_conflict_do_nothing().returning(sa.null())  # type: ignore[attr-defined]
    return taking


def _insert(dialect: Dialect, table: sa.Table, *names: str) -> sa.Insert:
    """With the schema's name, since the application has a search path of its own."""
    columns = [sa.Column(name, table.c[name].type) for name in names]
    named = sa.Table(table.name, sa.MetaData(), *columns, schema=dialect.schema)
    values: dict[str, object] = {name: sa.bindparam(f"new_{name}") for name in names}
    insert: sa.Insert = dialect.insert(named).values(values)
    return insert
