from datetime import timedelta
from decimal import Decimal
from urllib.parse import urlsplit

import pytest

from amends.client.values import encode
from amends.engine.commands import ExtendLease
from amends.engine.testing import Kit
from amends.webapp import create_app
from tests.support.diagrams import boundary, end, error, line, model, timer, user
from tests.support.services import Node, http, reply
from tests.support.waiting import wait_until

PUBLIC = "http://127.0.0.1:8000"
DONE = {"outcome": "done", "response": {"id": Decimal("1.10")}}


def shipping(*paths, **amends):
    undo = http("unship", "DELETE /parcels/${parcel}", "safe")
    step = http("ship", amends=amends, outputs={"parcel": "${response.id}"}, undo=undo)
    return model(line(step), [boundary("no", "ship", error("NO")), user("ask")], *paths)


def call_back(node, seen, report, signature=None):
    client = create_app(node.engine).test_client()
    return client.post(
        urlsplit(seen.headers["Amends-Callback"]).path,
        data=report if isinstance(report, bytes) else encode(report),
        content_type="application/json",
        headers={
            "Amends-Signature": seen.headers["Amends-Signature"] if signature is None else signature
        },
    )


def start_waiting(node):
    node.start("p")
    return wait_for_202(node)


def wait_for_202(node):
    def waiting():
        soon = node.clock.now() + timedelta(minutes=1)
        return [step for step in node.steps() if step.wake_at and step.wake_at > soon]

    return wait_until(waiting)[0]


@pytest.fixture
def node(open_node, bank):
    bank.script = [reply(202)]
    return open_node(shipping(), public_url=PUBLIC, concurrency=1)


def test_a_wait_survives_a_restart_and_any_node_takes_the_callback(bank, database_url):
    bank.script = [reply(202)]
    settings = {"public_url": PUBLIC, "services": {"bank": {"url": bank.url}}}
    with Node(shipping(), settings=settings, database_url=database_url) as first:
        start_waiting(first)
    (seen,) = bank.seen
    assert seen.headers["Amends-Callback"].startswith(f"{PUBLIC}/callbacks/")
    with Kit(database_url=database_url) as other:
        other.advance("PT23H")
        assert other.incidents() == []
        assert call_back(other, seen, DONE).json == {"applied": True}
        assert call_back(other, seen, DONE | {"response": {"id": 2}}).json == {"applied": False}
        assert (other.state, dict(other.variables)) == ("completed", {"parcel": Decimal("1.10")})


def test_waiting_holds_no_thread_and_ignores_a_last_heartbeat(node, bank):
    step = start_waiting(node)
    node.execute(ExtendLease(f"{step.case_id}.{step.step}.1", timedelta(seconds=30)))
    assert node.steps()[0].wake_at == node.clock.now() + timedelta(days=1)
    node.start("p")
    bank.wait_for(2)


@pytest.mark.parametrize(
    ("report", "then_open"),
    [
        (DONE, []),
        ({"outcome": "error", "code": "NO"}, ["ask"]),
        ({"outcome": "not-done"}, ["ship"]),
    ],
)
def test_a_callback_may_overtake_the_202(node, bank, report, then_open):
    def overtake(connection):
        call_back(node, connection.seen, report)
        reply(202)(connection)

    bank.script = [overtake]
    node.start("p")
    bank.wait_for(1)
    node.background.stop()  # Returns once the 202 has been committed too.
    assert node.open() == then_open
    assert not any(step.wake_at or step.incident for step in node.steps())


@pytest.mark.parametrize(
    ("report", "then_open"), [(DONE, []), ({"outcome": "error", "code": "NO"}, ["ask"])]
)
def test_a_callback_after_the_time_out_closes_the_incident(open_node, bank, report, then_open):
    bank.script = [reply(202)]
    node = open_node(shipping(timeout="PT2H"), public_url=PUBLIC)
    start_waiting(node)
    node.advance("PT2H")
    assert node.incident()["kind"] == "outcome_unknown"
    call_back(node, bank.seen[0], report)
    assert (node.open(), node.incidents(), len(bank.seen)) == (then_open, [], 1)


def test_a_success_after_the_case_moved_on_is_undone(open_node, bank):
    bank.script = [reply(202), reply()]
    node = open_node(shipping([boundary("late", "ship", timer("PT1H")), end()]), public_url=PUBLIC)
    start_waiting(node)
    node.advance("PT1H")
    call_back(node, bank.seen[0], DONE)
    assert bank.wait_for(2).path == "/parcels/1.10"
    wait_until(lambda: not node.steps())
    assert dict(node.variables) == {}


def test_each_attempt_has_its_own_signature(node, bank):
    start_waiting(node)
    call_back(node, bank.seen[0], {"outcome": "not-done", "message": "No van."})
    assert node.failure()["cause"] == "No van."
    node.skip_to(node.steps()[0].available_at)
    wait_for_202(node)
    first, second = bank.seen
    own = second.headers["Amends-Signature"]
    for wrong in (first.headers["Amends-Signature"], "", "ü", own[:-1], f"1{own}"):
        assert call_back(node, second, DONE, wrong).status_code == 403
    assert call_back(node, first, {"outcome": "unknown"}).json == {"applied": False}
    assert node.open() == ["ship"]
    call_back(node, second, {"outcome": "unknown"})
    assert node.incident()["kind"] == "outcome_unknown"


def test_a_bad_body_is_refused_and_the_step_waits_on(node, bank):
    start_waiting(node)
    (seen,) = bank.seen
    deep = b'{"outcome": "done", "response": %s}' % (b"[" * 200 + b"]" * 200)
    for body in (b"", b"{}", {"outcome": "error", "code": ""}, DONE | {"amount": 1}, deep):
        assert call_back(node, seen, body).status_code == 422
    assert call_back(node, seen, DONE | {"response": "x" * 2**20}).status_code == 413
    assert call_back(node, seen, DONE).json == {"applied": True}


def test_secrets_echoed_in_a_callback_are_hidden(open_node, bank, monkeypatch):
    monkeypatch.setenv("BANK_TOKEN", "s3cret|token")
    bank.script = [reply(202)]
    node = open_node(shipping(), public_url=PUBLIC, token_env="BANK_TOKEN")
    start_waiting(node)
    (seen,) = bank.seen
    echo = f"{seen.headers['Authorization']}, {seen.headers['Amends-Signature']}."
    call_back(node, seen, {"outcome": "done", "response": {"id": echo}})
    assert node.variables["parcel"] == "Bearer [hidden], [hidden]."


def test_a_202_without_a_public_url_says_so(open_node, bank):
    bank.script = [reply(202)]
    node = open_node(shipping())
    node.start("p")
    assert "no public_url" in node.incident()["cause"]
