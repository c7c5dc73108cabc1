"""What HTTP steps, webhooks and OpenID Connect share: trust, proxies, deadlines and limits."""

import base64
import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing
from select import select
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest
from joserfc import jwt
from joserfc.jwk import ECKey

from amends.engine.feed.endpoint import Endpoint
from amends.engine.outbound import NoReply, Outbound
from amends.engine.settings import Settings
from amends.engine.settings.oidc import Oidc
from amends.engine.settings.receivers import Webhook
from amends.webapp import oidc_provider
from amends.webapp.oidc import CALLBACK_PATH
from tests.support.certificates import Authority
from tests.support.diagrams import line, model
from tests.support.office import open_office
from tests.support.services import ScriptedService, http, reply, running, trickle


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("SECRET", base64.b64encode(bytes(32)).decode())


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path)


@pytest.fixture
def secure(stack, authority):
    return stack.enter_context(running(authority.secure(ScriptedService())))


@pytest.fixture
def open_browser(stack, tmp_path):
    def open_browser(issuer):
        oidc = Oidc(issuer, "amends", "SECRET", roles={"clerk": "staff"})
        settings = Settings(public_url="http://localhost", oidc=oidc)
        office = open_office(f"sqlite:///{tmp_path / 'a.db'}", demo=False, settings=settings)
        return stack.enter_context(office).app.test_client()

    return open_browser


def discovery(issuer):
    said = {name: f"{issuer}/{name}" for name in ("authorization_endpoint", "token_endpoint")}
    said |= {"issuer": issuer, "jwks_uri": f"{issuer}/keys"}
    return reply(200, said | {"id_token_signing_alg_values_supported": ["ES256"]})


def begin_sign_in(browser):
    """The address that the provider would send the browser back to, and the nonce."""
    asked = parse_qs(urlsplit(browser.get("/sign-in/oidc").location).query)
    return f"{CALLBACK_PATH}?code=c&state={asked['state'][0]}", asked["nonce"][0]


def post_event(url):
    with closing(Endpoint("mail", Webhook(url, "SECRET"))) as endpoint:
        return endpoint.post("1", b"{}")


def send(url, seconds=0.3, content=b""):
    request = httpx.Request("POST", url, content=content)
    return Outbound(seconds, 1000, use_proxy=True).send(request, may_reuse=False)


def test_one_setting_makes_all_three_trust_a_private_ca(
    secure, authority, open_node, open_browser, monkeypatch
):
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.file))
    node = open_node(model(line(http("pay"))), url=secure.url)
    node.start("p")
    node.reaches("completed")

    assert post_event(f"{secure.url}/hook") is None

    secure.script, browser = [discovery(secure.url)], open_browser(secure.url)
    callback, nonce = begin_sign_in(browser)
    key, now = ECKey.generate_key(auto_kid=True), int(time.time())
    said = {"iss": secure.url, "aud": "amends", "iat": now, "exp": now + 60, "nonce": nonce}
    said |= {"sub": "1", "preferred_username": "ada", "roles": ["clerk"]}
    id_token = jwt.encode({"alg": "ES256", "kid": key.kid}, said, key, ["ES256"])
    secure.script = [
        reply(200, {"access_token": "a", "id_token": id_token}),
        reply(200, {"keys": [key.as_dict(private=False)]}),
    ]
    assert [browser.get(callback).status_code for _ in range(2)] == [303, 403]
    paths = "/pay /hook /.well-known/openid-configuration /token_endpoint /keys"
    assert [seen.path for seen in secure.seen] == paths.split()


def test_none_of_the_three_trusts_an_unknown_ca(secure, open_node, open_browser, caplog):
    node = open_node(model(line(http("pay"))), url=secure.url)
    node.start("p")
    assert node.failure()["outcome"] == "not-done"
    assert open_browser(secure.url).get("/sign-in/oidc").status_code == 502
    for cause in (node.failure()["cause"], post_event(secure.url).cause, caplog.text):
        assert "CERTIFICATE_VERIFY_FAILED" in cause
    assert secure.seen == []


