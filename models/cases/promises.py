"""What an application writes into the tables of Amends, inside a transaction of its own.

What a call is checked against is read in one statement, on a connection of Amends. Read in the
caller's transaction, those tables would be closed to an upgrade for as long as that lasts.
"""

from datetime import datetime
from functools import cache
from typing import Any

import sqlalchemy as sa

from amends.models.cases.cases import case_keys, cases, digest_of, requests
from amends.models.cases.follow_ups import IS_READY, follow_ups
from amends.models.cases.messages import subscriptions
from amends.models.db import releases
from amends.models.db.database import Database
from amends.models.db.dialects import Dialect
from amends.models.db.joining import Step
from amends.models.db.schema import Record
from amends.models.versions.processes import processes

_MAY_WRITE = releases.MAY_WRITE.label("may_write")
_EARLIER_CASE = (
    sa.select(requests.c.case_id).where(requests.c.id == sa.bindparam("request")).scalar_subquery()
)
_BEFORE_A_START = sa.select(
    _MAY_WRITE,
    processes.c.version_id,
    processes.c.retired,
    sa.exists()
    .where(case_keys.c.business_key == sa.bindparam("key"))
    .where(case_keys.c.process_key == processes.c.key)
    .label("is_key_taken"),
    _EARLIER_CASE.label("earlier_case"),
).where(processes.c.key == sa.bindparam("process"))
_BEFORE_A_MESSAGE = sa.select(
    _MAY_WRITE,
    sa.func.count().label("takers"),
    sa.exists().where(requests.c.id == sa.bindparam("request")).label("is_repeat"),
    _EARLIER_CASE.label("earlier_case"),
).where(
    subscriptions.c.kind == sa.literal_column("'message'"),
    subscriptions.c.name == sa.bindparam("name"),
    subscriptions.c.key == sa.bindparam("key"),
)
_BEFORE_A_COMPLETION = sa.select(_MAY_WRITE, cases).where(cases.c.id == sa.bindparam("id"))
_PROGRESS = sa.select(
    sa.exists().where(cases.c.id == sa.bindparam("id")).label("is_started"),
    sa.exists().where(IS_READY, follow_ups.c.case_id == sa.bindparam("id")).label("is_promised"),
)


def before_a_start(
    database: Database, process: str, key: str | None, request: str | None
) -> Record | None:
    digest = request and digest_of(request)
    return _checked(database, _BEFORE_A_START, process=process, key=key, request=digest)


def before_a_message(database: Database, name: str, key: str | None, request: str | None) -> Record:
    """Its `takers` are the steps that wait under this key."""
    digest = request and digest_of(request)
    row = _checked(database, _BEFORE_A_MESSAGE, name=name, key=key, request=digest)
    assert row is not None
    return row


def before_a_completion(database: Database, case_id: str) -> Record | None:
    return _checked(database, _BEFORE_A_COMPLETION, id=case_id)


def _checked(
    database: Database, query: sa.Select[*tuple[Any, ...]], **given: str | None
) -> Record | None:
    row: Record | None = database.first_row(query, given)
    if row is not None and not row.may_write:
        raise releases.Outdated
    return row


def progress_of_start(database: Database, case_id: str) -> Record:
    row: Record = database.first_row(_PROGRESS, {"id": case_id})
    return row


def add(dialect: Dialect, command: bytes, new_case_id: str | None) -> Step:
    """A follow-up. No node sees it, or waits for it, before the commit, which wakes them."""
    return Step(_adding(dialect), {"new_command": command, "new_case_id": new_case_id})


def add_answer(dialect: Dialect, command: bytes, case_id: str) -> Step:
    """It writes no row if this release is outdated. Commit at once: an upgrade waits for it."""
    return Step(_answering(dialect), {"new_command": command, "new_case_id": case_id})


def take_step(dialect: Dialect, step_id: str, case_id: str, now: datetime) -> Step:
    """It writes no row if another attempt has committed one, and waits while one may yet."""
    row = {"new_id": digest_of(f"step/{step_id}"), "new_case_id": case_id, "new_at": now}
    return Step(_taking(dialect), row)


@cache
def _adding(dialect: Dialect) -> sa.Insert:
    table = _named(dialect, follow_ups, "command", "case_id")
    row = dialect.telling(_new_row(table), '{"agenda":true}')
    return _insert(dialect, table).from_select(list(table.c), row)


@cache
def _answering(dialect: Dialect) -> sa.Insert:
    table = _named(dialect, follow_ups, "command", "case_id")
    may_write = releases.may_write(_named(dialect, releases.oldest_release, "revision"))
    return _insert(dialect, table).from_select(list(table.c), _new_row(table).where(may_write))


@cache
def _taking(dialect: Dialect) -> sa.Insert:
    table = _named(dialect, requests, "id", "case_id", "at")
    insert: Any = _insert(dialect, table).values(tuple(_new_row(table).selected_columns))
    taking: sa.Insert = insert.on_conflict_do_nothing()
    return taking


def _named(dialect: Dialect, table: sa.Table, *names: str) -> sa.Table:
    """With the schema's name, since the application has a search path of its own."""
    columns = [sa.Column(name, table.c[name].type) for name in names]
    return sa.Table(table.name, sa.MetaData(), *columns, schema=dialect.schema)


def _new_row(table: sa.Table) -> sa.Select[Any]:
    return sa.select(*(sa.bindparam(f"new_{each.name}", type_=each.type) for each in table.c))


def _insert(dialect: Dialect, table: sa.Table) -> sa.Insert:
    insert: sa.Insert = dialect.insert(table).execution_options(preserve_rowcount=True)
    return insert
