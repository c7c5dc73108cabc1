import json
import re
from collections import defaultdict
from io import BytesIO

import pytest
from click.testing import CliRunner

from amends.cli.main import main
from tests.support.admin import change_user, create_user
from tests.support.api import Caller
from tests.support.diagrams import job, line, model
from tests.support.office import open_office
from tests.support.visitor import Visitor

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
WHY = {"reason": "Asked"}


@on_sqlite
def test_bearer_or_basic_and_nothing_else(site, admin):
    client = site.app.test_client()
    assert client.get("/api/v1/cases", auth=("anyone", admin.secret)).status_code == 200
    for header in ("", "Bearer", "Bearer amends_x", "Basic !", f"Digest {admin.secret}"):
        response = client.get("/api/v1/cases", headers={"Authorization": header})
        assert response.status_code == 401
        assert response.headers.getlist("WWW-Authenticate")[0].startswith("Bearer")
    bearer = {"Authorization": f"Bearer {admin.secret}"}
    assert client.get("/cases", headers=bearer).location.startswith("/sign-in")


@on_sqlite
def test_a_token_stops_with_the_account_that_it_acts_as(site):
    create_user(site.engine, "ada", roles=["staff"])
    ada = site.caller("staff", acts_as="ada")
    ada.get("/tasks")
    change_user(site.engine, "ada", disabled=True)
    ada.get("/tasks", status=401)


@on_sqlite
def test_the_command(site, database_url):
    def amends(*arguments):
        environment = {"AMENDS_DATABASE_URL": database_url}
        return CliRunner().invoke(main, ["token", *arguments], env=environment)

    printed = amends("create", "billing", "--role", "service", "--topic", "pay").stdout
    billing = Caller(site.app, printed.removesuffix("\n"))
    assert billing.claim("pay") == []
    assert "already" in amends("create", "billing", "--role", "admin").stderr
    assert json.loads(amends("list", "--json").stdout)[0]["topics"] == ["pay"]
    assert "billing" in amends("list").stdout
    amends("revoke", "billing")
    billing.get("/topics", status=401)


@on_sqlite
def test_the_page_shows_a_token_once_and_its_cookie_opens_no_api(database_url):
    with open_office(database_url, demo=False) as office:
        admin = Visitor(office, "admin")
        office.deploy_samples()
        form = {"name": "<b>", "role": "service", "topics": ["book-hotel", "pay-claim"]}
        page = admin.post("/tokens/new", form).text
        caller = Caller(office.app, re.search(r"amends_[\w-]{43}", page)[0])
        assert caller.claim("pay-claim") == []
        assert caller.secret not in admin.read("/tokens")
        assert admin.get("/api/v1/cases").status_code == 401
        admin.post("/tokens/revoke", {"name": "<b>"})
        caller.get("/cases", status=401)


def test_a_limit_on_topics_holds_for_claims_and_answers(site, admin):
    payer = site.caller("admin", topics=["pay"])
    admin.start("order")
    (held,), before = admin.claim("reserve"), site.rows()
    payer.post("/jobs/claim", {"worker": "w", "topics": ["pay", "reserve"]}, status=403)
    for kind, body in [
        ("complete", {}),
        ("extend", {}),
        ("fail", {"outcome": "not-done"}),
        ("error", {"code": "NO"}),
    ]:
        payer.post(f"/jobs/{held['id']}/{kind}", body, status=403)
        told = payer.post(
            "/jobs/answers", {"answers": [{"type": kind, "job_id": held["id"], **body}]}
        )
        assert told["results"][0]["problem"]["status"] == 403
    payer.post("/topics/pause", {"topic": "reserve", **WHY}, status=403)
    payer.post("/tokens", {"name": "wider", "role": "admin"}, status=403)
    assert [each["topic"] for each in payer.get("/topics")["items"]] == ["pay"]
    assert site.rows() == before


def test_a_limit_on_processes_holds_on_every_route(site, admin):
    limited = site.caller("admin", processes=["refund"])
    waiting, failed, free = (admin.start("order", f"order-{n}") for n in range(3))
    review = admin.post("/cases", {"process": "review"})
    for case in (waiting, failed):
        key = admin.get(f"/cases/{case}")["business_key"]
        admin.post(f"/jobs/{admin.claim('reserve', business_key=key)[0]['id']}/complete")
        (held,) = admin.claim("pay")
        answer = ("complete", {}) if case == waiting else ("fail", {"outcome": "unknown"})
        admin.post(f"/jobs/{held['id']}/{answer[0]}", answer[1])
    (incident,) = admin.get("/incidents")["items"]

    description = admin.get("/openapi.json")
    values = defaultdict(lambda: 1, case_id=failed, number=incident["number"], key="order")
    for template, methods in description["paths"].items():
        if "get" in methods:
            path = template.format_map(values)
            query = "?process=order&element=wait" if path == "/overview/steps" else ""
            with limited.send("GET", path + query) as response:
                if response.status_code == 200:
                    assert not re.search("order|review|pay", response.text), path
                else:
                    assert response.status_code in (403, 404, 422), path

    before = site.rows()
    task = f"/tasks/{review['id']}/{review['waits_at'][0]['step']}"
    wait = admin.get(f"/cases/{waiting}/steps")["items"][0]["step"]
    for path, body in [
        ("/cases", {"process": "order"}),
        ("/messages", {"name": "shipped", "key": "order-0"}),
        ("/messages", {"name": "shipped", "key": "to be kept"}),
        (f"/cases/{waiting}/steps/{wait}/message", {}),
        ("/signals", {"name": "any"}),
        ("/topics/pause", {"topic": "reserve", **WHY}),
        (f"/jobs/{held['id']}/complete", {}),
        *((f"/cases/{free}/{action}", WHY) for action in ("suspend", "cancel", "undo")),
        *((f"{task}/{action}", {}) for action in ("claim", "complete")),
    ]:
        with limited.send("POST", path, body) as response:
            assert response.status_code == 403 or "There is no case" in response.text, path
    limited.post(
        f"/incidents/{failed}/{incident['number']}/resolve", {"action": "skip", **WHY}, status=404
    )
    other = BytesIO(model(line(job("a")), key="order").content)
    limited.post("/deployments", data={"files": (other, "a.bpmn")}, status=403)
    assert limited.claim("reserve") == limited.claim("reserve", process="order") == []
    assert site.rows() == before

    own = limited.start("refund")
    assert [each["case_id"] for each in limited.claim("reserve", limit=5)] == [own]
    assert limited.post("/messages", {"name": "returned", "key": "later"})["outcome"] == "kept"
