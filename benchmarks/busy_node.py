"""A node that runs `straight` cases as fast as it can, and on request applies retention too."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import datetime
from multiprocessing.connection import Connection

from amends.cli.support.imports import import_for_good
from amends.engine.background import Background
from amends.engine.background.cleaner import Cleaner
from amends.engine.clock import VirtualClock
from amends.engine.commands import StartCase
from amends.engine.engine import Engine
from amends.engine.settings import Settings
from amends.engine.settings.retention import Retention
from amends.engine.writing.commit import Commit
from amends.models.db.database import Database
from benchmarks.contenders.with_amends import HANDLERS

IN_FLIGHT = 128
RETAINING = Settings(retention=Retention(cases={"claim": "P30D"}))


def serve(pipe: Connection, url: str, now: datetime) -> None:
    """For each `(seconds, with_retention)` that it is sent, it answers with the cases a second."""
    import_for_good(__name__)
    clock = VirtualClock(now, running=True)
    with (
        Engine(Database(url), clock=clock) as engine,
        Engine(Database(url), clock=clock, settings=RETAINING) as retaining,
        Background(engine, HANDLERS),
    ):
        while request := pipe.recv():
            seconds, with_retention = request
            with _cleaning(retaining) if with_retention else nullcontext():
                speed = _cases_a_second(engine, seconds)
            pipe.send(speed)


@contextmanager
def _cleaning(engine: Engine) -> Iterator[None]:
    """As a node does it every five minutes, with the same pauses."""
    cleaner = Cleaner(engine)
    thread = threading.Thread(target=cleaner.clean)
    thread.start()
    yield
    has_run_out = not thread.is_alive()
    cleaner.stopped.set()
    thread.join()
    if has_run_out:
        print("  Retention ran out of old cases. Take a larger share, or fewer seconds.")


def _cases_a_second(engine: Engine, seconds: float) -> float:
    def note(commit: Commit) -> None:
        if ended := sum(case.ended_at is not None for case in commit.batch.cases.values()):
            room.release(ended)

    room, count, began = threading.Semaphore(IN_FLIGHT), 0, time.perf_counter()
    before, engine.writer.watchers = engine.writer.watchers, (*engine.writer.watchers, note)
    while time.perf_counter() - began < seconds:
        room.acquire()
        engine.submit(StartCase("straight", variables={"amount": 800}))
        count += 1
    for _ in range(IN_FLIGHT):
        assert room.acquire(timeout=60), "A case has not ended."
    engine.writer.watchers = before
    return count / (time.perf_counter() - began)
