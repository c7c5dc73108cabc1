"""Runs one contender in several processes, and measures them together with the database."""

import multiprocessing
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

import psutil
import psycopg

from amends.cli.support.imports import import_for_good
from benchmarks.contenders import STEPS, Contender


@dataclass(frozen=True)
class Run:
    per_second: float
    cpu_ms_per_case: float
    writes_per_case: float


class _Member:
    """One process of a team."""

    def __init__(self, name: str, url: str, workload: str) -> None:
        # As the `amends` command sets up its process. The peers get the same.
        module = import_for_good(f"benchmarks.contenders.with_{name}")
        self.contender: Contender = module.Contender(url, workload)

    def run(self, callers: int, seconds: float) -> tuple[int, float]:
        cpu, stop_at = time.process_time(), time.monotonic() + seconds

        def call_until_the_end(_caller: int) -> int:
            cases = 0
            while time.monotonic() < stop_at:
                self.contender.run_case()
                cases += 1
            return cases

        with ThreadPoolExecutor(callers) as pool:
            cases = sum(pool.map(call_until_the_end, range(callers)))
        self.contender.wait_for_all()
        return cases, time.process_time() - cpu

    def time_alone(self, cases: int) -> float:
        seconds = []
        for _ in range(cases):
            began = time.perf_counter()
            self.contender.run_case_alone()
            seconds.append(time.perf_counter() - began)
        return statistics.median(seconds)

    def steps_run(self) -> dict[str, int]:
        return self.contender.steps_run()


def _serve(pipe: Connection, *arguments: str) -> None:
    member = _Member(*arguments)
    pipe.send("ready")
    while request := pipe.recv():
        pipe.send(getattr(member, request[0])(*request[1:]))
    member.contender.close()


class Team:
    def __init__(self, pipes: list[Any], observer: psycopg.Connection[Any], workload: str) -> None:
        self._pipes, self._observer, self._workload = pipes, observer, workload
        self._server = psutil.Process(observer.info.backend_pid).parent()
        self._cases = 0

    def run(self, callers: int, seconds: float) -> Run:
        """Callers start cases for `seconds`. The time runs until the last has durably ended."""
        writes, database_cpu, began = self._writes(), self._database_cpu(), time.perf_counter()
        for pipe in self._pipes:
            pipe.send(("run", callers, seconds))
        counts, cpu = zip(*(pipe.recv() for pipe in self._pipes), strict=True)
        elapsed, cases = time.perf_counter() - began, sum(counts)
        self._cases += cases
        total_cpu = sum(cpu) + self._database_cpu() - database_cpu
        return Run(cases / elapsed, 1000 * total_cpu / cases, (self._writes() - writes) / cases)

    def time_alone(self, cases: int) -> float:
        """The median seconds of one case on an idle system."""
        self._pipes[0].send(("time_alone", cases))
        self._cases += cases
        return float(self._pipes[0].recv())

    def check_every_step_ran(self) -> None:
        self._pipes[0].send(("steps_run",))
        counts = self._pipes[0].recv()
        for step in STEPS[self._workload]:
            if counts.get(step) != self._cases:
                raise RuntimeError(f"{step} ran {counts.get(step)} times in {self._cases} cases.")

    def _writes(self) -> int:
        query = "SELECT pg_snapshot_xmax(pg_current_snapshot())::text"
        return int(self._observer.execute(query).fetchall()[0][0])

    def _database_cpu(self) -> float:
        assert self._server is not None
        seconds = 0.0
        for process in [*self._server.children(), self._server]:
            try:
                seconds += sum(process.cpu_times()[:4])
            except psutil.NoSuchProcess:
                continue  # Its time has passed to its parent.
        return seconds


@contextmanager
def team(name: str, url: str, workload: str, size: int) -> Iterator[Team]:
    context, pipes, processes = multiprocessing.get_context("spawn"), [], []
    try:
        for _ in range(size):
            ours, theirs = context.Pipe()
            processes.append(context.Process(target=_serve, args=(theirs, name, url, workload)))
            processes[-1].start()
            theirs.close()
            ours.recv()  # One at a time: each may create the schema.
            pipes.append(ours)
        with psycopg.connect(url, autocommit=True) as observer:
            members = Team(pipes, observer, workload)
            members.run(callers=2, seconds=0.5)
            yield members
            members.check_every_step_ran()
        for pipe in pipes:
            pipe.send(None)
        for process in processes:
            process.join(10)
    finally:
        for process in processes:
            process.kill()
