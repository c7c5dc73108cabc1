from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from datetime import timedelta

import pytest

from amends.engine.actors import NO_LIMITS
from amends.engine.commands import ClaimJobs, FailJob, Outcome, Wanted
from amends.engine.operations import tokens
from amends.engine.operations.long_polls import JobPolls
from tests.support.admin import door
from tests.support.diagrams import job, line, model
from tests.support.waiting import wait_until

LEASE = WAIT = timedelta(minutes=1)


@pytest.fixture
def polls(site):
    return JobPolls(site.engine, most_held=30)


@pytest.fixture
def hold(polls):
    def hold(*topics, count=1):
        before = polls.held
        held = [pool.submit(poll, polls, topics, WAIT) for _ in range(count)]
        wait_until(lambda: polls.held == before + count)
        return held

    with ThreadPoolExecutor(30) as pool:
        yield hold
        polls.close()


def test_one_job_wakes_one_poll_and_none_holds_a_connection(site, admin, hold, monkeypatch):
    assert admin.claim("reserve") == []
    held, claims, enqueue = hold("reserve", count=30), [], site.engine.writer._enqueue
    wait_until(lambda: site.engine.database.pool.pool.checkedout() == 1)  # The writer's.

    def counting(entries, now):
        claims.extend(each for each in entries if isinstance(each.command, ClaimJobs))
        enqueue(entries, now)

    monkeypatch.setattr(site.engine.writer, "_enqueue", counting)
    case = admin.start("order")
    (done,), _ = wait(held, 30, FIRST_COMPLETED)
    assert done.result()[0].case_id == case
    assert len(claims) == 1


def test_a_burst_reaches_every_poll(admin, hold):
    held = hold("reserve", count=20)
    admin.post("/cases/batch", {"cases": [{"process": "order"}] * 20})
    assert len({each.result(30)[0].id for each in held}) == 20


def test_a_retry_that_comes_due_is_noticed(site, admin, hold):
    admin.start("order")
    site.engine.execute(FailJob(admin.claim("reserve")[0]["id"], Outcome.NOT_DONE, "Busy"))
    (held,) = hold("reserve")
    site.clock.advance(timedelta(minutes=1))
    assert held.result(30)[0].attempt == 2


def test_a_filter_never_widens_and_never_stands_in_the_way(site, admin, hold):
    nothing = hold(Wanted("reserve", processes=frozenset()), Wanted("reserve", None, frozenset()))
    (keyed,) = hold(Wanted("reserve", business_key="B"))
    (refunds,) = hold(Wanted("reserve", frozenset({"refund"})))
    admin.post("/cases/batch", {"cases": [{"process": "order"}] * 20})
    refund, order = admin.start("refund"), admin.start("order", "B")
    assert (keyed.result(30)[0].case_id, refunds.result(30)[0].case_id) == (order, refund)
    site.engine.deploy([model(line(job("reserve")), key="order")])
    newer = admin.start("order")
    found = admin.claim("reserve", process="order", version=2, limit=9)
    assert [each["case_id"] for each in found] == [newer]
    assert not nothing[0].done()


def test_polls_return_at_once_beyond_the_limit_and_at_shutdown(polls, hold):
    held = hold("reserve", count=30)
    assert poll(polls, ["reserve"], timedelta(days=1)) == []
    polls.close()
    assert [each.result(30) for each in held] == [[]] * 30


def test_a_revoked_token_s_poll_claims_nothing(site, admin):
    worker, polls = site.caller("service", "worker"), site.app.extensions["amends.polls"]
    with ThreadPoolExecutor(1) as pool:
        held = pool.submit(worker.claim, "reserve", wait_seconds=30)
        wait_until(lambda: polls.held)
        tokens.revoke(door(site.engine), "worker")
        admin.start("order")
        assert held.result() == []
    assert admin.claim("reserve")[0]["attempt"] == 1


def poll(polls, topics, longest):
    claim = ClaimJobs(topics, "w", 1, LEASE)
    tries = polls.hold(list(claim.choices(NO_LIMITS)), 1, longest, claim)
    return next(filter(None, tries), [])
