"""What a million waiting cases cost, and how punctual timers are.

Run as `python -m benchmarks.waiting [SHARE]`, where a share of 0.1 is a tenth of the size.
"""

import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import psutil
import psycopg

from amends.client import Client
from amends.engine.background import Background
from amends.engine.commands import StartCase
from benchmarks import crowd
from benchmarks.contenders.with_amends import open_engine
from benchmarks.teams import team
from tests.support.diagrams import boundary, catch, job, line, model, receive, timer, user
from tests.support.postgres import temporary_postgres
from tests.support.server import running_server

WAITING, TIMERS = 1_000_000, 100_000
AWAITS_A_REPORT = model(
    line(receive("wait", "report")),
    [boundary("late", "wait", timer("P10D"), interrupting=False), user("chase")],
)


def fill(url: str, file: Any, count: int, variables: dict[str, Any]) -> None:
    with open_engine(url) as engine:
        engine.deploy([file])
        case_id = engine.execute(StartCase("p", "key", variables)).case_id
        with engine.database.write() as connection:
            crowd.copy(connection, [case_id], count - 1, timedelta(0))
        with engine.database.pool.connect() as connection:
            connection.exec_driver_sql("VACUUM ANALYZE")
            connection.exec_driver_sql("CHECKPOINT")


@contextmanager
def served(url: str, processes: int = 1) -> Iterator[tuple[psutil.Process, Client]]:
    with (
        tempfile.TemporaryDirectory() as folder,
        running_server(url, Path(folder), "--processes", str(processes)) as server,
        Client(server.url, server.token) as client,
    ):
        yield psutil.Process(server.process.pid), client


def megabytes(node: psutil.Process) -> str:
    return f"{node.memory_info().rss / 2**20:.0f} MB"


def beside_waiting_cases(postgres: Any, count: int) -> None:
    with postgres.database() as empty, postgres.database() as full:
        fill(full, AWAITS_A_REPORT, count, {})
        with ExitStack() as stack:
            teams = [
                stack.enter_context(team("amends", url, "straight", 1)) for url in (empty, full)
            ]
            turns = [[each.run(64, 2).per_second for each in teams] for _ in range(5)]
        alone, beside = map(statistics.median, zip(*turns, strict=True))
        print(
            f"Beside {count:,} waiting: {beside:.0f} against {alone:.0f} cases/s, "
            f"{beside / alone:.2f} times"
        )
        with served(full) as (node, _):
            time.sleep(3)
            print(
                f"An idle node: {node.cpu_percent(interval=20):.2f}% of a core, {megabytes(node)}"
            )


def timers_at_one_instant(postgres: Any, count: int, processes: int) -> None:
    """They fell due while no node was up, and the time runs from the node's start."""
    sleeper = model(line(catch("sleep", timer(date="${due}")), user("wake")))
    with postgres.database() as url, psycopg.connect(url, autocommit=True) as observer:
        fill(url, sleeper, count, {"due": datetime.now(UTC)})
        with served(url, processes) as (_, client):
            began, answers = time.perf_counter(), []
            while observer.execute("SELECT FROM timers ORDER BY due_at LIMIT 1").fetchall():
                asked = time.perf_counter()
                client.request("GET", "/cases", dict[str, Any], params={"limit": 20})
                answers.append(time.perf_counter() - asked)
                time.sleep(0.1)
            seconds = time.perf_counter() - began
            [[woken]] = observer.execute("SELECT count(*) FROM steps WHERE element = 'wake'")
            assert woken == count
            print(
                f"{count:,} timers at one instant, {processes} nodes: {seconds:.1f} s; a list of "
                f"cases meanwhile took at most {1000 * max(answers):.0f} ms"
            )


def lateness(postgres: Any, samples: int = 300) -> None:
    """From the due time until the handler of the step behind the timer is called."""
    called: SimpleQueue[datetime] = SimpleQueue()
    with postgres.database() as url, open_engine(url) as engine:
        engine.deploy([model(line(catch("sleep", timer(date="${due}")), job("wake")))])
        late = []
        with Background(engine, {"wake": lambda job: called.put(engine.clock.now())}):
            for _ in range(samples):
                due = engine.clock.now() + timedelta(milliseconds=50)
                engine.execute(StartCase("p", variables={"due": due}))
                late.append(1000 * (called.get() - due).total_seconds())
    p99 = statistics.quantiles(late, n=100)[-1]
    print(f"A timer is late by {statistics.median(late):.1f} ms, and by {p99:.1f} ms at p99")


def main(share: float = 1) -> None:
    with temporary_postgres(fsync=True) as postgres:
        lateness(postgres)
        for processes in (1, 2):
            timers_at_one_instant(postgres, round(TIMERS * share), processes)
        beside_waiting_cases(postgres, round(WAITING * share))


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
