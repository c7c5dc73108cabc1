"""What is sent, and where to."""

import re
import threading
from decimal import Decimal

import pytest

from amends.engine.commands import PauseTopic, ResumeTopic
from tests.support.diagrams import job, line, model, user
from tests.support.services import drop, http, reply
from tests.support.waiting import wait_until


def test_the_body_is_the_mapped_inputs_alone_and_the_response_stays_local(open_node, bank):
    bank.script = [reply(201, b'{"id": "P-1", "fee": 0.10}')]
    step = http(
        "pay",
        "POST /claims/${claim}/payout",
        inputs={"sum": "${amount}", "note": "${long}"},
        outputs={"payment": "${response.id}", "fee": "${response.fee}"},
    )
    node = open_node(model(line(step)), url=f"{bank.url}/v1/")
    given = {"claim": 7, "amount": Decimal("12345678901234567.10"), "long": "ü" * 5000}
    node.start("p", variables=given)
    node.reaches("completed")
    (seen,) = bank.seen
    assert (seen.method, seen.path) == ("POST", "/v1/claims/7/payout")
    assert seen.body.decode() == f'{{"sum":12345678901234567.10,"note":"{given["long"]}"}}'
    assert seen.headers["Content-Type"] == "application/json"
    assert re.fullmatch("00-[0-9a-f]{32}-[0-9a-f]{16}-01", seen.headers["traceparent"])
    assert dict(node.variables) == given | {"payment": "P-1", "fee": Decimal("0.10")}


@pytest.mark.parametrize(("method", "body"), [("GET", b""), ("DELETE", b""), ("PUT", b"{}")])
def test_a_step_without_inputs(open_node, bank, method, body):
    open_node(model(line(http("pay", f"{method} /a")))).start("p", variables={"private": 1})
    assert (bank.wait_for(1).method, bank.seen[0].body) == (method, body)


def test_a_retry_is_the_same_request_in_the_same_trace(open_node, bank):
    bank.script = [reply(500), reply()]
    node = open_node(model(line(http("pay", "POST /${to}", "safe"), http("again"))))
    node.start("p", variables={"to": "a"})
    node.failure()
    node.set({"to": "b"})
    node.skip_to(node.steps()[0].available_at)
    node.reaches("completed")
    assert [seen.path for seen in bank.seen] == ["/a", "/a", "/pay"]
    first, second, other = (seen.headers["Idempotency-Key"] for seen in bank.seen)
    assert first == second != other
    _, traces, spans, _ = zip(
        *(s.headers["traceparent"].split("-") for s in bank.seen), strict=True
    )
    assert (len(set(traces)), len(set(spans))) == (1, 3)


@pytest.mark.parametrize(
    ("value", "sent"),
    [
        ("2030/17", "2030%2F17"),
        ("a?b=c&d#e", "a%3Fb%3Dc%26d%23e"),
        ("@name", "%40name"),
        ("%2e%2e", "%252e%252e"),
        ("a..b", "a..b"),
        ("ü \r\n\\", "%C3%BC%20%0D%0A%5C"),
    ],
)
def test_a_variable_stays_inside_its_place_in_the_path(open_node, bank, value, sent):
    node = open_node(model(line(http("pay", "POST /${x}/pay?for=${x}"))))
    node.start("p", variables={"x": value})
    assert bank.wait_for(1).path == f"/{sent}/pay?for={sent}"


@pytest.mark.parametrize(
    "value", ["", None, ".", "..", "../b", "a/../b", "..\\b", "..;", ["a"], "a" * 4001], ids=repr
)
def test_a_value_that_could_change_the_path_is_an_incident_to_correct(open_node, bank, value):
    node = open_node(model(line(http("pay", "POST /claims/${x}/pay"))))
    node.start("p", variables={"x": value})
    assert node.incident()["kind"] == "model_fault"
    node.resolve("pay", "retry", {"x": "7"})
    node.reaches("completed")
    assert [seen.path for seen in bank.seen] == ["/claims/7/pay"]


def test_a_correction_reaches_the_path_of_a_step_that_was_sent(open_node, bank):
    bank.script = [reply(404), reply()]
    node = open_node(model(line(http("pay", "POST /${x}", amends={"retry": "R1/PT1S"}))))
    node.start("p", variables={"x": "wrong"})
    assert node.incident()["details"]["request"] == "POST /wrong"
    node.resolve("pay", "retry", {"x": "right"})
    assert bank.wait_for(2).path == "/right"


@pytest.mark.parametrize("status", [302, 303, 307])
def test_a_redirect_is_not_followed(open_node, bank, open_service, status):
    elsewhere = open_service()
    bank.script = [reply(status, Location=elsewhere.url)]
    node = open_node(model(line(http("pay"))))
    node.start("p")
    assert "redirect" in node.incident()["cause"]
    assert (len(bank.seen), elsewhere.seen) == (1, [])


def test_no_proxy_netrc_or_cookie_is_picked_up(
    open_node, bank, open_service, monkeypatch, tmp_path
):
    proxy, netrc = open_service(), tmp_path / "netrc"
    netrc.write_text("default login me password mine")
    monkeypatch.setenv("NETRC", str(netrc))
    for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(name, proxy.url)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    bank.script = [reply(Set_Cookie="session=1")]
    open_node(model(line(http("one"), http("two")))).start("p")
    assert {"Authorization", "Cookie"}.isdisjoint(bank.wait_for(2).headers)
    assert proxy.seen == []


def test_a_never_step_has_a_connection_of_its_own(open_node, bank):
    steps = [http("a", repeat="safe"), http("b"), http("c")]
    open_node(model(line(*steps))).start("p")
    bank.wait_for(3)
    assert len({seen.client_port for seen in bank.seen}) == 3


def test_a_kept_connection_that_is_dropped_is_unknown_and_not_resent(open_node, bank):
    bank.script = [reply(), drop]
    node = open_node(model(line(http("a", repeat="safe"), http("b", repeat="safe"))))
    node.start("p")
    assert node.failure()["outcome"] == "unknown"
    first, second = bank.seen
    assert first.client_port == second.client_port


def test_a_slow_service_fills_only_its_own_limit(open_node, bank, open_service):
    quick, go = open_service(), threading.Event()
    bank.script = [lambda connection: go.wait(30) and reply()(connection)]
    node = open_node(
        model(line(http("slow"))),
        model(line(http("quick", service="quick")), key="q"),
        others={"quick": {"url": quick.url}},
        concurrency=2,
    )
    for key in "pppppqqqqq":
        node.start(key)
    quick.wait_for(5)
    bank.wait_for(2)
    assert (len(bank.seen), node.available()) == (2, ["slow"] * 3)
    go.set()
    wait_until(lambda: not node.steps())
    assert len(bank.seen) == 5


def test_a_service_is_paused_by_its_topic(open_node, bank):
    node = open_node(model(line(http("pay"), user("after"))))
    node.execute(PauseTopic("http:bank", "Outage"))
    node.start("p")
    assert (node.available(), bank.seen) == (["pay"], [])
    node.execute(ResumeTopic("http:bank"))
    wait_until(lambda: node.open() == ["after"])


def test_an_ordinary_job_on_a_service_topic_sends_nothing(open_node, bank):
    node = open_node(model(line(job("pay", topic="http:bank"))))
    node.start("p")
    assert (node.failure()["outcome"], bank.seen) == ("not-done", [])
