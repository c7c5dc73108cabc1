"""Durable cases a second when the cases are started, and their jobs done, over HTTP.

DBOS takes turns with it, in process as ever.
"""

import argparse
import multiprocessing
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from amends.client import Client, Worker
from amends.client.shapes import NewCase
from benchmarks.compare import best_shape
from benchmarks.contenders import MODELS, STEPS
from benchmarks.contenders.with_amends import HANDLERS, steps_run
from benchmarks.soak.load import wait_for_all
from benchmarks.teams import team
from tests.support.postgres import temporary_postgres
from tests.support.server import running_server


def work(url: str, token: str, workload: str, threads: int) -> None:
    handlers = {topic: HANDLERS[topic] for topic in STEPS[workload]}
    Worker(url, handlers, token, threads=threads).run()


def cases_a_second(client: Client, workload: str, count: int) -> float:
    began = time.perf_counter()
    client.start_cases([NewCase(workload, variables={"amount": 800})] * count)
    wait_for_all(client, workload)
    return count / (time.perf_counter() - began)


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
        postgres = stack.enter_context(temporary_postgres(fsync=True))
        size, callers = best_shape(postgres, "dbos", workload, quick=True)
        url = stack.enter_context(postgres.database())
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
        peer = stack.enter_context(
            team("dbos", stack.enter_context(postgres.database()), workload, size)
        )
        cases_a_second(client, workload, warm_up)
        turns = [
            (cases_a_second(client, workload, options.cases), peer.run(callers, 3).per_second)
            for _ in range(options.runs)
        ]
        runs, count = steps_run(server.engine), warm_up + options.runs * options.cases
    if any(runs[step] != count for step in STEPS[workload]):
        raise RuntimeError(f"Each step should have run {count} times: {runs}")
    ours, theirs = zip(*turns, strict=True)
    for name, speeds in (("Amends over HTTP", ours), ("DBOS in process", theirs)):
        print(
            f"{workload}, {name}: {statistics.median(speeds):.0f} cases/s "
            f"({min(speeds):.0f} to {max(speeds):.0f})"
        )
    print(
        f"{statistics.median(ours) / statistics.median(theirs):.1f} times, "
        f"with {options.workers} workers of {options.threads} threads each"
    )


if __name__ == "__main__":
    main()
