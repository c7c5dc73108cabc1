from datetime import timedelta

import pytest
import sqlalchemy as sa

from amends.engine.clock import VirtualClock
from amends.engine.commands import ClaimJobs, StartCase
from amends.engine.runtime import projection
from amends.engine.telemetry.metrics import Metrics
from amends.models.cases.cases import cases
from amends.models.cases.follow_ups import follow_ups
from amends.models.cases.history import history
from tests.cluster.payments import start, states
from tests.engine.rows import open_steps
from tests.support import diagrams
from tests.support.api import open_site
from tests.support.diagrams import catch, job, line, many, model, signal, throw, timer, user

WAIT = model(line(catch("wait", timer("PT1H")), user("a")))


def store(engine, statement):
    with engine.database.write() as connection:
        connection.execute(statement)


def garble(engine, case):
    store(engine, cases.update().where(cases.c.id == case).values(workflow=b"?", revision=0))


def newer_format(engine, case):
    workflow = b'{"format":99}'
    store(engine, cases.update().where(cases.c.id == case).values(workflow=workflow, revision=0))


def block_its_save(engine, case):
    """The numbers of its next history entries are taken."""
    entry = {"case_id": case, "at": engine.clock.now(), "kind": "stray", "version_id": 1}
    store(engine, history.insert().values([entry | {"number": n} for n in range(3, 9)]))


def elements(engine, case):
    return [row.element for row in open_steps(engine, case)]


@pytest.fixture
def engine(open_node, database_url):
    return open_node(database_url, VirtualClock())


@pytest.mark.parametrize("poison", [garble, newer_format, block_its_save])
def test_broken_cases_hold_up_no_timer_and_are_reported(engine, poison, caplog):
    engine.deploy([WAIT])
    started = [each.case_id for each in engine.execute_all([StartCase("p")] * 24)]
    broken, sound = started[::2], started[1::2]
    for case in broken:
        poison(engine, case)
    engine.clock.advance(timedelta(hours=1))
    engine.settle()
    assert [elements(engine, case) for case in sound + broken] == [["a"]] * 12 + [["wait"]] * 12
    assert b"\namends_broken_cases 12.0\n" in Metrics(engine).as_text()
    assert sorted(record.case_id for record in caplog.records) == sorted(broken)


def test_a_case_that_cannot_be_turned_into_rows_holds_up_no_timer(engine, monkeypatch):
    engine.deploy([WAIT])
    broken, sound, save = start(engine), start(engine), projection.save
    monkeypatch.setattr(projection, "save", lambda c, e: 1 / 0 if c.id == broken else save(c, e))
    engine.clock.advance(timedelta(hours=1))
    engine.settle()
    assert (elements(engine, sound), engine.writer.quarantine.names()) == (["a"], [broken])


def test_the_many_jobs_of_a_broken_case_hide_no_other(engine):
    engine.deploy([model(line(job("each", loop=many(100))))])
    garble(engine, start(engine))
    engine.clock.advance(timedelta(seconds=1))
    sound = start(engine)
    assert [each.case_id for each in engine.execute(ClaimJobs(["each"], "worker"))] == [sound]


def test_a_process_that_cannot_start_holds_up_no_other_start_timer(engine, monkeypatch):
    engine.deploy(
        [model([diagrams.start("s", timer(cycle="R1/PT1H")), user("a")], key=k) for k in "pq"]
    )
    save = projection.save
    monkeypatch.setattr(
        projection, "save", lambda c, e: 1 / 0 if c.process.key == "p" else save(c, e)
    )
    engine.clock.advance(timedelta(hours=1))
    engine.settle()
    assert (len(states(engine)), engine.writer.quarantine.names()) == (1, ["start p/s"])


def test_an_unreadable_follow_up_holds_up_no_other(engine):
    listener = model([diagrams.start("hear", signal("go")), diagrams.end()])
    engine.deploy([listener, model(line(throw("tell", signal("go"))), key="q")])
    engine.execute(StartCase("q"))
    with engine.database.read() as connection:
        first = connection.execute(sa.select(follow_ups).order_by(follow_ups.c.id)).first()
    store(engine, follow_ups.insert().values(first._asdict() | {"id": 0, "command": b"?"}))
    engine.settle()
    assert list(states(engine).values()) == ["completed"] * 2
    assert engine.writer.quarantine.names() == ["follow-up 0"]


def test_a_caller_is_told_that_a_newer_release_has_saved_the_case(database_url):
    with open_site(database_url) as site:
        admin = site.caller("admin")
        newer_format(site.engine, case := admin.start("review"))
        read = admin.get(f"/cases/{case}/variables", status=500)
        written = admin.post(f"/cases/{case}/suspend", {"reason": "Wait."}, status=500)
    for problem in (read, written):
        assert "format 99, and this release reads format 1" in problem["detail"]
