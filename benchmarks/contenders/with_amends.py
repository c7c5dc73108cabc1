"""Amends with its default settings: full history, and handlers inside the node."""

import threading
import time
from collections import Counter

import sqlalchemy as sa

from amends import migrations
from amends.client import BusinessError, Handler, Job
from amends.engine.background import Background
from amends.engine.commands import CompleteTask, StartCase
from amends.engine.deployment.files import File
from amends.engine.engine import Engine
from amends.engine.runtime.effects import Happened
from amends.engine.transactions.cache import DEFAULT_BYTES
from amends.engine.writing.commit import Commit
from amends.models.cases import whole_database
from amends.models.cases.cases import cases
from amends.models.db.database import Database
from benchmarks.contenders import MODELS, STEPS


def do_step(job: Job) -> dict[str, str]:
    if job.topic == "d":
        raise BusinessError("REFUSED")
    return {job.topic: "done"}


HANDLERS: dict[str, Handler] = dict.fromkeys(STEPS["straight"] + STEPS["saga"], do_step)
_REST_SECONDS = 0.02
_UNFINISHED = (
    sa.select(cases.c.id)
    .where(cases.c.process_key == sa.bindparam("workload"), cases.c.state == "active")
    .order_by(cases.c.id.desc())
    .limit(1)
)


def open_engine(url: str, *models: str, cache_bytes: int = DEFAULT_BYTES) -> Engine:
    database = Database(url)
    migrations.prepare(database)
    engine = Engine(database, cache_bytes=cache_bytes)
    for name in models:
        engine.deploy([File(f"{name}.bpmn", (MODELS / f"{name}.bpmn").read_bytes())])
    return engine


def steps_run(engine: Engine) -> Counter[str]:
    counts: Counter[str] = Counter()
    with engine.database.read() as connection:
        for kind in (Happened.STEP_COMPLETED, Happened.STEP_FAILED):
            counts.update(
                {row.element: row.times for row in whole_database.entry_counts(connection, kind)}
            )
    return counts


class Contender:
    def __init__(self, url: str, workload: str) -> None:
        self.watch(open_engine(url, workload), workload)
        self.background = Background(self.engine, HANDLERS).start()

    def watch(self, engine: Engine, workload: str) -> None:
        self.engine, self.workload = engine, workload
        self.has_committed, self.has_ended_a_case = False, threading.Event()
        self.engine.writer.watchers += (self.note_commit,)

    def note_commit(self, commit: Commit) -> None:
        self.has_committed = True
        if any(case.ended_at for case in commit.batch.cases.values()):
            self.has_ended_a_case.set()

    def run_case_alone(self) -> None:
        self.has_ended_a_case.clear()
        self.run_case()
        self.has_ended_a_case.wait()

    def run_case(self) -> None:
        started = self.engine.execute(StartCase(self.workload, variables={"amount": 800}))
        if self.workload == "human":
            [task] = started.waits_at
            self.engine.execute(CompleteTask(started.case_id, task.step, {"approve": "done"}))

    def wait_for_all(self) -> None:
        """Another node may end this one's cases, so the database is asked, once this one rests."""
        while True:
            self.has_committed = False
            time.sleep(_REST_SECONDS)
            if not self.has_committed:
                with self.engine.database.read() as connection:
                    if not connection.scalar(_UNFINISHED, {"workload": self.workload}):
                        return

    def steps_run(self) -> dict[str, int]:
        return steps_run(self.engine)

    def close(self) -> None:
        self.background.stop()
        self.engine.close()
