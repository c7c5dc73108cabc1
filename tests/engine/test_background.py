import sys
from datetime import timedelta
from threading import Event, Thread

import pytest

from amends.client import BusinessError, NotDone
from amends.engine.background import Background, backlog, runner
from amends.engine.commands import PauseTopic, ResumeTopic, StartCase
from amends.models.cases import whole_database
from tests.engine.rows import details, entries, open_incidents, open_steps
from tests.support.diagrams import (
    job,
    line,
    model,
    start,
)
from tests.support.waiting import wait_until

PAYMENT = model(line(job("pay", "never")))


def start_case(engine):
    return engine.execute(StartCase("p")).case_id


def all_ended(engine):
    with engine.database.read() as connection:
        return all(row.ended_at for row in whole_database.case_states(connection))


def raises(error):
    def handler(job):
        raise error

    return handler


@pytest.mark.parametrize(
    ("handler", "kind", "cause"),
    [
        (raises(TimeoutError("no answer")), "outcome_unknown", "TimeoutError: no answer"),
        (lambda job: sys.exit(), "outcome_unknown", "SystemExit"),
        (lambda job: "paid", "outcome_unknown", "returned a str"),
        (lambda job: {"receipt": object()}, "outcome_unknown", "'receipt'"),
        (raises(BusinessError("NO_FUNDS", "Closed.")), "uncaught_error", "NO_FUNDS: Closed."),
        (raises(BusinessError("")), "outcome_unknown", "error code"),
    ],
)
def test_what_a_handler_does_wrong_becomes_an_incident(engine, handler, kind, cause):
    engine.deploy([PAYMENT])
    with Background(engine, {"pay": handler}):
        case = start_case(engine)
        [incident] = wait_until(lambda: open_incidents(engine, case))
    assert (incident.kind, cause in incident.cause) == (kind, True)


def test_not_done_is_tried_again_when_its_wait_is_over(engine, clock):
    def pay(job):
        if job.attempt == 1:
            raise NotDone("The bank is closed.")

    engine.deploy([PAYMENT])
    with Background(engine, {"pay": pay}):
        case = start_case(engine)
        [failure] = wait_until(lambda: entries(engine, case, "attempt_failed"))
        clock.advance(timedelta(seconds=12))
        engine.wake()
        wait_until(lambda: all_ended(engine))
    assert details(failure)["cause"] == "The bank is closed."


def test_no_more_jobs_are_claimed_than_there_are_threads(engine):
    go_on, called = Event(), []
    engine.deploy([PAYMENT])
    with Background(
        engine, {"pay": lambda job: (called.append(job.id), go_on.wait(), None)[2]}, threads=3
    ):
        cases = [started.case_id for started in engine.execute_all([StartCase("p")] * 20)]
        wait_until(lambda: len(called) == 3)
        held = [step for case in cases for step in open_steps(engine, case) if step.worker]
        go_on.set()
        wait_until(lambda: all_ended(engine))
    assert (len(held), len(called), len(set(called))) == (3, 20, 20)


def test_a_case_that_always_has_a_next_job_does_not_starve_the_others(engine, clock, monkeypatch):
    monkeypatch.setattr(backlog, "_LONGEST_OVERTAKING_SECONDS", 0.05)
    called = set()

    def poll(job):
        called.add(job.case_id)
        clock.advance(timedelta(milliseconds=1))

    engine.deploy([model([start(), job("poll"), "poll"])])
    with Background(engine, {"poll": poll}, threads=1):
        cases = {start_case(engine) for _ in range(3)}
        wait_until(lambda: called == cases)


def test_a_slow_handler_keeps_its_lease(engine, clock, monkeypatch):
    monkeypatch.setattr(runner, "_HEARTBEAT_SECONDS", 0)
    go_on = Event()
    engine.deploy([PAYMENT])
    with Background(engine, {"pay": lambda job: {"paid": go_on.wait()}}):
        case = start_case(engine)
        for _ in range(3):
            clock.advance(timedelta(seconds=20))
            lease_end = clock.now() + runner.JobRunner.lease
            wait_until(
                lambda end=lease_end: engine.wake() or open_steps(engine, case)[0].wake_at == end
            )
        go_on.set()
        wait_until(lambda: all_ended(engine))
    assert entries(engine, case, "attempt_failed") == []


def test_stopping_waits_for_running_handlers_and_starts_no_more(engine):
    began, go_on = Event(), Event()
    engine.deploy([model(line(job("pay"), job("mail")))])
    handlers = {"pay": lambda job: {"paid": began.set() or go_on.wait()}, "mail": lambda job: None}
    background = Background(engine, handlers).start()
    case = start_case(engine)
    began.wait()
    stopping = Thread(target=background.stop)
    stopping.start()
    wait_until(lambda: not engine.writer.local_workers)
    go_on.set()
    stopping.join()
    assert [(step.element, step.attempt) for step in open_steps(engine, case)] == [("mail", 0)]


def test_a_paused_topic_is_not_handed_to_the_nodes_own_handlers(engine):
    engine.deploy([PAYMENT])
    engine.execute(PauseTopic("pay", "The bank is down."))
    with Background(engine, {"pay": lambda job: None}):
        case = start_case(engine)
        assert open_steps(engine, case)[0].attempt == 0
        engine.execute(ResumeTopic("pay"))
        wait_until(lambda: all_ended(engine))


def test_a_worker_node_hears_of_another_nodes_job_without_polling(open_node, postgres_url):
    front, worker = open_node(postgres_url), open_node(postgres_url)
    front.deploy([PAYMENT])
    heard = []
    worker.wakeups.subscribe(heard.append)
    with Background(worker):
        wait_until(lambda: start_case(front) and heard)
    assert heard[0].topics == ["pay"]


def test_an_answer_outlives_a_cut_connection(open_node, postgres_url):
    engine, other = open_node(postgres_url), open_node(postgres_url)
    calls = []

    def pay(job):
        calls.append(job.id)
        with other.database.write() as connection:
            connection.exec_driver_sql(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
                "WHERE datname = current_database() AND pid <> pg_backend_pid()"
            )

    engine.deploy([PAYMENT])
    with Background(engine, {"pay": pay}):
        start_case(engine)
        wait_until(lambda: calls)
    assert (all_ended(other), len(calls)) == (True, 1)
