"""Run as `python -m benchmarks.processes [SHARE]`, where a share of 0.1 is a tenth of the cases.

The two servers take turns. Cases of five jobs are started over HTTP, and the time runs until the
last has durably ended.
"""

import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import psutil

from amends.client import Client
from amends.client.shapes import NewCase
from benchmarks.contenders import MODELS, STEPS
from benchmarks.contenders.with_amends import steps_run
from benchmarks.soak.load import wait_for_all
from tests.support.postgres import Postgres, temporary_postgres
from tests.support.server import Server, running_server

CASES = {"light": 10_000, "heavy": 1000}
"""In each turn."""
TURNS, CALLERS = 3, 10


@contextmanager
def served(postgres: Postgres, handlers: str, processes: int) -> Iterator[Server]:
    options = "--handlers", f"benchmarks.processes.{handlers}", "--processes", str(processes)
    with (
        postgres.database() as url,
        tempfile.TemporaryDirectory() as folder,
        running_server(url, Path(folder), *options) as server,
    ):
        with Client(server.url, server.token) as client:
            client.deploy(MODELS / "straight.bpmn")
        yield server
        server.process.terminate()
        server.process.wait()


def turn(server: Server, each: int) -> tuple[float, float]:
    """Gives the cases a second, and how many cores the server's processes kept busy."""

    def start(_caller: int) -> None:
        with Client(server.url, server.token, timeout=600) as client:
            client.start_cases([NewCase("straight", variables={"amount": 800})] * each)

    used, began = cpu_seconds(server), time.perf_counter()
    with ThreadPoolExecutor(CALLERS) as pool:
        list(pool.map(start, range(CALLERS)))
    with Client(server.url, server.token, timeout=600) as client:
        wait_for_all(client, "straight")
    seconds = time.perf_counter() - began
    return each * CALLERS / seconds, (cpu_seconds(server) - used) / seconds


def cpu_seconds(server: Server) -> float:
    command = psutil.Process(server.process.pid)
    return sum(sum(each.cpu_times()[:2]) for each in (command, *command.children()))


def compare(postgres: Postgres, handlers: str, each: int) -> None:
    with served(postgres, handlers, 1) as one, served(postgres, handlers, 2) as two:
        for server in (one, two):
            turn(server, 2)
        turns = [[turn(server, each) for server in (one, two)] for _ in range(TURNS)]
        for server in (one, two):
            runs = steps_run(server.engine)
            assert {runs[step] for step in STEPS["straight"]} == {(2 + TURNS * each) * CALLERS}
    medians = []
    for name, figures in zip(("1 process", "2 processes"), zip(*turns, strict=True), strict=True):
        speeds, cores = zip(*figures, strict=True)
        medians.append(statistics.median(speeds))
        print(
            f"{handlers}, {name}: {medians[-1]:.1f} cases/s ({min(speeds):.1f} to "
            f"{max(speeds):.1f}), on {statistics.median(cores):.2f} cores"
        )
    print(f"{handlers}: two are {medians[1] / medians[0]:.2f} times one", flush=True)


def main(share: float = 1) -> None:
    with temporary_postgres(fsync=True) as postgres:
        for handlers, count in CASES.items():
            compare(postgres, handlers, max(round(count * share / CALLERS), 1))


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
