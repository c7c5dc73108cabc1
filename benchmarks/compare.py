"""Durable cases a second of Amends and its peers, in interleaved runs on one PostgreSQL."""

import argparse
import json
import statistics
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks.contenders import STEPS
from benchmarks.teams import Run, Team, team
from tests.support.postgres import temporary_postgres

CALLERS = {"amends": (16, 64), "library": (16, 64), "dbos": (1, 4, 16), "spiff": (1, 4, 16)}
"""Threads in each process. The peers' callers run their cases; Amends' only start them."""
OURS = ("amends", "library")
"""The engine by itself, and behind `from amends import Amends`."""


class Shape(NamedTuple):
    name: str
    processes: int
    callers: int


def report(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def best_shapes(server: Any, name: str, workload: str, quick: bool) -> list[Shape]:
    """Its two best numbers of processes. Both are timed in full, as one short run can mislead."""
    speeds = {}
    for size in (1, 2) if quick else (1, 2, 4):
        with server.database() as url, team(name, url, workload, size) as members:
            for callers in CALLERS[name]:
                run = members.run(callers, 1 if quick else 2)
                speeds[Shape(name, size, callers)] = run.per_second
    by_size: dict[int, Shape] = {}
    for shape in sorted(speeds, key=speeds.__getitem__, reverse=True):
        by_size.setdefault(shape.processes, shape)
    return list(by_size.values())[:2]


@contextmanager
def teams_of(server: Any, workload: str, shapes: list[Shape]) -> Iterator[dict[Shape, Team]]:
    with ExitStack() as stack:
        yield {
            shape: stack.enter_context(
                team(shape.name, stack.enter_context(server.database()), workload, shape.processes)
            )
            for shape in shapes
        }


def compare(server: Any, workload: str, names: list[str], quick: bool) -> dict[str, float]:
    alone: dict[str, list[float]] = {name: [] for name in names}
    # First, and in short turns: after a run at full load the disk is still busy.
    with teams_of(server, workload, [Shape(name, 1, 1) for name in names]) as teams:
        for _ in range(10 if quick else 50):
            for shape, members in teams.items():
                alone[shape.name].append(members.time_alone(10))
    finalists = [shape for name in names for shape in best_shapes(server, name, workload, quick)]
    timed: dict[Shape, list[Run]] = {shape: [] for shape in finalists}
    with teams_of(server, workload, finalists) as teams:
        for _ in range(3 if quick else 5):
            for shape, members in teams.items():
                timed[shape].append(members.run(shape.callers, 2 if quick else 4))
    finalists.sort(key=lambda shape: statistics.median(run.per_second for run in timed[shape]))
    shapes = {shape.name: shape for shape in finalists}  # The last of each is its fastest.
    runs = {name: timed[shapes[name]] for name in names}
    speeds = {name: [run.per_second for run in runs[name]] for name in names}
    medians = {name: statistics.median(speeds[name]) for name in names}
    for name in names:
        report(
            f"{workload:9}{name:8}{medians[name]:6.0f} cases/s "
            f"({min(speeds[name]):.0f} to {max(speeds[name]):.0f}), "
            f"{statistics.median(run.cpu_ms_per_case for run in runs[name]):5.2f} ms CPU and "
            f"{statistics.median(run.writes_per_case for run in runs[name]):4.2f} writes a case, "
            f"{1000 * statistics.median(alone[name]):5.2f} ms alone; "
            f"{shapes[name].processes} processes with {shapes[name].callers} callers each"
        )
    if peers := [medians[name] for name in names if name not in OURS]:
        for name in (name for name in names if name in OURS):
            report(f"{workload:9}{name} is {medians[name] / max(peers):.1f} times the faster peer")
    return {name: round(speed, 1) for name, speed in medians.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=", ".join(STEPS))
    parser.add_argument("--quick", action="store_true", help="fewer and shorter runs")
    parser.add_argument("--json", action="store_true", help="also print the medians as JSON")
    parser.add_argument("--no-peers", action="store_true", help="time Amends alone")
    parser.add_argument("--only", nargs="+", choices=CALLERS, help="time these alone")
    options = parser.parse_args()
    names = options.only or (["amends"] if options.no_peers else ["amends", "dbos", "spiff"])
    with temporary_postgres(fsync=True) as server:
        results = {
            workload: compare(server, workload, names, options.quick)
            for workload in options.workloads or STEPS
        }
    if options.json:
        print(json.dumps(results))


if __name__ == "__main__":
    main()
