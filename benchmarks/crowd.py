"""A full database, made quickly: some claims are really run, and their rows copied in SQL."""

from datetime import datetime, timedelta
from decimal import Decimal
from importlib.resources import files

import sqlalchemy as sa

from amends.client import handlers_in
from amends.engine.actors import Actor
from amends.engine.commands import AssignTask, CompleteTask, SendMessage, StartCase, UndoCase
from amends.engine.deployment.files import File
from amends.engine.testing import Kit
from amends.models.db.database import Database
from amends.models.db.schema import Moment, all_tables
from amends.models.work import steps
from amends.samples.claim import services

ORIGINALS = 20
"""Of the open cases, and as many of the finished."""

_TEXTS_THAT_DIFFER = {"business_key", "folded_key", "key", "value", "term"}


def make(url: str, open_count: int, finished_count: int) -> datetime:
    """Gives the time at which the data ends."""
    with Kit(database_url=url) as kit:
        model = files("amends.samples") / "claim" / "claim.bpmn"
        kit.engine.deploy([File(model.name, model.read_bytes())])
        kit.use(handlers_in(services))
        finished = [_run(kit, n, finish=True) for n in range(ORIGINALS)]
        still_open = [_run(kit, n, finish=False) for n in range(ORIGINALS, 2 * ORIGINALS)]
        with kit.engine.database.write() as connection:
            copy(connection, finished, finished_count // ORIGINALS - 1, timedelta(days=360))
            copy(connection, still_open, open_count // ORIGINALS - 1, timedelta(days=9))
            connection.exec_driver_sql(_FEED)
        with kit.engine.database.pool.connect() as connection:
            connection.exec_driver_sql("VACUUM ANALYZE")
        return kit.clock.now()


def described(database: Database) -> str:
    query = "SELECT count(*) - count(ended_at), count(ended_at), (SELECT count(*) FROM history)"
    with database.read() as connection:
        counts = connection.exec_driver_sql(f"{query} FROM cases").one()
    return "{:,} open and {:,} finished cases with {:,} history entries".format(*counts)


def _run(kit: Kit, n: int, *, finish: bool) -> str:
    """Of the open ones, half wait for the report and half for a clerk."""
    key, data = f"C{n}", {"policyNumber": f"P{n}", "payee": f"Payee {n}", "estimate": Decimal(900)}
    case_id = kit.execute(StartCase("claim", key, data)).case_id
    kit.advance("PT10M")
    if finish or n % 2:
        kit.execute(SendMessage("report", key, {"assessedDamage": Decimal(1000)}))
        kit.advance("PT10M")
        with kit.engine.reading() as reader:
            [task] = steps.of_case(reader.connection, case_id)
        if finish and n % 10 == 0:
            kit.execute(UndoCase(case_id, "lead", "Withdrawn"))
        elif finish:
            clerk = Actor("clerk", frozenset({"clerks"}))
            kit.execute(CompleteTask(case_id, task.step, {"decision": "approve"}, clerk))
        elif n % 3 == 0:
            kit.execute(AssignTask(case_id, task.step, Actor(f"clerk-{n}")))
    kit.advance("PT1M")
    return case_id


def copy(
    connection: sa.Connection,
    ids: list[str],
    times: int,
    over: timedelta,
    schema: sa.MetaData | None = None,
) -> None:
    """Each copy lies further in the past, and has its own id and keys."""
    for table in (schema or all_tables()).sorted_tables:
        owner = "id" if table.name == "cases" else "case_id"
        if owner in table.c and (owner == "id" or "id" not in table.c):
            names = ", ".join(f'"{column.name}"' for column in table.c)
            values = ", ".join(_copied(column, owner) for column in table.c)
            connection.execute(
                sa.text(
                    f"INSERT INTO {table.name} ({names}) SELECT {values} "
                    f"FROM (SELECT * FROM {table.name} WHERE {owner} = ANY(:ids)) original, "
                    "generate_series(:times, 1, -1) n"
                ),
                {"ids": ids, "times": times, "apart": over / max(times, 1)},
            )


def _copied(column: sa.Column[object], owner: str) -> str:
    name = f'original."{column.name}"'
    if column.name == owner:  # An id begins with the milliseconds of its start, in 12 hex digits.
        start = f"('x' || left({name}, 12))::bit(48)::bigint"
        earlier = f"{start} - (1000 * extract(epoch FROM n * :apart))::bigint"
        return f"lpad(to_hex({earlier}), 12, '0') || left(md5({name} || n), 14)"
    if isinstance(column.type, Moment | sa.DateTime):
        return f"{name} - n * :apart"
    if column.name == "value" and "is_number" in column.table.c:
        return f"CASE WHEN original.is_number THEN {name} ELSE {name} || '-' || n END"
    return f"{name} || '-' || n" if column.name in _TEXTS_THAT_DIFFER else name


# As if each case had been one commit.
_FEED = """
    TRUNCATE outbox;
    INSERT INTO outbox (size, at, spans)
    SELECT max(number), max(at), json_build_array(json_build_array(case_id, 1, max(number)))::text
    FROM history GROUP BY case_id ORDER BY case_id
"""
