"""Two workloads that nothing was tuned for: the claim, and a Camunda 8 model with FEEL mappings.

Run as `python -m benchmarks.untuned [CASES]`. `straight` goes the same way, as the yardstick: one
node, whose callers come in by the front door with one call for each case.
"""

import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta
from decimal import Decimal
from importlib.resources import files
from typing import Any

import sqlalchemy as sa

from amends.cli.support.imports import import_for_good
from amends.client import Job, handlers_in
from amends.engine.background import Background
from amends.engine.clock import VirtualClock
from amends.engine.deployment.files import File
from amends.engine.engine import Engine
from amends.engine.operations import cases, messages, tasks
from amends.models.db.database import Database
from amends.models.work.steps import steps
from amends.samples.claim import services
from benchmarks.contenders import with_amends
from tests.support.admin import create_user, door, door_of
from tests.support.postgres import temporary_postgres

CALLERS, TURNS = 64, 3
ORDER = {
    "placed": "2030-01-30",
    "customer": {"id": "C-1", "name": "Ada Example", "country": "DE"},
    "items": [{"sku": f"S-{n}", "price": Decimal("9.90"), "quantity": n} for n in range(1, 6)],
}
TOLD = "We have charged 176.72. Expect it on 2030-02-02"


def respond(job: Job) -> dict[str, Any]:
    return {"response": {"id": job.idempotency_key, "rating": "A"}}


HANDLERS = with_amends.HANDLERS | handlers_in(services)
HANDLERS |= dict.fromkeys(("check", "reserve", "charge", "ship", "notify"), respond)


class Run:
    """Takes a number of cases through a workload, on a database of its own."""

    def __init__(self, url: str, count: int) -> None:
        self.url, self.keys = url, [f"K{n}" for n in range(count)]
        self.clock = VirtualClock(running=True)
        self.seconds: dict[str, float] = {}
        self.cpu_seconds = 0.0
        with with_amends.open_engine(url, "straight", "invoice") as engine:
            claim = files("amends.samples") / "claim" / "claim.bpmn"
            engine.deploy([File(claim.name, claim.read_bytes())])
            create_user(engine, "clerk", roles=["staff"], groups=["clerks"])
            create_user(engine, "lead", roles=["lead"])

    @contextmanager
    def stage(self, name: str, until: str | None) -> Iterator[Engine]:
        """On a new node, which has no case in its cache. It ends once all wait there, or end."""
        with Engine(Database(self.url), clock=self.clock) as engine, Background(engine, HANDLERS):
            began, cpu = time.perf_counter(), time.process_time()
            yield engine
            while not self._all_are_at(engine, until):
                time.sleep(0.02)
            self.seconds[name] = time.perf_counter() - began
            self.cpu_seconds += time.process_time() - cpu

    def _all_are_at(self, engine: Engine, element: str | None) -> bool:
        there = sa.select(steps.c.step).limit(1)
        if element is not None:
            there = there.where(steps.c.process_key == "claim", steps.c.element == element)
            there = there.offset(len(self.keys) - 1)
        with engine.database.read() as connection:
            return (connection.scalar(there) is None) == (element is None)

    def must_have_run(self, *elements: str) -> None:
        with Engine(Database(self.url)) as engine:
            runs = with_amends.steps_run(engine)
        assert {runs[each] for each in elements} == {len(self.keys)}, runs


def for_each(items: Iterable[Any], call: Callable[[Any], Any]) -> list[Any]:
    with ThreadPoolExecutor(CALLERS) as pool:
        return list(pool.map(call, items))


def straight(run: Run) -> None:
    with run.stage("all", None) as engine:
        new, by = cases.NewCase("straight", None, {"amount": 800}), door(engine)
        for_each(run.keys, lambda _key: cases.start(by, new))
    run.must_have_run("step1", "step5")


def camunda_8(run: Run) -> None:
    with run.stage("all", None) as engine:
        new, by = cases.NewCase("invoice", None, {"order": ORDER}), door(engine)
        started = for_each(run.keys, lambda _key: cases.start(by, new))
    run.must_have_run("check", "notify")
    with Engine(Database(run.url)) as engine:
        assert engine.variables(started[-1].case_id)["told"] == TOLD


def claim(run: Run) -> None:
    """People send each form. Every report is late, so its timer fires and opens a task."""
    form = {"policyNumber": "P-1", "payee": "Ada Example", "estimate": Decimal(900)}
    with run.stage("start form and three jobs", "wait_for_report") as engine:
        clerk = door_of(engine, "clerk")
        new = (cases.NewCase("claim", key, form | {"claimNumber": key}) for key in run.keys)
        for_each(new, lambda each: cases.start(clerk, each))
    with run.stage("timer", "chase_assessor") as engine:
        run.clock.advance(timedelta(days=11))
        engine.wake()
    with run.stage("message and a job", "approve_claim") as engine:
        lead, report = door_of(engine, "lead"), {"assessedDamage": Decimal(1000)}
        for_each(run.keys, lambda key: messages.send(lead, "report", key, report))
    with run.stage("decision and payment", None) as engine:
        with engine.database.read() as connection:
            waiting = connection.execute(sa.select(steps.c.case_id, steps.c.step)).all()
        clerk = door_of(engine, "clerk")
        for_each(waiting, lambda task: tasks.complete(clerk, *task, {"decision": "approve"}))
    run.must_have_run("set_reserve", "approve_claim", "pay_claim")
    assert len(services.ledger.payments) == len(run.keys)
    services.ledger.clear()


def main(count: int = 5000) -> None:
    import_for_good(__name__)  # Garbage is collected as the `amends` command does it.
    runs = defaultdict(list)
    with temporary_postgres(fsync=True) as postgres:
        for workload in (straight, camunda_8, claim) * TURNS:
            with postgres.database() as url:
                workload(run := Run(url, count))
            runs[workload.__name__].append(run)
    for name, turns in runs.items():
        speeds = [count / sum(run.seconds.values()) for run in turns]
        cpu = 1000 * statistics.median(run.cpu_seconds for run in turns) / count
        print(
            f"{name}: {statistics.median(speeds):.0f} cases/s ({min(speeds):.0f} to "
            f"{max(speeds):.0f}), {cpu:.2f} ms of the node's CPU a case"
        )
    for stage in runs["claim"][0].seconds:
        seconds = statistics.median(run.seconds[stage] for run in runs["claim"])
        print(f"  {stage}: {1000 * seconds / count:.2f} ms a claim")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
