"""No case and no topic takes more than its share of claims and threads."""

from collections import Counter
from datetime import timedelta
from threading import Event

import pytest

from amends.client import handler, shares
from amends.client.handlers import Terms
from amends.engine.background import Background, runner
from amends.engine.commands import ClaimJobs, CompleteJob, StartCase, Wanted
from amends.engine.telemetry.metrics import Metrics
from amends.engine.views import health, topics
from amends.models.cases import cases
from tests.engine.rows import open_incidents, open_steps
from tests.support.admin import door
from tests.support.diagrams import job, line, many, model
from tests.support.waiting import wait_until

HOG = model(line(job("bulk", loop=many(100))), key="hog")
ONE = model(line(job("bulk")), key="one")
QUICK = model(line(job("quick")), key="small")


@pytest.fixture
def begin(engine, clock):
    def begin(process, **variables):
        clock.advance(timedelta(milliseconds=1))
        return engine.execute(StartCase(process, variables=variables)).case_id

    return begin


def claim(engine, clock, wanted, limit=1, times=1):
    jobs = []
    for _ in range(times):
        clock.advance(timedelta(milliseconds=1))
        jobs += engine.execute(ClaimJobs(wanted, "worker", limit))
    return jobs


@pytest.mark.parametrize(("limit", "times"), [(1, 12), (4, 3), (12, 1)])
def test_a_claim_is_shared_among_topics_and_among_cases(engine, clock, begin, limit, times):
    engine.deploy([HOG, ONE, QUICK])
    hogs = [begin("hog") for _ in range(3)]
    others = [begin(process) for process in ("one", "small", "small")]
    jobs = claim(engine, clock, ["bulk", "quick"], limit, times)
    assert Counter(each.case_id for each in jobs) == dict.fromkeys(hogs, 3) | dict.fromkeys(
        others, 1
    )


def test_a_stream_of_single_jobs_does_not_starve_a_crowd(engine, clock, begin):
    engine.deploy([HOG, ONE])
    hog, taken = begin("hog"), []
    for _ in range(12):
        begin("one")
        taken += claim(engine, clock, ["bulk"])
    assert 2 <= sum(each.case_id == hog for each in taken) <= 6


def test_every_job_of_many_crowds_is_claimed_once(engine, clock, begin):
    engine.deploy([HOG, model(line(job("bulk", loop=many(3))), key="few")])
    for process in ["few", "hog"] * 3 + ["few"] * 9:
        begin(process)
    jobs = claim(engine, clock, ["bulk"], 50, 7)
    assert len(jobs) == len({each.id for each in jobs}) == 336


def test_the_topic_with_fewer_running_jobs_is_served_first(engine, clock, begin):
    engine.deploy([HOG, model(line(job("quick", loop=many(9))), key="small")])
    begin("hog"), begin("small")
    jobs = claim(engine, clock, [Wanted("bulk", running=4), Wanted("quick", limit=5)], 8)
    assert Counter(each.topic for each in jobs) == {"bulk": 3, "quick": 5}


def test_priority_orders_the_jobs_of_different_cases(engine, clock, begin):
    own = model(line(job("bulk", taskPriority="${urgency}")), key="own")
    engine.deploy([own, model(line(job("bulk")), key="all", taskPriority="7"), ONE])
    for urgency in (-1, 5, "high", 10**30):
        begin("own", urgency=urgency)
    begin("one"), begin("all")
    jobs = claim(engine, clock, ["bulk"], 1, 6)
    assert [each.priority for each in jobs] == [2**31 - 1, 7, 5, 0, 0, -1]


@pytest.mark.parametrize("size", [4, 30])
def test_and_those_of_one_case(engine, clock, begin, size):
    engine.deploy([model(line(job("bulk", taskPriority="${loopCounter + 1}", loop=many(size))))])
    begin("p")
    assert [each.priority for each in claim(engine, clock, ["bulk"], 1, 3)] == [
        size - n for n in range(3)
    ]


def test_an_urgent_crowd_still_leaves_others_their_turn(engine, clock, begin):
    engine.deploy([model(line(job("bulk", taskPriority="9", loop=many(50)))), ONE])
    _, other = begin("p"), begin("one")
    assert other in [each.case_id for each in claim(engine, clock, ["bulk"], 1, 3)]


def test_a_claim_takes_the_job_that_its_own_commit_opens(engine, begin):
    engine.deploy([model(line(job("first"), job("second")))])
    begin("p")
    [first] = engine.execute(ClaimJobs(["first"], "worker"))
    commits = []
    engine.writer.watchers += (commits.append,)
    _, [second] = engine.execute_all([CompleteJob(first.id), ClaimJobs(["second"], "worker")])
    assert (second.topic, len(commits)) == ("second", 1)


def test_a_claim_looks_past_a_case_that_another_node_holds(open_node, postgres_url, clock):
    starter, node = open_node(postgres_url), open_node(postgres_url)
    starter.deploy([ONE])
    held = starter.execute(StartCase("one")).case_id
    clock.advance(timedelta(seconds=1))
    free = starter.execute(StartCase("one")).case_id
    with starter.database.write() as connection:
        cases.lock(connection, [held])
        assert [each.case_id for each in claim(node, clock, ["bulk"])] == [free]


