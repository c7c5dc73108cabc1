"""To the database and to the other nodes, a frozen node is one whose threads stand still."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import pytest
import sqlalchemy as sa
import time_machine

from amends import migrations
from amends.engine.background import Background
from amends.engine.clock import VirtualClock
from amends.engine.commands import (
    Action,
    ClaimJobs,
    CompleteJob,
    ResolveIncident,
    SetVariables,
    StartCase,
)
from amends.engine.feed.positions import end_of_feed
from amends.engine.writing.handover import Handover
from amends.models.cases import cases
from tests.cluster.payments import PAYMENT, Bank, incidents_of, start, states
from tests.engine.rows import entries, open_steps
from tests.support.diagrams import catch, line, model, script, timer, user
from tests.support.waiting import wait_until


def impatient(node, seconds):
    dialect = node.database.dialect
    for name in ("begin_write", "begin_batch"):
        setattr(dialect, name, getattr(dialect, name).replace("'10s'", f"'{seconds}s'"))
    return node


def waits_for_a_lock(postgres):
    return postgres.execute("SELECT count(*) FROM pg_locks WHERE NOT granted")


def test_a_frozen_node_loses_every_lock_and_cannot_commit(open_node, postgres_url):
    frozen, other = open_node(postgres_url), open_node(postgres_url)
    other.deploy([PAYMENT])
    case, held = start(other), ExitStack()
    connection = held.enter_context(impatient(frozen, 1).database.write())
    for name in ("feed", "schema", "deployment"):
        frozen.database.dialect.lock(connection, name)
    connection.execute(cases.cases.update().values(state="cancelled"))
    other.execute(SetVariables(case, {"x": 1}))
    other.deploy([model(line(user("a")))])
    migrations.prepare(other.database)
    assert end_of_feed(other.database) > 0
    with pytest.raises(sa.exc.OperationalError):
        held.close()
    assert states(other) == {case: "active"}


def test_a_node_that_froze_before_its_commit_works_on_the_case_as_it_is_now(
    open_node, postgres_url
):
    frozen, other = open_node(postgres_url), open_node(postgres_url)
    other.deploy([PAYMENT])
    case, is_frozen, thawed = start(other), threading.Event(), threading.Event()

    @sa.event.listens_for(impatient(frozen, 1).database.pool, "after_cursor_execute")
    def freeze(_connection, _cursor, statement, *_):
        if "INSERT INTO cases" in statement:
            is_frozen.set()
            thawed.wait(60)

    stale = frozen.submit(ClaimJobs(["pay"], "frozen"))
    assert is_frozen.wait(60)
    [job] = wait_until(lambda: other.execute(ClaimJobs(["pay"], "other")))
    thawed.set()
    assert (stale.result(), job.attempt) == ([], 1)
    assert [row.worker for row in open_steps(other, case)] == ["other"]


def test_a_node_that_froze_after_its_claim_does_not_pay_behind_a_confirmed_retry(
    open_node, database_url, monkeypatch
):
    clock, bank, thawed = VirtualClock(), Bank(), threading.Event()
    frozen, other = open_node(database_url, clock), open_node(database_url, clock)
    other.deploy([PAYMENT])
    deliver = Handover.deliver

    def freeze(handover):
        if handover._jobs:
            thawed.wait(60)
        deliver(handover)

    monkeypatch.setattr(Handover, "deliver", freeze)
    with Background(frozen, bank.handlers):
        frozen.submit(StartCase("p"))
        [case] = wait_until(lambda: states(other))
        clock.advance(timedelta(minutes=1))
        other.settle()
        [incident] = incidents_of(other, case)
        other.execute(
            ResolveIncident(
                case, incident.step, incident.number, Action.RETRY, "Not paid.", {}, None, True
            )
        )
        [retry] = other.execute(ClaimJobs(["pay"], "other"))
        other.execute(CompleteJob(retry.id))
        thawed.set()
    assert (bank.paid, states(other), open_steps(other, case)) == ([], {case: "completed"}, [])


def test_a_command_goes_by_the_time_at_which_it_gets_its_lock(open_node, postgres, postgres_url):
    clock = VirtualClock()
    node = open_node(postgres_url, clock)
    node.deploy([PAYMENT])
    case = start(node)
    with node.database.write() as connection:
        cases.lock(connection, [case])
        waiting = node.submit(SetVariables(case, {"x": 1}))
        wait_until(lambda: waits_for_a_lock(postgres))
        clock.advance(timedelta(minutes=1))
    waiting.result()
    assert [entry.at for entry in entries(node, case, "variables_set")] == [clock.now()]


def test_a_slow_batch_is_not_taken_for_a_frozen_one(open_node, postgres_url, monkeypatch):
    monkeypatch.setattr("amends.engine.transactions.batch._LONGEST_SECONDS", 0)
    monkeypatch.setattr("amends.engine.transactions.batch._SIGN_OF_LIFE_SECONDS", 0)
    node, statements = open_node(postgres_url), []
    node.deploy([model(line(script("a", "x = 1")))])
    node.clock.now()
    sa.event.listen(node.database.pool, "before_cursor_execute", lambda *a: statements.append(a[2]))
    node.execute_all([StartCase("p")] * 5)
    assert sum("clock_timestamp" in each for each in statements) >= 5


@pytest.mark.parametrize("days", [-3, 3])
def test_a_skewed_node_neither_fires_nor_expires_anything_early(open_node, postgres_url, days):
    node = open_node(postgres_url)
    node.deploy([PAYMENT, model(line(catch("wait", timer("PT1H"))), key="t")])
    paying, began = start(node), datetime.now(UTC)
    with time_machine.travel(began + timedelta(days=days)):
        [job] = node.execute(ClaimJobs(["pay"], "worker", 1, timedelta(hours=1)))
        waiting = node.execute(StartCase("t")).case_id
    with time_machine.travel(began - timedelta(days=days)):
        due = open_node(postgres_url).settle()
    for moment in (due, job.lease_ends_at, open_steps(node, waiting)[0].follow_up_at):
        assert timedelta(minutes=59) < moment - began < timedelta(minutes=70)
    assert (states(node)[waiting], incidents_of(node, paying)) == ("active", [])


def test_three_nodes_fire_each_timer_once(open_node, postgres_url):
    clock = VirtualClock()
    nodes = [open_node(postgres_url, clock) for _ in range(3)]
    nodes[0].deploy([model(line(catch("wait", timer("PT1H")), user("a")))])
    started = nodes[0].execute_all([StartCase("p")] * 500)
    clock.advance(timedelta(hours=1))
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda node: node.settle(), nodes))
    assert {len(entries(nodes[0], each.case_id, "task_opened")) for each in started} == {1}
