"""A node works from what it remembers, and nothing comes of it if that is out of date."""

from contextlib import contextmanager
from datetime import timedelta

import pytest
import sqlalchemy as sa

from amends.engine.commands import (
    ClaimJob,
    ClaimJobs,
    CompleteJob,
    CompleteTask,
    PauseTopic,
    ResumeCase,
    SetVariables,
    StartCase,
    SuspendCase,
)
from amends.engine.errors import Conflict
from amends.engine.operations.versions import retire
from tests.engine.rows import entries, open_steps
from tests.support.admin import door
from tests.support.diagrams import job, line, model, user

TWO_TASKS = model(line(user("a"), user("b")))


@pytest.fixture
def nodes(open_node, database_url):
    return open_node(database_url), open_node(database_url)


def start(node):
    return node.execute(StartCase("p")).case_id


def earn_trust(node, case):
    for number in range(25):
        node.execute(SetVariables(case, {"round": number}))


@contextmanager
def statements_of(node):
    sent = []

    def note(_connection, _cursor, statement, *_):
        sent.append(statement)

    sa.event.listen(node.database.pool, "before_cursor_execute", note)
    yield sent
    sa.event.remove(node.database.pool, "before_cursor_execute", note)


def test_a_start_and_a_step_are_one_statement_each(open_node, postgres_url):
    node = open_node(postgres_url)
    node.deploy([TWO_TASKS])
    start(node)
    with statements_of(node) as sent:
        started = node.execute(StartCase("p"))
        node.execute(CompleteTask(started.case_id, started.waits_at[0].step))
    assert len(sent) == 2
    assert [row.element for row in open_steps(node, started.case_id)] == ["b"]


def test_a_task_that_another_node_has_completed_is_not_completed_again(nodes):
    one, other = nodes
    one.deploy([TWO_TASKS])
    case = start(one)
    done = CompleteTask(case, open_steps(one, case)[0].step)
    other.execute(done)
    with pytest.raises(Conflict):
        one.execute(done)
    assert len(entries(one, case, "task_opened")) == 2


def test_nothing_is_refused_by_a_state_that_the_case_has_left(nodes):
    one, other = nodes
    one.deploy([TWO_TASKS])
    case = start(one)
    one.execute(SuspendCase(case))
    other.execute(ResumeCase(case))
    one.execute(SuspendCase(case))
    assert len(entries(one, case, "case_suspended")) == 2


def test_the_rest_of_a_batch_counts_once_when_one_case_is_out_of_date(nodes):
    one, other = nodes
    one.deploy([TWO_TASKS])
    changed, unchanged = start(one), start(one)
    other.execute(SetVariables(changed, {"other": 1}))
    one.execute_all([SetVariables(case, {"one": 1}) for case in (unchanged, changed)])
    assert dict(one.variables(changed)) == {"other": 1, "one": 1}
    assert len(entries(one, unchanged, "variables_set")) == 1


def test_a_start_goes_by_what_another_node_has_deployed_or_retired(nodes):
    one, other = nodes
    one.deploy([TWO_TASKS])
    start(one)
    other.deploy([model(line(user("new")))])
    assert [row.element for row in open_steps(one, start(one))] == ["new"]
    retire(door(other), "p")
    with pytest.raises(Conflict, match="retired"):
        start(one)


def test_no_job_is_claimed_of_a_topic_that_another_node_has_paused(nodes):
    one, other = nodes
    one.deploy([model(line(job("pay")))])
    first, second = (one.execute(StartCase("p")) for _ in range(2))
    one.execute(ClaimJob(first.case_id, first.waits_at[0].step, "worker"))
    other.execute(PauseTopic("pay", "The bank is down."))
    with pytest.raises(Conflict, match="not available"):
        one.execute(ClaimJob(second.case_id, second.waits_at[0].step, "worker"))


def test_nodes_that_take_turns_stop_saving_twice_and_trust_again_later(open_node, postgres_url):
    one, other = open_node(postgres_url), open_node(postgres_url)
    one.deploy([TWO_TASKS])
    case = start(one)
    with statements_of(one) as sent:
        for number in range(30):
            for node in (other, one):
                node.execute(SetVariables(case, {"round": number}))
    assert sum("INSERT INTO cases" in each for each in sent) == 31
    earn_trust(one, case)
    with statements_of(one) as sent:
        one.execute(SetVariables(case, {"alone": True}))
    assert len(sent) == 1


def test_a_worker_gets_a_cases_next_job_unasked_and_misses_no_other(open_node, database_url, clock):
    node = open_node(database_url)
    node.deploy([model(line(*(job(f"step{n}", topic="work") for n in range(5))))])
    claim = ClaimJobs(["work"], "worker", 100)

    def answer_and_claim(held):
        clock.advance(timedelta(milliseconds=1))
        return node.execute_all([CompleteJob(held.id), claim])[1]

    first = start(node)
    [held] = answer_and_claim(*node.execute(claim))
    with statements_of(node) as sent:
        [held] = answer_and_claim(held)
    assert held.element == "step2"
    assert not [each for each in sent if "AS choice" in each]
    second = start(node)
    with statements_of(node) as sent:
        assert {each.case_id for each in answer_and_claim(held)} == {first, second}
    assert [each for each in sent if "AS choice" in each]
