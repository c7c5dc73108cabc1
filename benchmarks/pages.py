"""How quickly the pages answer on PostgreSQL, with 100,000 open and 1,000,000 finished cases.

Run as `python -m benchmarks.pages [SHARE]`, where a share of 0.1 is a tenth of that size.
Requests go through the whole app, one at a time, without a socket.
"""

import random
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial

import sqlalchemy as sa
from flask import Flask

from amends.engine.clock import VirtualClock
from amends.engine.engine import Engine
from amends.engine.feed.roll_ups import roll_up
from amends.models.db.database import Database
from amends.webapp import create_app
from benchmarks import crowd
from tests.support.admin import create_user, sign_in
from tests.support.postgres import temporary_postgres

OPEN, FINISHED = 100_000, 1_000_000
SAMPLES, WARM_UP = 100, 10


def timed(app: Flask, engine: Engine, name: str, path: Callable[[], str]) -> list[float]:
    client = app.test_client()
    sign_in(client, engine, name)
    milliseconds = []
    for _ in range(WARM_UP + SAMPLES):
        address, began = path(), time.perf_counter()
        response = client.get(address, follow_redirects=True)
        milliseconds.append(1000 * (time.perf_counter() - began))
        assert response.status_code == 200, address
    return milliseconds[WARM_UP:]


def measure(engine: Engine) -> None:
    database, app = engine.database, create_app(engine)
    create_user(engine, "lead", roles=["lead"])
    create_user(engine, "limited lead", roles=["lead"], processes=["claim"])
    create_user(engine, "clerk", roles=["staff"], groups=["clerks"])
    create_user(engine, "agent", roles=["staff"], groups=["travel"])
    with database.read() as connection:
        some = "SELECT id, business_key FROM cases ORDER BY md5(id) LIMIT 1000"
        any_case = partial(random.Random(1).choice, connection.execute(sa.text(some)).all())
    pages: list[tuple[str, str, int | None, Callable[[], str]]] = [
        ("task list", "clerk", 50, lambda: "/tasks"),
        ("task list, empty", "agent", 50, lambda: "/tasks"),
        ("search by key", "clerk", 50, lambda: f"/cases?q={any_case().business_key}"),
        ("search, many matches", "clerk", 50, lambda: "/cases?q=Payee"),
        ("case page", "clerk", 50, lambda: f"/cases/{any_case().id}"),
        ("overview", "lead", 200, lambda: "/overview"),
        ("overview", "limited lead", 200, lambda: "/overview"),
        ("steps", "lead", None, lambda: "/overview/steps?process=claim&element=approve_claim"),
        ("workload", "lead", None, lambda: "/workload"),
        ("trends of a year", "lead", None, lambda: "/trends?process=claim&days=364"),
    ]
    for title, name, goal, path in pages:
        times = timed(app, engine, name, path)
        median, p95 = statistics.median(times), statistics.quantiles(times, n=20)[-1]
        verdict = "" if goal is None else f", {'within' if p95 <= goal else 'OVER'} {goal} ms"
        print(f"  {title} ({name}): median {median:.1f} ms, p95 {p95:.1f} ms{verdict}", flush=True)


def main(share: float = 1) -> None:
    with temporary_postgres() as server, server.database() as url:
        began = time.perf_counter()
        now = crowd.make(url, round(OPEN * share), round(FINISHED * share))
        with Engine(Database(url), clock=VirtualClock(now)) as engine:
            print(f"{crowd.described(engine.database)}, in {time.perf_counter() - began:.0f} s")
            began = time.perf_counter()
            while roll_up(engine):
                pass
            print(f"Summed up for the trends in {time.perf_counter() - began:.0f} s", flush=True)
            measure(engine)


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