def test_a_certificate_must_be_for_the_host_that_was_named(secure, authority, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.file))
    with pytest.raises(NoReply, match="mismatch"):
        send(secure.url.replace("127.0.0.1", "localhost"), 10)


@pytest.mark.parametrize(
    "act",
    [
        trickle(b"HTTP/1.1 200 OK\r\nEndless: "),
        reply(200, {"padding": "x" * 2**20}),
        reply(200, b"<html>"),
        reply(200, []),
        reply(302, {}, Location="/elsewhere"),
        reply(503, {}),
    ],
    ids=["dripping", "too large", "not JSON", "not an object", "redirect", "down"],
)
def test_an_unusable_answer_of_the_identity_provider_is_a_bad_gateway(
    bank, open_browser, monkeypatch, act
):
    monkeypatch.setattr(oidc_provider, "_CALL_SECONDS", 1)
    bank.script, browser = [act, discovery(bank.url), act], open_browser(bank.url)
    assert browser.get("/sign-in/oidc").status_code == 502
    callback, _ = begin_sign_in(browser)
    assert (browser.get(callback).status_code, len(bank.seen)) == (502, 3)


def test_signing_in_needs_no_second_http_library():
    code = "import sys, amends.webapp.oidc_provider; sys.exit('requests' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_webhooks_and_sign_in_use_the_proxy_of_the_environment(
    bank, open_service, open_browser, monkeypatch
):
    proxy = open_service(reply(), discovery(bank.url))
    monkeypatch.setenv("HTTP_PROXY", proxy.url.replace("//", "//me:mine@"))
    assert post_event(f"{bank.url}/hook") is None
    begin_sign_in(open_browser(bank.url))
    assert (len(proxy.seen), proxy.seen[0].path, bank.seen) == (2, f"{bank.url}/hook", [])
    assert proxy.seen[0].headers["Proxy-Authorization"] == "Basic bWU6bWluZQ=="
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    assert post_event(bank.url) is None
    assert (len(proxy.seen), len(bank.seen)) == (2, 1)


def test_https_goes_through_a_tunnel(secure, authority, stack, monkeypatch):
    def tunnel(connection):
        with socket.create_connection(secure.server_address) as server:
            connection.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {server: connection.request, connection.request: server}
            while data := (ready := select(other, [], [])[0][0]).recv(65536):
                other[ready].sendall(data)

    proxy = stack.enter_context(running(ScriptedService(tunnel)))
    monkeypatch.setenv("HTTPS_PROXY", proxy.url)
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.file))
    assert post_event(secure.url) is None
    assert [seen.method for seen in (*proxy.seen, *secure.seen)] == ["CONNECT", "POST"]


def test_an_unusable_proxy_is_a_failure_that_hides_its_password(bank, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", bank.url.replace("http://", "ftp://me:mine@"))
    cause = post_event(bank.url).cause
    assert ("proxy" in cause, "mine" in cause, bank.seen) == (True, False, [])


def test_the_deadline_covers_the_name_look_up(bank, stack, monkeypatch):
    done = threading.Event()
    stack.callback(done.set)
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: done.wait(30))
    with pytest.raises(NoReply, match="time-out") as raised:
        send(bank.url)
    assert not raised.value.was_sent


def test_the_deadline_covers_sending(stack):
    deaf = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
    with pytest.raises(NoReply, match="time-out") as raised:
        send(f"http://127.0.0.1:{deaf.getsockname()[1]}", content=bytes(2**25))
    assert raised.value.was_sent


def test_the_next_address_of_a_name_is_tried(bank, monkeypatch):
    real = socket.getaddrinfo

    def look_up(host, port, *more, **options):
        if host == "first":
            raise ConnectionRefusedError
        if host == "bank.test":
            return [(0, 0, 0, "", (ip, port)) for ip in ("first", "127.0.0.1")]
        return real(host, port, *more, **options)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    assert send(f"http://bank.test:{bank.server_port}", 10).status == 200
