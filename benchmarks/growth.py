"""Whether a step stays as cheap in a large case as in a small one."""

import statistics
import time
from collections.abc import Callable
from typing import Any

from amends.client import Job
from amends.engine.commands import ClaimJobs, CompleteJob, StartCase
from amends.engine.engine import Engine
from amends.engine.transactions.cache import DEFAULT_BYTES
from benchmarks.contenders.with_amends import open_engine
from tests.support.postgres import temporary_postgres

SAMPLES = 200


def claim(engine: Engine, topic: str, limit: int = 1) -> list[Job]:
    return engine.execute(ClaimJobs([topic], "benchmark", limit))


def timed_step(engine: Engine, topic: str) -> float:
    began = time.perf_counter()
    [job] = claim(engine, topic)
    assert engine.execute(CompleteJob(job.id, {"reference": job.id}))
    return time.perf_counter() - began


def step_ratio(engine: Engine, label: str, prepare_large: Callable[[], None], **large: Any) -> None:
    """Steps of a small and a large case take turns, so that drift falls on both alike."""
    engine.execute(StartCase("rounds", variables={"topic": f"{label} large", **large}))
    prepare_large()
    seconds: dict[str, list[float]] = {"small": [], "large": []}
    for sample in range(SAMPLES):
        engine.execute(StartCase("rounds", variables={"topic": f"{label} {sample}"}))
        for _ in range(10):
            timed_step(engine, f"{label} {sample}")
        seconds["small"].append(timed_step(engine, f"{label} {sample}"))
        seconds["large"].append(timed_step(engine, f"{label} large"))
    small, big = (1000 * statistics.median(each) for each in seconds.values())
    print(f"  a step {label}: {big:.2f} ms against {small:.2f} ms, {big / small:.2f} times")


def many_instances(engine: Engine, count: int) -> float:
    began = time.perf_counter()
    items = [{"number": number} for number in range(count)]
    case_id = engine.execute(StartCase("instances", variables={"items": items})).case_id
    engine.settle()
    while jobs := claim(engine, "instance", 32):
        engine.execute_all([CompleteJob(job.id, {"result": job.variables["item"]}) for job in jobs])
    seconds = time.perf_counter() - began
    assert engine.variables(case_id)["results"] == items
    return seconds


def measure(engine: Engine) -> None:
    def run_10_000_steps() -> None:
        for _ in range(10_000):
            timed_step(engine, "after 10,000 others large")

    step_ratio(engine, "after 10,000 others", run_10_000_steps)
    step_ratio(engine, "beside 1 MB", lambda: None, untouched=[{"text": "x" * 90}] * 10_000)
    few, many = (
        statistics.median(many_instances(engine, n) for _ in range(3)) for n in (1000, 10_000)
    )
    print(f"  10,000 instances: {many:.2f} s against {few:.2f} s for 1,000, {many / few:.1f} times")


def main() -> None:
    with temporary_postgres(fsync=True) as server:
        for title, cache_bytes in (("Cached", DEFAULT_BYTES), ("Reloaded for every commit", 0)):
            print(title)
            with (
                server.database() as url,
                open_engine(url, "rounds", "instances", cache_bytes=cache_bytes) as engine,
            ):
                measure(engine)


if __name__ == "__main__":
    main()
