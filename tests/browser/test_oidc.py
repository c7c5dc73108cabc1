"""People and services that come through a real OpenID Connect provider."""

import time
from contextlib import ExitStack
from urllib.parse import parse_qs, urlsplit

import msgspec
import pytest
from flask import Flask
from joserfc import jws, jwt
from joserfc.jwk import OctKey, RSAKey
from joserfc.util import json_b64encode
from playwright.sync_api import expect

from amends.engine.access import oidc_claims
from amends.engine.errors import Conflict, Forbidden
from amends.engine.operations import accounts
from amends.engine.settings import Settings
from amends.engine.settings.oidc import Oidc
from amends.webapp import oidc, oidc_provider
from tests.support.admin import change_user, door, find_user
from tests.support.identity_provider import AUDIENCE, IdentityProvider, running
from tests.support.office import open_office
from tests.support.ports import free_port
from tests.support.serving import serving

ENTRA_GROUP = "5b0c8f0e-7d0a-4c56-9a3e-0f1d2c3b4a59"
ENTRA = f'roles = {{"Amends.Staff" = "staff"}}\ngroups = {{{ENTRA_GROUP} = "clerks"}}'
KEYCLOAK = 'roles_claim = "realm_access.roles"\nroles = {clerk = "staff", boss = "lead"}'
ADA = {"preferred_username": "ada", "realm_access": {"roles": ["clerk", "admin"]}}


@pytest.fixture
def address():
    return f"http://127.0.0.1:{free_port()}"


@pytest.fixture
def provider(node, tmp_path, address):
    provider = IdentityProvider(tmp_path / "provider.json", address + oidc.CALLBACK_PATH)
    with ExitStack() as provider.process:
        provider.process.enter_context(running(node, provider))
        yield provider


@pytest.fixture
def shape():
    return KEYCLOAK


@pytest.fixture
def office(provider, address, shape, tmp_path, monkeypatch):
    monkeypatch.setenv("OIDC_SECRET", provider.secret)
    text = f"""
        public_url = "{address}"
        [oidc]
        issuer = "{provider.issuer}"
        client_id = "amends"
        client_secret_env = "OIDC_SECRET"
        audience = "{AUDIENCE}"
        services.billing = {{subject = "billing", processes = ["claim"]}}
        {shape}
    """
    settings = msgspec.toml.decode(text, type=Settings)
    with (
        open_office(f"sqlite:///{tmp_path / 'a.db'}", demo=False, settings=settings) as office,
        serving(office.app, urlsplit(address).port),
    ):
        office.deploy_samples()
        yield office


@pytest.fixture
def sign_in(office, page, address):
    def sign_in(subject, path="/tasks"):
        page.context.clear_cookies()
        page.goto(address + path)
        page.get_by_role("link", name="Sign in with").click()
        page.get_by_label("Subject").fill(subject)
        page.get_by_role("button", name="Go on").click()
        page.wait_for_url(f"{address}/**")
        return page.locator("main")

    return sign_in


@pytest.mark.parametrize(
    ("shape", "said"),
    [
        (KEYCLOAK, ADA | {"groups": ["/clerks", "Sales\xa0team", "x" * 300]}),
        (ENTRA, ADA | {"roles": ["Amends.Staff", "admin"], "groups": [ENTRA_GROUP, "leads"]}),
    ],
    ids=["Keycloak", "Entra ID"],
)
def test_roles_and_groups_come_from_the_claims(office, provider, sign_in, page, said):
    office.claim_to_approve("4711")
    provider.knows(one=said)
    expect(sign_in("one", "/cases?q=4")).to_contain_text("4711")
    ada = find_user(office.engine, "ada")
    assert (ada.roles, ada.groups) == (("staff",), ("clerks",))


def test_an_identity_is_its_subject_and_never_a_name(office, provider, sign_in):
    boss = {"realm_access": {"roles": ["boss"]}}
    provider.knows(one=ADA, two=ADA, three=ADA | {"preferred_username": "Admin"})
    expect(sign_in("one")).to_contain_text("Tasks")
    for subject in ("two", "three"):
        expect(sign_in(subject)).to_contain_text("belongs to another account")
    provider.knows(one=boss | {"preferred_username": "admin"})
    expect(sign_in("one", "/overview")).to_contain_text("Overview")
    assert find_user(office.engine, "ada").roles == ("lead",)
    assert not find_user(office.engine, "admin").is_external
    with pytest.raises(Conflict, match="identity provider keeps"):
        change_user(office.engine, "ada", password="a long password")
    with pytest.raises(Conflict, match="identity provider keeps"):
        accounts.make_reset_link(door(office.engine), "ada")
    provider.knows(one={"preferred_username": "ada"})
    expect(sign_in("one")).to_contain_text("no role here")
    assert find_user(office.engine, "ada").roles == ()
    provider.knows(one=ADA)
    change_user(office.engine, "ada", disabled=True)
    expect(sign_in("one")).to_contain_text("is disabled")


