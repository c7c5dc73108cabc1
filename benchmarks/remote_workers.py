"""Durable cases a second when the cases are started, and their jobs done, over HTTP."""

import argparse
import multiprocessing
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from amends.client import Client, Worker
from amends.client.shapes import NewCase
from amends.engine.runtime.effects import Happened
from amends.models import census
from benchmarks.contenders import MODELS, STEPS
from benchmarks.contenders.with_amends import HANDLERS
from tests.support.postgres import temporary_postgres
from tests.support.server import running_server


def work(url: str, token: str, workload: str, threads: int) -> None:
    handlers = {topic: HANDLERS[topic] for topic in STEPS[workload]}
    Worker(url, handlers, token, threads=threads).run()


def cases_a_second(client: Client, workload: str, count: int) -> float:
    began = time.perf_counter()
    client.start_cases([NewCase(workload, variables={"amount": 800})] * count)
    open_cases = {"process": workload, "state": "active", "limit": 1}
    while client.request("GET", "/cases", dict[str, Any], params=open_cases)["items"]:
        time.sleep(0.05)
    return count / (time.perf_counter() - began)


def check_every_step_ran_once(server: Any, workload: str, count: int) -> None:
    with server.engine.database.read() as connection:
        runs = {
            row.element: row.times
            for kind in (Happened.STEP_COMPLETED, Happened.STEP_FAILED)
            for row in census.entry_counts(connection, kind)
        }
    if any(runs.get(step) != count for step in STEPS[workload]):
        raise RuntimeError(f"Each step should have run {count} times: {runs}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", nargs="?", default="straight", choices=["straight", "saga"])
    parser.add_argument("--cases", type=int, default=3000, help="in each run")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--workers", type=int, default=2, help="processes")
    parser.add_argument("--threads", type=int, default=128, help="in each worker")
    options = parser.parse_args()
    workload, warm_up = options.workload, 200
    with ExitStack() as stack:
        url = stack.enter_context(stack.enter_context(temporary_postgres(fsync=True)).database())
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(running_server(url, folder))
        client = stack.enter_context(Client(server.url, server.token))
        client.deploy(MODELS / f"{workload}.bpmn")
        for _ in range(options.workers):
            worker = multiprocessing.get_context("spawn").Process(
                target=work, args=(server.url, server.token, workload, options.threads)
            )
            worker.start()
            stack.callback(worker.join)
            stack.callback(worker.kill)
        cases_a_second(client, workload, warm_up)
        speeds = [cases_a_second(client, workload, options.cases) for _ in range(options.runs)]
        check_every_step_ran_once(server, workload, warm_up + options.runs * options.cases)
    print(
        f"{workload} over HTTP: {statistics.median(speeds):.0f} cases/s "
        f"({min(speeds):.0f} to {max(speeds):.0f}); "
        f"{options.workers} workers with {options.threads} threads each"
    )


if __name__ == "__main__":
    main()
