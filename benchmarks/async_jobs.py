"""A thousand async jobs that each wait one second, in a node and in a remote worker.

The time runs from before the first case is started until the last has durably ended.
"""

import argparse
import asyncio
import multiprocessing
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from amends.client import Client, Job, Worker
from amends.client.shapes import NewCase
from amends.engine.background import Background
from amends.engine.commands import StartCase
from amends.engine.engine import Engine
from benchmarks.contenders.with_amends import open_engine, steps_run
from tests.support.diagrams import job, line, model
from tests.support.postgres import temporary_postgres
from tests.support.server import running_server

MODEL = model(line(job("wait", "never")))


async def wait(_job: Job) -> None:
    await asyncio.sleep(1)


def work(url: str, token: str) -> None:
    Worker(url, {"wait": wait}, token).run()


def timed(engine: Engine, start, count: int) -> float:
    goal, began = steps_run(engine)["wait"] + count, time.perf_counter()
    start(count)
    while steps_run(engine)["wait"] < goal:
        time.sleep(0.05)
    return time.perf_counter() - began


def report(where: str, engine: Engine, start, options: argparse.Namespace) -> None:
    engine.deploy([MODEL])
    timed(engine, start, 10)
    times = [timed(engine, start, options.jobs) for _ in range(options.runs)]
    spread = f"{min(times):.2f} to {max(times):.2f}"
    print(f"{options.jobs:,} jobs {where}: {statistics.median(times):.2f} s ({spread})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1000)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    with temporary_postgres(fsync=True) as postgres, ExitStack() as stack:
        with (
            postgres.database() as url,
            open_engine(url) as engine,
            Background(engine, {"wait": wait}),
        ):
            report("in a node", engine, lambda n: engine.execute_all([StartCase("p")] * n), options)
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url = stack.enter_context(postgres.database())
        server = stack.enter_context(running_server(url, folder))
        client = stack.enter_context(Client(server.url, server.token))
        worker = multiprocessing.get_context("spawn").Process(
            target=work, args=(server.url, server.token)
        )
        worker.start()
        stack.callback(worker.join)
        stack.callback(worker.kill)
        report(
            "over HTTP", server.engine, lambda n: client.start_cases([NewCase("p")] * n), options
        )


if __name__ == "__main__":
    main()