@pytest.mark.parametrize("changed", [None, "state", "nonce", "code_verifier"])
def test_an_answer_to_another_request_signs_nobody_in(office, provider, page, address, changed):
    provider.knows(one=ADA)
    client = office.app.test_client()
    asked = client.get("/sign-in/oidc?moved=1").location
    assert parse_qs(urlsplit(asked).query)["code_challenge_method"] == ["S256"]
    page.goto(asked)
    page.get_by_label("Subject").fill("one")
    page.get_by_role("button", name="Go on").click()
    expect(page.get_by_role("alert")).to_contain_text("did not confirm")  # It never asked.
    with client.session_transaction() as session:
        [kept] = [name for name in session if name.startswith("_state")]
        if changed == "state":
            del session[kept]
        elif changed:
            session[kept]["data"][changed] = "x" * 48
            session.modified = True
    answer = client.get(page.url.removeprefix(address))
    assert answer.status_code == (403 if changed else 303)


def test_a_service_presents_a_token_of_the_provider(office, provider, monkeypatch):
    def status(token, path="/api/v1/overview"):
        headers = {"Authorization": f"Bearer {token}"}
        return office.app.test_client().get(path, headers=headers).status_code

    def signed(key=provider.key, alg="RS256", kid=provider.key.kid, **changes):
        said = {name: value for name, value in (good | changes).items() if value is not None}
        return jwt.encode({"alg": alg, "kid": kid}, said, key)

    token = provider.access_token("billing")
    good = jwt.decode(token, provider.key).claims
    assert (status(token), status(signed())) == (200, 200)
    assert status(token, "/api/v1/trends?process=trip") == 404
    assert status(token, "/api/v1/users") == 403
    payload = jws.extract_compact(token.encode()).segments["payload"].decode()
    for bad in (
        provider.access_token("stranger"),
        signed(iss="http://127.0.0.1"),
        signed(aud="amends"),
        signed(aud=None),
        signed(exp=int(time.time()) - 100),
        signed(exp=None),
        signed(nbf=int(time.time()) + 1000),
        signed(RSAKey.generate_key(2048)),
        signed(kid="unknown"),
        signed(OctKey.import_key(provider.key.as_dict()["n"]), "HS256"),
        *(f"{json_b64encode(head).decode()}.{payload}." for head in ({"alg": "none"}, {"alg": []})),
        *("nonsense", "a.b.c", "W10.W10.W10", "MQ.MQ.MQ"),
    ):
        assert status(bad) == 401, bad

    provider.process.close()
    monkeypatch.setattr(oidc_provider, "ASK_AGAIN_SECONDS", 0)
    assert (status(signed(kid="unknown")), status(token)) == (401, 200)


def test_a_new_key_is_fetched_and_the_old_one_forgotten(office, provider, node, monkeypatch):
    def status(token):
        headers = {"Authorization": f"Bearer {token}"}
        return office.app.test_client().get("/api/v1/overview", headers=headers).status_code

    monkeypatch.setattr(oidc_provider, "ASK_AGAIN_SECONDS", 0)
    old = provider.access_token("billing")
    assert status(old) == 200
    provider.process.close()
    provider.key = RSAKey.generate_key(2048, auto_kid=True)
    provider.knows()
    with running(node, provider):
        assert (status(provider.access_token("billing")), status(old)) == (200, 401)


def test_groups_that_entra_id_left_out_are_not_taken_for_none():
    with pytest.raises(Forbidden, match="too long"):
        oidc_claims.groups(Oidc("https://login.test"), {"_claim_names": {"groups": "src1"}})


def test_a_sign_in_that_begins_under_another_host_name_ends_under_the_public_one(
    office, provider, page, address
):
    provider.knows(one=ADA)
    page.goto(address.replace("127.0.0.1", "localhost") + "/tasks")
    page.get_by_role("link", name="Sign in with").click()
    page.get_by_label("Subject").fill("one")
    page.get_by_role("button", name="Go on").click()
    page.wait_for_url(f"{address}/tasks")


def test_a_provider_that_answers_with_a_page_is_named_as_the_cause(tmp_path, monkeypatch):
    monkeypatch.setenv("OIDC_SECRET", "secret")
    other_site = Flask("other site")
    other_site.add_url_rule("/<path:path>", view_func=lambda path: "<h1>Down for maintenance</h1>")
    with serving(other_site) as issuer:
        text = f"""
            public_url = "http://localhost"
            [oidc]
            issuer = "{issuer}"
            client_id = "amends"
            client_secret_env = "OIDC_SECRET"
            {KEYCLOAK}
        """
        settings = msgspec.toml.decode(text, type=Settings)
        with open_office(f"sqlite:///{tmp_path / 'a.db'}", demo=False, settings=settings) as office:
            answer = office.app.test_client().get("/sign-in/oidc")
    assert (answer.status_code, "identity provider did not answer" in answer.text) == (502, True)
