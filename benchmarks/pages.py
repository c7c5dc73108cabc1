"""How quickly the pages answer on PostgreSQL, with 100,000 open and 1,000,000 finished cases.

First on a quiet database, and then while cases run and retention works. Requests go through the
whole app, one at a time, without a socket.
"""

import argparse
import multiprocessing
import random
import statistics
import threading
import time
from collections.abc import Callable
from datetime import datetime
from functools import partial
from itertools import cycle

import sqlalchemy as sa
from flask import Flask

from amends.cli.support.imports import import_for_good
from amends.engine.clock import VirtualClock
from amends.engine.deployment.files import File
from amends.engine.engine import Engine
from amends.engine.feed.roll_ups import roll_up
from amends.models.db.database import Database
from amends.webapp import create_app
from benchmarks import busy_node, crowd
from benchmarks.contenders import MODELS
from tests.support.admin import create_token, create_user, sign_in
from tests.support.postgres import temporary_postgres

OPEN, FINISHED = 100_000, 1_000_000
WARM_UP, TURNS = 3, 3
GOAL_UNDER_LOAD = 150


class Page:
    def __init__(self, app: Flask, title: str, name: str, goal: int | None, path: Callable) -> None:
        self.title, self.goal, self._path = f"{title} ({name})", goal, path
        self._client = app.test_client()
        engine = app.extensions["amends.engine"]
        if name == "token":
            bearer = f"Bearer {create_token(engine, title, 'lead')}"
            self._client.environ_base["HTTP_AUTHORIZATION"] = bearer
        else:
            sign_in(self._client, engine, name)

    def milliseconds(self) -> float:
        address, began = self._path(), time.perf_counter()
        response = self._client.get(address, follow_redirects=True)
        assert response.status_code == 200, address
        return 1000 * (time.perf_counter() - began)

    def report(self, times: list[float], goal: int | None) -> None:
        median = statistics.median(times)
        p95 = statistics.quantiles(times, n=20, method="inclusive")[-1]
        verdict = "" if goal is None else f", {'within' if p95 <= goal else 'OVER'} {goal} ms"
        print(f"  {self.title}: median {median:.1f} ms, p95 {p95:.1f} ms{verdict}", flush=True)


def pages_of(engine: Engine) -> list[Page]:
    create_user(engine, "lead", roles=["lead"])
    create_user(engine, "limited lead", roles=["lead"], processes=["claim"])
    create_user(engine, "clerk", roles=["staff"], groups=["clerks"])
    create_user(engine, "agent", roles=["staff"], groups=["travel"])
    with engine.database.read() as connection:
        # Those that retention will leave.
        recent = "started_at > (SELECT max(started_at) FROM cases) - interval '25 days'"
        some = f"SELECT id, business_key FROM cases WHERE {recent} ORDER BY md5(id) LIMIT 1000"
        any_case = partial(random.Random(1).choice, connection.execute(sa.text(some)).all())
        free = "SELECT case_id, step FROM steps WHERE kind = 'task' AND assignee IS NULL LIMIT 1000"
        any_task = partial(random.Random(1).choice, connection.execute(sa.text(free)).all())
    page, rest = partial(Page, create_app(engine)), "/engine-rest"
    return [
        page("task list", "clerk", 50, lambda: "/tasks"),
        page("task list, empty", "agent", 50, lambda: "/tasks"),
        page("task page", "clerk", 50, lambda: "/tasks/{}/{}".format(*any_task())),
        page("search by key", "clerk", 50, lambda: f"/cases?q={any_case().business_key}"),
        page("search, many matches", "clerk", 50, lambda: "/cases?q=Payee"),
        page("case page", "clerk", 50, lambda: f"/cases/{any_case().id}"),
        page("overview", "lead", 200, lambda: "/overview"),
        page("overview", "limited lead", 200, lambda: "/overview"),
        page("steps", "lead", None, lambda: "/overview/steps?process=claim&element=approve_claim"),
        page("workload", "lead", None, lambda: "/workload"),
        page("trends of a year", "lead", None, lambda: "/trends?process=claim&days=364"),
        page("count of tasks", "token", None, lambda: f"{rest}/task/count?candidateGroup=clerks"),
        page("count of jobs", "token", None, lambda: f"{rest}/external-task/count"),
    ]


def while_quiet(pages: list[Page], samples: int) -> None:
    print("On a quiet database:")
    for page in pages:
        page.report([page.milliseconds() for _ in range(WARM_UP + samples)][WARM_UP:], page.goal)


def under_load(pages: list[Page], url: str, now: datetime, options: argparse.Namespace) -> None:
    """Turns with cases alone alternate with turns that add retention and the pages."""
    ours, theirs = multiprocessing.Pipe()
    kind = threading.Thread if options.one_process else multiprocessing.get_context("spawn").Process
    node = kind(target=busy_node.serve, args=(theirs, url, now), daemon=True)
    node.start()
    ours.send((1, False))
    ours.recv()
    alone, beside, in_turn, seconds = [], [], cycle(pages), 0.0
    times: dict[Page, list[float]] = {page: [] for page in pages}
    for _ in range(TURNS):
        ours.send((options.seconds / 2, False))
        alone.append(ours.recv())
        ours.send((options.seconds, True))
        due = began = time.monotonic()
        while not ours.poll(max(due - time.monotonic(), 0)):
            page, due = next(in_turn), due + 1 / options.rate
            times[page].append(page.milliseconds())
        beside.append(ours.recv())
        seconds += time.monotonic() - began
    ours.send(None)
    node.join()
    asked = sum(map(len, times.values()))
    print(f"While cases run and retention works, {asked // len(pages)} requests for each page:")
    for page in pages:
        page.report(times[page], GOAL_UNDER_LOAD)
    without, with_them = statistics.median(alone), statistics.median(beside)
    print(
        f"Beside retention and {asked / seconds:.1f} pages a second: "
        f"{with_them:.0f} against {without:.0f} cases/s, {with_them / without:.2f} times"
    )


def finished_claims(engine: Engine) -> int:
    query = "SELECT count(ended_at) FROM cases WHERE process_key = 'claim'"
    return engine.database.read_once(lambda connection: connection.scalar(sa.text(query)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("share", nargs="?", type=float, default=1, help="0.1: a tenth of the cases")
    parser.add_argument("--samples", type=int, default=100, help="of each page, while quiet")
    parser.add_argument("--seconds", type=float, default=40, help="of each turn under load")
    parser.add_argument("--rate", type=float, default=10, help="pages a second, under load")
    parser.add_argument("--one-process", action="store_true", help="for the pages and the cases")
    options = parser.parse_args()
    import_for_good(__name__)  # Garbage is collected as the `amends` command does it.
    with temporary_postgres() as server, server.database() as url:
        began = time.perf_counter()
        now = crowd.make(url, round(OPEN * options.share), round(FINISHED * options.share))
        with Engine(Database(url), clock=VirtualClock(now, running=True)) as engine:
            print(f"{crowd.described(engine.database)}, in {time.perf_counter() - began:.0f} s")
            began = time.perf_counter()
            while roll_up(engine):
                pass
            print(f"Summed up for the trends in {time.perf_counter() - began:.0f} s", flush=True)
            pages = pages_of(engine)
            while_quiet(pages, options.samples)

            engine.deploy([File("straight.bpmn", (MODELS / "straight.bpmn").read_bytes())])
            server.configure(fsync="on")
            server.execute("CHECKPOINT")
            before = finished_claims(engine)
            under_load(pages, url, engine.clock.now(), options)
            print(f"Retention has removed {before - finished_claims(engine):,} cases")


if __name__ == "__main__":
    main()