def test_a_claim_looks_past_as_many_cases_as_other_nodes_hold(open_node, postgres_url, clock):
    starter, node = open_node(postgres_url), open_node(postgres_url)
    starter.deploy([ONE])
    held = [each.case_id for each in starter.execute_all([StartCase("one")] * 100)]
    clock.advance(timedelta(seconds=1))
    free = starter.execute(StartCase("one")).case_id
    with starter.database.write() as connection:
        cases.lock(connection, held)
        assert [each.case_id for each in claim(node, clock, ["bulk"])] == [free]


@pytest.fixture
def gate():
    """Handlers wait here until the test is over, or opens it."""
    yield (gate := Event())
    gate.set()


def running(engine, case):
    return sum(bool(row.worker) for row in open_steps(engine, case))


def test_slow_jobs_leave_a_thread_for_another_topic(engine, begin, gate):
    engine.deploy([HOG, QUICK])
    handlers = {"bulk": lambda job: gate.wait() and None, "quick": lambda job: None}
    with Background(engine, handlers, threads=8):
        hog, quick = begin("hog"), begin("small")
        wait_until(lambda: not open_steps(engine, quick))
        assert running(engine, hog) == 7
        gate.set()
        wait_until(lambda: not open_steps(engine, hog))


def test_a_handler_states_its_concurrency_and_its_variables(engine, begin, gate):
    seen = []

    @handler("bulk", concurrency=3, variables=["loopCounter", "missing"])
    def bulk(job):
        seen.append(dict(job.variables))
        gate.wait()

    engine.deploy([HOG, QUICK])
    with Background(engine, {"bulk": bulk, "quick": lambda job: None}):
        hog, quick = begin("hog", secret=1), begin("small")
        wait_until(lambda: len(seen) == 3 and not open_steps(engine, quick))
        assert running(engine, hog) == 3
        gate.set()
        wait_until(lambda: not open_steps(engine, hog))
    assert sorted(seen, key=lambda each: each["loopCounter"]) == [
        {"loopCounter": n} for n in range(100)
    ]


def test_a_rate_holds_for_any_span(monkeypatch):
    now = [100.0]
    monkeypatch.setattr(shares.time, "monotonic", lambda: now[0])
    pool = shares.Shares({"t": Terms(rate=3, per=timedelta(seconds=10))}, 32)
    for seconds in (0, 4, 0):
        now[0] += seconds
        pool.start("t")
        pool.finish("t")
    assert (pool.room("t"), pool.seconds_until_room()) == (0, 6)
    now[0] += 6
    assert (pool.reserve(["t"], 9), pool.room("t")) == ({"t": 1}, 0)


def test_a_node_keeps_to_a_handlers_rate(engine, begin):
    slow, fast = [], []
    engine.deploy([HOG, model(line(job("quick", loop=many(30))), key="small")])
    handlers = {
        "bulk": handler("bulk", rate=5, per=timedelta(hours=1))(lambda job: slow.append(job.id)),
        "quick": handler("quick", rate=10, per=timedelta(seconds=0.05))(lambda j: fast.append(1)),
    }
    with Background(engine, handlers):
        begin("hog"), begin("small")
        wait_until(lambda: len(fast) == 30 and len(slow) >= 5)
    assert len(slow) == 5


def test_handlers_that_hang_cost_only_their_own_topic(engine, clock, begin, gate, monkeypatch):
    monkeypatch.setattr(runner, "POLL_SECONDS", 0.01)
    hanging = {"timeout": "PT10S", "retry": "R9/PT1S"}
    engine.deploy([model(line(job("work", topic=t, amends=hanging)), key=t) for t in "ab"])

    def hang(topic):
        begin(topic)

        def abandoned():
            clock.advance(timedelta(seconds=4))
            engine.wake()
            found = {each.topic: each for each in topics.list_topics(door(engine))}
            return found[topic].abandoned_threads

        wait_until(lambda: abandoned() == 2)

    def work(job):
        if job.variables.get("hangs", True):
            gate.wait()

    with Background(engine, {"a": work, "b": work}, threads=2):
        hang("a")
        sound = begin("b", hangs=False)
        wait_until(lambda: not open_steps(engine, sound))
        assert b'amends_abandoned_threads{topic="a"} 2.0' in Metrics(engine).as_text()
        assert health.why_not_alive(engine) is None
        hang("b")
        assert "do not return" in health.why_not_alive(engine)
        gate.set()
        wait_until(lambda: b"amends_abandoned_threads{" not in Metrics(engine).as_text())
        assert health.why_not_alive(engine) is None


def test_an_exception_that_cannot_be_printed_costs_no_thread(engine, begin):
    class Unprintable(Exception):
        def __str__(self):
            raise SystemExit

    def pay(job):
        raise Unprintable

    engine.deploy([model(line(job("pay", "never")))])
    with Background(engine, {"pay": pay}, threads=1):
        for case in (begin("p"), begin("p")):
            [incident] = wait_until(lambda case=case: open_incidents(engine, case))
            assert incident.cause == "Unprintable: Its text cannot be read."


@pytest.mark.parametrize(
    "terms", [{"concurrency": 0}, {"rate": 1.5}, {"per": 1}, {"variables": "amount"}]
)
def test_terms_that_make_no_sense_are_refused(terms):
    with pytest.raises((TypeError, ValueError), match=f"{next(iter(terms))} takes"):
        handler("pay", **terms)
