"""A process whose cases have every kind of row."""

import sqlalchemy as sa

from tests.support.diagrams import (
    boundary,
    job,
    many,
    model,
    parallel,
    receive,
    start,
    timer,
    user,
)

NAME = "Zelda Quux"
VARIABLES = {"customer": NAME, "letter": f"{NAME} writes. " * 500, "items": list(range(17))}


def busy_model(**properties):
    return model(
        [start(), job("book", undo="unbook"), parallel("fork"), user("check", candidateGroups="a")],
        ["fork", receive("hear", "news")],
        ["fork", job("pay", repeat="never")],
        ["fork", job("each", loop=many("${items}", "item"))],
        boundary("late", "check", timer("P9D")),
        amends={"search": "customer", **properties},
    )


def start_busy(kit, key="K-1", request_id=None):
    """It waits for a task, a message, a timer and jobs, and has an incident."""
    case_id = kit.start("p", key, VARIABLES, request_id)
    kit.complete("book")
    kit.fail("pay", "unknown")
    return case_id


def run_sql(engine, statement):
    with engine.database.write() as connection:
        assert connection.execute(sa.text(statement)).rowcount > 0
