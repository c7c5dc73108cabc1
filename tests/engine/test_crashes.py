"""Kills a node at every point around every claim, call and commit of a saga, forward and back.

The services write down each call in a file, and what they did is read from there alone.
"""

import multiprocessing
import os
import signal
from collections import Counter
from datetime import timedelta
from functools import partial
from itertools import count
from threading import Event

import pytest
import sqlalchemy as sa

from amends.client import BusinessError
from amends.engine.background import Background
from amends.engine.clock import VirtualClock
from amends.engine.commands import ResolveIncident, StartCase, UndoCase
from amends.engine.engine import Engine
from amends.engine.feed import read_events
from amends.engine.feed.events import event_id
from amends.engine.writing.handover import Handover
from amends.models.cases import cases, history
from amends.models.db.database import Database
from tests.engine.rows import open_incidents
from tests.support.diagrams import boundary, compensation, error, job, line, model, throw, user
from tests.support.waiting import wait_until

FORWARD = ["hold", "charge", "book"]
UNDO = ["unbook", "refund", "release"]
NEVER = {"charge", "book", "refund"}
POINTS = [
    "before the save",
    "after the save",
    "after the commit",
    "before the call",
    "after the call",
]
"""One commit holds the answer of a job and the claim of the next."""


def step(name, undo=None):
    return job(name, "never" if name in NEVER else "safe", undo=undo and step(undo))


def saga(last):
    refused = [boundary("refused", last.id, error()), throw("undo_all", compensation())]
    return model(line(*map(step, FORWARD, reversed(UNDO)), last), refused)


def services(calls, reached=lambda point: None):
    def serve(job):
        reached("before the call")
        with calls.open("a") as file:
            file.write(f"{job.case_id} {job.topic} {job.idempotency_key}\n")
        reached("after the call")
        if job.topic == "confirm":
            raise BusinessError("REFUSED")

    return dict.fromkeys([*FORWARD, "confirm", *UNDO], serve)


def called(calls, case_id):
    lines = map(str.split, calls.read_text().splitlines())
    return [(topic, key) for case, topic, key in lines if case == case_id]


def watch_commits(database, reached):
    """A save outside a transaction commits by itself."""

    def at(point):
        return lambda _connection, _cursor, statement, *_: (
            "INSERT INTO cases" in statement and reached(point)
        )

    sa.event.listen(database.pool, "before_cursor_execute", at("before the save"))
    sa.event.listen(database.pool, "after_cursor_execute", at("after the save"))
    deliver = Handover.deliver
    Handover.deliver = lambda handover: (reached("after the commit"), deliver(handover))


def live_until_killed(url, now, calls, case_id, point, occurrence):
    """Exits normally if the case ends before the point has come round that often."""
    passed = count(1)

    def reached(name):
        if name == point and next(passed) == occurrence:
            os.kill(os.getpid(), signal.SIGKILL)
            Event().wait()

    database = Database(url)
    watch_commits(database, reached)
    engine = Engine(database, clock=VirtualClock(now))
    with engine, Background(engine, services(calls, reached), threads=1):
        wait_until(partial(has_ended, engine, case_id, calls))


def has_ended(engine, case_id, calls):
    """Plays a lead, who cancels a case that waits for a review, and looks into incidents."""
    for incident in open_incidents(engine, case_id):
        assert (incident.kind, incident.element in NEVER) == ("outcome_unknown", True)
        happened = incident.element in dict(called(calls, case_id))
        action = "done" if happened else "retry"
        engine.execute(
            ResolveIncident(
                case_id, incident.step, incident.number, action, "Checked.", confirmed=True
            )
        )
    with engine.database.read() as connection:
        case = cases.find(connection, case_id)
        kinds = {entry.kind for entry in history.of_case(connection, case_id)}
    if case.state == "active" and "task_opened" in kinds:
        engine.execute(UndoCase(case_id))
    return case.ended_at is not None


def recover(engine, clock, calls, case_id):
    clock.advance(timedelta(minutes=1))
    engine.settle()  # The dead node's lease runs out.
    clock.advance(timedelta(minutes=1))
    with Background(engine, services(calls), threads=1):
        wait_until(partial(has_ended, engine, case_id, calls))


@pytest.mark.parametrize("point", POINTS)
@pytest.mark.parametrize(
    ("last", "expected"),
    [
        (partial(step, "confirm"), [*FORWARD, "confirm", *UNDO]),
        (partial(user, "review"), FORWARD + UNDO),
    ],
    ids=["thrown", "cancelled"],
)
def test_a_kill_at_any_point_repeats_no_never_step_and_leaves_nothing_half_undone(
    open_node, postgres_url, clock, tmp_path, point, last, expected
):
    engine, calls, written = open_node(postgres_url), tmp_path / "calls", []
    calls.touch()
    engine.deploy([saga(last())])
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(["tests.engine.test_crashes"])
    for occurrence in count(1):
        case_id = engine.execute(StartCase("p")).case_id
        arguments = postgres_url, clock.now(), calls, case_id, point, occurrence
        node = processes.Process(target=live_until_killed, args=arguments)
        node.start()
        node.join()
        assert node.exitcode in (0, -signal.SIGKILL)
        recover(engine, clock, calls, case_id)

        attempts = Counter(called(calls, case_id))
        assert [topic for topic, _key in attempts] == expected
        assert all(times == 1 for (topic, _key), times in attempts.items() if topic in NEVER)
        with engine.database.read() as connection:
            written += [
                event_id(case_id, row.number) for row in history.of_case(connection, case_id)
            ]
        if node.exitcode == 0:
            break
    assert occurrence > len(expected)
    assert [event.id for event in read_events(engine, limit=1000).events] == written
