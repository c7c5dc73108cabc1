"""Prints a line a minute, and fails unless the last third of the run is level with the first."""

import statistics
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import psutil
import psycopg

from amends.client import Client, Worker
from benchmarks.contenders import MODELS
from benchmarks.contenders.with_amends import do_step, steps_run
from benchmarks.soak import load
from tests.support.postgres import temporary_postgres
from tests.support.server import running_server

QUEUES = "steps", "candidates", "timers", "subscriptions", "messages", "follow_ups", "case_keys"
_SIZE = "SELECT sum(pg_total_relation_size(name)) FROM unnest(%s::regclass[]) AS name"
_TOLERANCE = 1.25


class Minute(NamedTuple):
    cases_a_second: float
    node_megabytes: float
    queue_megabytes: float
    """With indexes and dead rows."""
    queue_rows: int


def watch(
    url: str, node: psutil.Process, started: Counter[str], minutes: int, check: Callable[[], None]
) -> list[Minute]:
    measured = []
    rows = "SELECT " + " + ".join(f"(SELECT count(*) FROM {table})" for table in QUEUES)
    print("Minute  Cases/s  Node MB  Queues MB  Queue rows")
    with psycopg.connect(url, autocommit=True) as observer:
        for number in range(1, minutes + 1):
            began, before = time.monotonic(), started.total()
            time.sleep(60)
            check()
            minute = Minute(
                (started.total() - before) / (time.monotonic() - began),
                node.memory_info().rss / 2**20,
                int(observer.execute(_SIZE, [list(QUEUES)]).fetchall()[0][0]) / 2**20,
                observer.execute(rows).fetchall()[0][0],
            )
            print("{:6} {:8.0f} {:8.0f} {:10.1f} {:11}".format(number, *minute), flush=True)
            measured.append(minute)
    return measured


def soak(server: Any, client: Client, minutes: int) -> tuple[list[Minute], Counter[str]]:
    started, is_over = Counter({"straight": 0, "order": 0}), threading.Event()
    worker = Worker(server.url, {"d": do_step}, server.token)

    def call(process: str, run: Callable[[Client], int]) -> None:
        while not is_over.is_set():
            started[process] += run(client)
        load.wait_for_all(client, process)

    with ThreadPoolExecutor(3) as pool:
        working = pool.submit(worker.run)
        callers = [
            pool.submit(call, "straight", load.run_straight_cases),
            pool.submit(call, "order", load.run_orders),
        ]

        def check() -> None:
            for each in (working, *callers):
                if each.done():
                    each.result()

        try:
            node = psutil.Process(server.process.pid)
            return watch(server.database_url, node, started, minutes, check), started
        finally:
            is_over.set()
            try:
                for caller in callers:
                    caller.result()
            finally:
                worker.stop()


def drifts(measured: list[Minute]) -> list[str]:
    third, found = max(len(measured) // 3, 1), []
    first, last = (
        Minute(*map(statistics.median, zip(*part, strict=True)))
        for part in (measured[:third], measured[-third:])
    )
    for name, ratio in (
        ("Time for a case", first.cases_a_second / last.cases_a_second),
        ("Memory", last.node_megabytes / first.node_megabytes),
        ("Size of the queue tables", last.queue_megabytes / first.queue_megabytes),
    ):
        print(f"{name}: {ratio:.2f} times that of the first third")
        if ratio > _TOLERANCE:
            found.append(name)
    return found


def main(minutes: int = 30) -> None:
    with ExitStack() as stack:
        url = stack.enter_context(stack.enter_context(temporary_postgres(fsync=True)).database())
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(
            running_server(url, folder, "--handlers", "benchmarks.soak.handlers")
        )
        client = stack.enter_context(Client(server.url, server.token))
        client.deploy(MODELS / "straight.bpmn")
        server.engine.deploy([load.ORDER])
        measured, started = soak(server, client, minutes)
        runs = steps_run(server.engine)
    print(f"{started.total():,} cases: {dict(started)}")
    if any(runs[step] != started[process] for step, process in load.STEPS.items()):
        sys.exit(f"Not every step has run once in each case: {dict(runs)}")
    if found := drifts(measured):
        sys.exit(f"Not level: {', '.join(found)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
