import logging
from base64 import b64decode
from datetime import timedelta
from urllib.parse import parse_qs, quote_plus

import pytest

from amends.engine.background import Background
from amends.engine.errors import Invalid
from amends.engine.settings import Settings
from amends.engine.settings.services import OAuth, Service
from amends.engine.testing import Kit
from tests.support.diagrams import line, model
from tests.support.services import drop, http, reply
from tests.support.waiting import wait_until

SECRET = "s3cret/Zq+9="


@pytest.fixture(autouse=True)
def _environment(monkeypatch):
    monkeypatch.setenv("BANK_SECRET", f"{SECRET}\n")


def oauth(issuer, **more):
    return {"token_url": issuer.url, "client_id": "me", "client_secret_env": "BANK_SECRET", **more}


def grant(token):
    return reply(200, {"access_token": token, "token_type": "Bearer", "expires_in": "100"})


@pytest.mark.parametrize(
    "echo",
    [
        reply(200, {SECRET: [f"Bearer {SECRET}"]}, Echo=SECRET),
        reply(200, b'"\\u00733cret\\/Zq\\u002b9="'),
        reply(500, b'"\\u00733cret\\/Zq\\u002b9="'),
        reply(500, f"{'x' * 491}{SECRET}".encode()),
        reply(400, f"see ?t={quote_plus(SECRET)}".encode()),
        reply(422, {"bad": SECRET}),
        lambda connection: connection.wfile.write(f"{SECRET}\r\n\r\n".encode()),
    ],
)
def test_an_echoed_token_is_stored_and_logged_nowhere(open_node, bank, caplog, echo):
    caplog.set_level(logging.DEBUG)
    bank.script = [echo]
    properties = {"errorOn": "422=NO", "retry": "R1/PT1S"}
    step = http("pay", amends=properties, outputs={"all": "${response}"})
    node = open_node(model(line(step)), token_env="BANK_SECRET")
    node.start("p")
    wait_until(lambda: node.ended or node.incidents())
    assert bank.seen[0].headers["Authorization"] == f"Bearer {SECRET}"
    assert "[hidden]" in str(node.record())
    assert "3cret" not in f"{node.record()}{caplog.text}"


def test_a_token_is_kept_until_it_is_old_or_refused(open_node, bank, open_service):
    issuer = open_service(grant("first"), grant("second"), grant("third"))
    node = open_node(model(line(http("pay"))), oauth=oauth(issuer, scope="pay"))
    for _ in range(4):
        node.start("p")
    wait_until(lambda: not node.steps())
    node.skip_to(node.clock.now() + timedelta(seconds=90))
    bank.script = [reply(401), reply()]
    node.start("p")
    node.skip_to(wait_until(lambda: node.steps()[0].available_at if len(bank.seen) > 4 else None))
    bank.wait_for(6)
    tokens = [seen.headers["Authorization"].removeprefix("Bearer ") for seen in bank.seen]
    assert tokens == [*["first"] * 4, "second", "third"]
    asked = issuer.seen[0]
    assert asked.body == b"grant_type=client_credentials&scope=pay"
    assert b64decode(asked.headers["Authorization"][6:]).decode() == f"me:{quote_plus(SECRET)}"


def test_the_client_secret_can_go_in_the_body(open_node, bank, open_service):
    issuer = open_service(grant("first"))
    open_node(model(line(http("pay"))), oauth=oauth(issuer, secret_in="body")).start("p")
    bank.wait_for(1)
    assert parse_qs(issuer.seen[0].body.decode())["client_secret"] == [SECRET]
    assert "Authorization" not in issuer.seen[0].headers


@pytest.mark.parametrize(
    ("act", "said"),
    [
        (drop, "did not answer"),
        (reply(401, {"error": "invalid_client", "error_description": SECRET}), "invalid_client"),
        (reply(500, SECRET.encode()), "answered 500"),
        (grant("two\r\nlines"), "no usable token"),
    ],
)
def test_a_failure_to_get_a_token_is_not_done(open_node, bank, open_service, act, said):
    node = open_node(model(line(http("pay"))), oauth=oauth(open_service(act)))
    node.start("p")
    assert (node.failure()["outcome"], bank.seen) == ("not-done", [])
    assert said in node.failure()["cause"]
    assert "3cret" not in str(node.record())


@pytest.mark.parametrize(
    ("secret", "said"),
    [
        ({"token_env": "UNSET"}, "'bank' takes its secret from the environment variable UNSET"),
        ({"oauth": OAuth("http://127.0.0.1", "me", "UNSET")}, "UNSET, which is not set"),
        ({"token_env": "WORDY"}, "without the word Bearer"),
    ],
)
def test_a_missing_secret_stops_the_start(monkeypatch, secret, said):
    monkeypatch.delenv("UNSET", raising=False)
    monkeypatch.setenv("WORDY", "Bearer abc")
    settings = Settings(services={"bank": Service("http://127.0.0.1", **secret)})
    with Kit(settings=settings) as kit, pytest.raises(Invalid, match=said):
        Background(kit.engine)
