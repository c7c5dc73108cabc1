"""What each reply, and each lack of one, means."""

import gzip
import socket
from datetime import timedelta

import pytest

from tests.support.diagrams import boundary, error, line, model, user
from tests.support.ports import free_port
from tests.support.services import drop, http, reply, trickle
from tests.support.waiting import wait_until

OUTPUTS = {"payment": "${response.id}"}
UNREADABLE = {
    "html": reply(200, b"<html>"),
    "not utf-8": reply(200, b'"\xff"'),
    "deep": reply(200, b"[" * 500 + b"]" * 500),
    "deeper": reply(200, b"[" * 90_000),
    "huge number": reply(200, b"1e99999999999999999999999"),
    "compressed": reply(200, gzip.compress(b"{}"), Content_Encoding="gzip"),
    "too large": reply(200, {"id": "x" * 200_000}),
    "cut off": reply(200, b"12", Content_Length=99, Connection="close"),
    "endless": trickle(b"HTTP/1.1 200 OK\r\n\r\n"),
}


@pytest.mark.parametrize(
    ("statuses", "outcome"),
    [([400, 401, 404, 408, 422, 429], "not-done"), ([409, 500, 502, 503, 504], "unknown")],
)
def test_what_a_status_means_for_a_never_step(open_node, bank, statuses, outcome):
    node = open_node(model(line(http("pay", amends={"retry": "R9/PT1M"}))))
    bank.script = [reply(status, b"why\nnot", Retry_After=1) for status in statuses]
    node.start("p")
    for number, status in enumerate(statuses, 1):
        failure = node.failure(number)
        assert failure["outcome"] == outcome
        assert failure["cause"] == f"The service 'bank' answered {status}: why not"
        (step,) = node.steps()
        assert (step.available_at is None) == bool(step.incident) == (outcome == "unknown")
        node.resolve("pay", "retry") if step.incident else node.skip_to(step.available_at)


@pytest.mark.parametrize(
    ("status", "header", "seconds"),
    [
        (429, "600", 600),
        (503, "Mon, 07 Jan 2030 09:05:00 GMT", 300),
        (429, "1", 60),
        (429, "soon", 60),
        (429, "999999999", 86400),
    ],
)
def test_retry_after_only_delays(open_node, bank, status, header, seconds):
    bank.script = [reply(status, Retry_After=header)]
    node = open_node(model(line(http("pay", repeat="safe", amends={"retry": "PT1M"}))))
    node.start("p")
    node.failure()
    assert node.steps()[0].available_at == node.clock.now() + timedelta(seconds=seconds)


def test_a_failure_to_connect_is_not_done(open_node):
    node = open_node(model(line(http("pay"))), url=f"http://127.0.0.1:{free_port()}")
    node.start("p")
    assert (node.failure()["outcome"], node.incidents()) == ("not-done", [])


def test_a_tls_handshake_that_never_ends_is_not_done(open_node, stack):
    silent = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
    url = f"https://127.0.0.1:{silent.getsockname()[1]}"
    node = open_node(model(line(http("pay"))), url=url, timeout="PT0.3S")
    node.start("p")
    assert node.failure()["outcome"] == "not-done"
    assert "time-out" in node.failure()["cause"]


@pytest.mark.parametrize(
    "act",
    [drop, lambda c: c.server.closing.wait(), trickle(b"HTTP/1.1 200 OK\r\nEndless: ")],
    ids=["dropped", "silent", "trickling headers"],
)
def test_no_reply_is_an_unknown_outcome(open_node, bank, act):
    bank.script = [act]
    node = open_node(model(line(http("pay"))), timeout="PT0.7S")
    node.start("p")
    assert "did not answer" in node.incident()["cause"]
    assert (node.incident()["kind"], len(bank.seen)) == ("outcome_unknown", 1)


@pytest.mark.parametrize("flaw", UNREADABLE)
def test_an_unreadable_success_stops_only_a_step_that_needs_it(open_node, bank, flaw):
    bank.script = [UNREADABLE[flaw]]
    steps = http("notify", "POST /notify"), http("pay", outputs=OUTPUTS)
    node = open_node(model(line(*steps)), timeout="PT0.7S", max_response_bytes=100_000)
    node.start("p")
    incident = node.incident()
    assert (incident["element"], incident["kind"]) == ("pay", "outcome_unknown")
    assert "answered 200, so the work is probably done" in incident["cause"]
    node.resolve("pay", "done", {"response": {"id": "P-1"}})
    assert (node.state, dict(node.variables)) == ("completed", {"payment": "P-1"})
    assert [seen.path for seen in bank.seen] == ["/notify", "/pay"]


def test_a_listed_status_takes_the_error_path(open_node, bank):
    bank.script = [reply(409, {"left": 0})]
    caught = error("FULL", errorMessageVariable="why")
    node = open_node(
        model(
            line(http("book", amends={"errorOn": "422=REFUSED, 409=FULL"})),
            [boundary("full", "book", caught), user("ask")],
        )
    )
    node.start("p")
    wait_until(lambda: node.open() == ["ask"])
    assert dict(node.variables) == {"why": '{"left":0}'}


def test_an_undo_step_uses_the_outputs_of_its_own_step(open_node, bank):
    bank.script = [reply(200, {"id": "A"}), reply(200, {"id": "B"}), reply(204)]
    steps = [
        http(name, outputs=OUTPUTS, undo=http(f"un{name}", "DELETE /pay/${payment}", "safe"))
        for name in ("one", "two")
    ]
    node = open_node(model(line(*steps)))
    node.start("p")
    node.reaches("completed")
    node.cancel("undo")
    node.reaches("compensated")
    one, two, *undos = bank.seen
    assert [(seen.path, seen.headers["Amends-Undoes-Key"]) for seen in undos] == [
        ("/pay/B", two.headers["Idempotency-Key"]),
        ("/pay/A", one.headers["Idempotency-Key"]),
    ]
    assert dict(node.variables) == {"payment": "B"}
