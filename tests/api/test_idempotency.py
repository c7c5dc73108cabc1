from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from io import BytesIO

import pytest
import sqlalchemy as sa

from amends.engine.engine import Engine
from amends.models.db.database import Database
from amends.webapp import create_app
from tests.support.api import Caller
from tests.support.diagrams import job, line, model

ORDER = {"process": "order"}


def test_a_repeat_gets_the_first_answer_and_another_body_is_a_conflict(site, admin):
    first = admin.post("/cases", ORDER, key="k")
    before = site.rows()
    assert admin.post("/cases", ORDER, key="k") == first
    for path, body in [
        ("/cases", {"process": "refund"}),
        ("/cases/batch", {"cases": [ORDER] * 2}),
        ("/users", {"name": "ada", "roles": ["staff"]}),
    ]:
        assert admin.post(path, body, key="k", status=409)["code"] == "key-reused"
    assert site.rows() == before


def test_a_key_is_its_callers_own_and_lasts_a_day(site, admin):
    first = admin.post("/cases", ORDER, key="k")
    assert site.caller("admin").post("/cases", ORDER, key="k") != first
    site.clock.advance(timedelta(hours=24))
    assert admin.post("/cases", ORDER, key="k") == first
    site.clock.advance(timedelta(seconds=1))
    assert admin.post("/cases", ORDER, key="k") != first
    assert site.rows()["replays"].total() == 1


def test_a_refusal_leaves_the_key_free(admin):
    admin.post("/cases", {"process": "unknown"}, key="k", status=404)
    admin.post("/cases", ORDER, key="k")


def test_repeats_that_race_on_two_nodes_start_each_case_once(site, admin, database_url):
    body = {"cases": [ORDER] * 300}  # More than one commit takes.
    with Engine(Database(database_url), clock=site.clock) as other, ThreadPoolExecutor(4) as pool:
        callers = [admin, Caller(create_app(other), admin.secret)] * 2
        answers = list(pool.map(lambda each: each.post("/cases/batch", body, key="k"), callers))
    assert all(each == answers[0] for each in answers)
    assert site.rows()["cases"].total() == 300


def test_a_claim_whose_answer_was_lost_is_told_again(admin):
    claim = {"worker": "w", "topics": ["reserve"]}
    assert admin.post("/jobs/claim", claim, key="k") == {"jobs": []}
    for _ in range(2):
        admin.start("order", text="x" * 10_000)
    (held,) = admin.post("/jobs/claim", claim, key="k")["jobs"]
    assert admin.post("/jobs/claim", claim, key="k")["jobs"] == [held]
    answers = [{"type": kind, "job_id": held["id"]} for kind in ("extend", "complete")]
    body = {"answers": answers, "claim": {"worker": "w", "topics": ["pay"]}}
    told = admin.post("/jobs/answers", body, key="next")
    assert told["jobs"][0]["topic"] == "pay"
    assert admin.post("/jobs/answers", body, key="next") == told


def test_writes_outside_cases_are_repeated_too(site, admin):
    content = model(line(job("a")), key="new").content
    first, second = (
        admin.post("/deployments", key="d", data={"files": (BytesIO(content), "a.bpmn")})
        for _ in range(2)
    )
    assert first == second
    token = {"name": "t", "role": "service"}
    secret = admin.post("/tokens", token, key="t")["secret"]
    assert admin.post("/tokens", token, key="t") == {"name": "t", "secret": None}
    assert secret not in repr(site.rows())
    for _ in range(2):
        admin.call("DELETE", "/tokens/t", key="r")
    link = f"/cases/{admin.start('order')}/status-link"
    assert admin.post(link, key="l")["url"]
    before = site.rows()
    assert admin.post(link, key="l") == {"url": None}
    admin.call("DELETE", link, key="", status=422)
    assert site.rows() == before


@pytest.mark.parametrize(
    ("path", "body"), [("/cases", ORDER), ("/users", {"name": "ada", "roles": ["staff"]})]
)
def test_no_effect_is_committed_without_its_key(site, admin, path, body):
    before = site.rows()

    @sa.event.listens_for(site.engine.database.pool, "before_cursor_execute")
    def lose_the_database(_connection, _cursor, statement, *_):
        if "INSERT INTO replays" in statement:
            raise sa.exc.OperationalError(statement, None, Exception("gone"))

    admin.post(path, body, key="k", status=503)
    assert site.rows() == before
