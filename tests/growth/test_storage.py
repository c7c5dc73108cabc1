"""What is stored grows no faster than the work."""

import pytest
import sqlalchemy as sa

from amends.engine.commands import CompleteJob, FailJob
from amends.engine.operations import doctor
from amends.engine.testing import Kit
from amends.models.cases import whole_database
from amends.models.cases.cases import case_search, cases
from amends.models.cases.replays import replays
from amends.webapp import create_app
from tests.support import diagrams as d
from tests.support.admin import create_token


@pytest.fixture
def kit(database_url):
    with Kit(database_url=database_url) as kit:
        yield kit


def read(kit, query):
    with kit.engine.database.read() as connection:
        return connection.scalars(query).all()


@pytest.mark.parametrize("instances", [3, 20])
def test_jobs_that_were_marked_done_leave_the_cases_row_and_can_still_answer(kit, instances):
    kit.deploy(d.model(d.line(d.job("pay", "never", loop=d.many(instances)), d.user("after"))))
    kit.start("p")
    jobs = [kit.take("pay") for _ in range(instances)]
    kit.advance("PT5M")
    for _ in jobs:
        kit.resolve("pay", "done")
    [workflow] = read(kit, sa.select(cases.c.workflow))
    assert (b'"pay"' in workflow, doctor.examine(kit.door).findings) == (False, [])

    kit.execute(FailJob(jobs[0].id, "not-done", "It never left."))
    assert [kit.execute(CompleteJob(jobs[1].id)) for _ in range(2)] == [True, False]
    assert kit.incidents() == ["pay"]
    kit.resolve("pay", "done")
    with kit.engine.database.read() as connection:
        assert whole_database.row_counts(connection)["case_parts"] == instances - 2
    assert doctor.examine(kit.door).findings == []


@pytest.mark.parametrize(
    ("value", "indexed"),
    [
        (1e-120, "1E-120"),
        (10**400, "1" + "0" * 254),
        (["x" * 5_000_000], '["' + "x" * 253),
        ("\0\ufdfa" * 300, "\ufffd\ufdfa" * 127 + "\ufffd"),
    ],
    ids=["tiny", "huge", "long", "odd text"],
)
def test_no_value_of_a_search_variable_refuses_an_answer(kit, value, indexed):
    kit.deploy(d.model(d.line(d.job("pay", "never")), amends={"search": "amount"}))
    kit.start("p")
    kit.complete("pay", {"amount": value})
    assert (kit.ended, read(kit, sa.select(case_search.c.value))) == (True, [indexed])


def test_a_claim_keeps_no_large_value_for_its_repeat_and_sends_those_that_are_named(kit):
    kit.deploy(d.model(d.line(d.job("each", loop=d.many("${items}", "item")))))
    items = [f"{n:0200}" for n in range(40)]
    kit.start("p", None, {"items": items})
    client, token = create_app(kit.engine).test_client(), create_token(kit.engine, "t", "service")

    def claim(key, **more):
        headers = {"Authorization": f"Bearer {token}", "Idempotency-Key": key}
        body = {"worker": "w", "topics": ["each"], "limit": 20, **more}
        return client.post("/api/v1/jobs/claim", json=body, headers=headers).json["jobs"]

    first = claim("one")
    assert [job["variables"]["items"] for job in first] == [items] * 20
    assert claim("one") == first
    [stored] = read(kit, sa.select(replays.c.result))
    assert len(stored) < 20 * 1000
    named = claim("two", per_topic={"each": {"variables": ["item"], "limit": 2}})
    assert [job["variables"] for job in named] == [{"item": item} for item in items[20:22]]
