"""How a node's own handlers are given the jobs that had to wait."""

from datetime import timedelta
from queue import SimpleQueue

import pytest

from amends.client import handler
from amends.client.signatures import prepare_all
from amends.engine.background import Background
from amends.engine.background.runner import JobRunner
from amends.engine.commands import ClaimJobs, SetVariables, StartCase, SuspendCase
from amends.engine.commands.node_claims import ClaimForNode
from amends.engine.transactions.cache import CaseCache
from amends.models.cases.cases import cases
from tests.engine.rows import open_steps
from tests.support.diagrams import job, line, model
from tests.support.waiting import wait_until

WORK = model(line(job("work", taskPriority="${urgency}")))


@pytest.fixture
def begin(clock):
    def begin(node, urgency=0):
        clock.advance(timedelta(milliseconds=1))
        return node.execute(StartCase("p", variables={"urgency": urgency})).case_id

    return begin


@pytest.fixture
def take(clock):
    def take(node, limit=1):
        clock.advance(timedelta(milliseconds=1))
        claim = ClaimForNode(["work"], "node", limit)
        return [each.case_id for each in node.execute(claim)]

    return take


@pytest.fixture
def nodes(open_node, database_url):
    one, other = open_node(database_url), open_node(database_url)
    one.deploy([WORK])
    return one, other


def test_the_commit_of_an_answer_claims_the_next_waiting_job(engine, begin):
    engine.deploy([WORK])
    waiting = [begin(engine) for _ in range(40)]
    taken, both = SimpleQueue(), []
    engine.writer.watchers += (lambda c: both.append(bool(c.batch.answered and c.batch.claimed)),)
    with Background(engine, {"work": lambda job: taken.put(job.case_id)}, threads=1):
        assert [taken.get(timeout=30) for _ in waiting] == waiting
    assert sum(both) >= 30


def test_a_node_takes_its_own_cases_first(nodes, begin, take):
    one, other = nodes
    started = [begin(node) for node in (one, other) * 3]
    assert [*take(other), *take(other), *take(other, 2)] == [*started[1::2], started[0]]


def test_but_not_before_a_job_that_is_a_second_older_or_more_urgent(nodes, begin, take, clock):
    one, other = nodes
    old = begin(one)
    clock.advance(timedelta(seconds=1))
    own, urgent = begin(other), begin(one, urgency=1)
    assert take(other, 3) == [urgent, old, own]


@pytest.mark.parametrize(("waiting", "newcomer"), [(0, 1), (-1, 0), (1, 2)])
def test_a_new_job_with_a_higher_priority_goes_next(engine, begin, take, waiting, newcomer):
    engine.deploy([WORK])
    first, *_ = [begin(engine, waiting) for _ in range(4)]
    assert take(engine) == [first]
    urgent = begin(engine, newcomer)
    assert take(engine) == [urgent]


@pytest.mark.parametrize("rival", [0, 1])
def test_a_job_that_someone_else_has_taken_meanwhile_is_passed_over(nodes, begin, take, rival):
    node, _ = nodes
    first, second, third = [begin(node) for _ in range(3)]
    assert take(node) == [first]
    assert [each.case_id for each in nodes[rival].execute(ClaimJobs(["work"], "w"))] == [second]
    assert take(node) == [third]


def test_a_job_that_has_moved_to_another_topic_meanwhile_is_passed_over(engine, begin, take):
    engine.deploy([model(line(job("work", topic="${urgency == 0 ? 'work' : 'other'}")))])
    first, second, third, fourth, fifth = [begin(engine) for _ in range(5)]
    assert take(engine) == [first]
    engine.execute(SetVariables(second, {"urgency": 1}))
    assert take(engine) == [third]
    in_one_batch = [SetVariables(fourth, {"urgency": 1}), ClaimJobs(["work"], "worker", 2)]
    assert [each.case_id for each in engine.execute_all(in_one_batch)[1]] == [fifth]


def test_a_claim_reads_on_if_none_of_the_jobs_that_it_had_read_is_left(engine, begin, take):
    engine.deploy([WORK])
    first, second = begin(engine), begin(engine)
    assert take(engine) == [first]
    engine.execute(SuspendCase(second))
    third = begin(engine)
    assert take(engine) == [third]


def test_an_urgent_job_that_an_answer_opens_goes_ahead_of_the_waiting_ones(engine, begin):
    urgent = [job(step, topic="work", taskPriority="5") for step in "ab"]
    engine.deploy([model(line(job("work"), *urgent))])
    started, taken = [begin(engine) for _ in range(5)], SimpleQueue()
    work = handler("work", concurrency=1)(lambda job: taken.put((job.case_id, job.element)))
    expected = [(case, step) for case in started for step in ("work", "a", "b")]
    with Background(engine, {"work": work}):
        assert [taken.get(timeout=30) for _ in expected] == expected


def test_two_claims_at_once_leave_the_last_thread_to_another_topic(engine):
    runner = JobRunner(engine, prepare_all(dict.fromkeys(("work", "other"), lambda job: None)), 8)
    assert runner._begin_claim(["work"], answers=0).limit == 7
    assert runner._begin_claim(["work"], answers=1) is None
    assert not runner.reserve("work", may_overtake=True)
    assert runner.reserve("other", may_overtake=True)


@pytest.mark.parametrize("part", ["handing over", "caching"])
def test_a_batch_does_not_run_again_after_its_commit(engine, begin, monkeypatch, part):
    engine.deploy([WORK])
    runner = JobRunner(engine, prepare_all({"work": lambda job: None}), 8)
    broken = (runner, "take") if part == "handing over" else (CaseCache, "put")
    monkeypatch.setattr(*broken, lambda *_: 1 / 0)
    engine.writer.local_workers = (runner,)
    started = begin(engine)
    with engine.database.read() as connection:
        assert [row.id for row in connection.execute(cases.select())] == [started]


def test_a_broken_case_in_the_backlog_costs_no_answer(nodes, begin):
    node, starter = nodes
    started = [begin(starter) for _ in range(9)]
    broken, calls = started.pop(4), []
    with starter.database.write() as connection:
        connection.execute(cases.update().where(cases.c.id == broken).values(workflow=b"?"))

    def work(job):
        calls.append((job.case_id, job.attempt))

    with Background(node, {"work": work}, threads=1):
        wait_until(lambda: not any(open_steps(node, case) for case in started))
    assert calls == [(case, 1) for case in started]
