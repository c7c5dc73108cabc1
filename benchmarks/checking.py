"""How long a large model takes to check, and how that grows with its size."""

import gc
import statistics
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from amends.engine.deployment.checking import check
from amends.engine.deployment.files import File
from amends.engine.settings import Settings
from tests.support import diagrams as d

RUNS = 5


def saga(size: int) -> File:
    """Blocks of ten: steps with handlers, a fork, a deadline and a way out to one shared undo."""
    path: list[Any] = [d.start()]
    beside: list[Any] = [[d.throw("undo", d.compensation()), d.end()]]
    for n in range(size // 10):
        path += [d.job(f"book{n}", undo=f"cancel{n}"), d.parallel(f"fork{n}"), d.user(f"ask{n}")]
        path += [d.parallel(f"join{n}"), d.receive(f"wait{n}", f"m{n}"), d.xor(f"ok{n}")]
        path.append(d.otherwise)
        beside.append([f"fork{n}", d.job(f"read{n}"), f"join{n}"])
        beside.append([d.boundary(f"late{n}", f"wait{n}", d.timer("P1D")), "undo"])
        beside.append([f"ok{n}", d.when(f"${{amount > {n}}}"), "undo"])
    return d.model([*path, d.end()], *beside)


def wide(size: int) -> File:
    """One choice with a way for each step, into a join that can never fire."""
    ways = [["choice", d.when(f"${{way == {n}}}"), d.user(f"t{n}"), "join"] for n in range(size)]
    return d.model([d.start(), d.xor("choice")], *ways, [d.parallel("join"), d.end()])


def faulty(size: int) -> File:
    """Every step has a finding."""
    steps = (d.job(f"j{n}", repeat=None) for n in range(size))
    return d.model(d.line(d.job("first", undo="back"), *steps))


def seconds(model: File) -> float:
    gc.collect()  # What the run before has left behind.
    began = time.perf_counter()
    assert check([model], Settings(), datetime.now(UTC)).sources
    return time.perf_counter() - began


def measure(build: Callable[[int], File]) -> None:
    models = build(1000), build(10_000)
    runs = [[seconds(model) for model in models] for _ in range(RUNS)]
    small, large = (statistics.median(each) for each in zip(*runs, strict=True))
    print(
        f"{build.__name__}: 1,000 elements in {small:.2f} s, "
        f"10,000 in {large:.2f} s, {large / small:.1f} times"
    )


if __name__ == "__main__":
    for shape in (saga, wide, faulty):
        measure(shape)
