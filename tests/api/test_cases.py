from datetime import timedelta
from decimal import Decimal
from io import BytesIO

import pytest

from tests.support.admin import create_user
from tests.support.diagrams import catch, job, line, model, signal
from tests.support.office import CLAIM


def upload(content, name="model.bpmn"):
    return {"data": {"files": (BytesIO(content), name)}}


def test_a_case_from_start_to_end(admin):
    case = admin.start("order", "A-1", amount=Decimal("19.90"))
    (first,) = admin.claim("reserve")
    assert (first["case_id"], first["variables"]) == (case, {"amount": Decimal("19.90")})
    assert admin.post(f"/jobs/{first['id']}/extend", {"lease_seconds": 60}) == {
        "applied": True,
        "lease_ends_at": "2030-03-04T09:01:00Z",
    }
    answer = {"type": "complete", "job_id": first["id"], "variables": {"held": True}}
    stray = {"type": "complete", "job_id": "none"}
    told = admin.post(
        "/jobs/answers", {"answers": [answer, stray], "claim": {"worker": "w", "topics": ["pay"]}}
    )
    assert told["results"][0]["result"] == {"applied": True}
    assert told["results"][1]["problem"]["status"] == 404
    assert admin.post(f"/jobs/{first['id']}/complete") == {"applied": False}
    admin.post(f"/jobs/{told['jobs'][0]['id']}/complete")
    assert [step["element"] for step in admin.get(f"/cases/{case}/steps")["items"]] == ["wait"]
    assert admin.get("/overview")["open_cases"] == {"order": 1, "refund": 0, "review": 0}
    assert len(admin.get("/overview/steps?process=order&element=wait")["items"]) == 1
    assert admin.post("/messages", {"name": "shipped", "key": "A-1"})["case_id"] == case
    assert admin.get(f"/cases/{case}")["state"] == "completed"
    assert admin.get(f"/cases/{case}/export")["variables"]["held"] is True
    events, history = admin.get("/events")["events"], admin.get(f"/cases/{case}/history")["items"]
    assert len(events) == len(history) > 3


def test_an_unknown_outcome_needs_a_confirmed_retry(admin):
    case = admin.start("order")
    admin.post(f"/jobs/{admin.claim('reserve')[0]['id']}/complete")
    admin.post(f"/jobs/{admin.claim('pay')[0]['id']}/fail", {"outcome": "unknown", "cause": "Lost"})
    (incident,) = admin.get("/incidents?process=order")["items"]
    assert admin.get("/incidents?process=refund")["items"] == []
    assert admin.get("/incidents/groups")["items"][0]["size"] == 1
    path, retry = f"/incidents/{case}/{incident['number']}", {"action": "retry", "reason": "Asked"}
    keys = [{name: incident[name] for name in ("case_id", "step", "number")}]
    (result,) = admin.post("/incidents/resolve", {"incidents": keys, **retry})["results"]
    assert result["problem"]["code"] == "needs-confirmation"
    assert admin.post(f"{path}/resolve", retry, status=409)["code"] == "needs-confirmation"
    admin.post(f"{path}/resolve", {**retry, "confirmed": True})
    assert admin.get(path)["action"] == "retry"
    assert admin.claim("pay")[0]["attempt"] == 2


def test_steering(admin):
    case, why = admin.start("order"), {"reason": "Asked"}
    admin.post(f"/cases/{case}/suspend", why)
    assert admin.claim("reserve") == []
    admin.call("PATCH", f"/cases/{case}/variables", {**why, "variables": {"n": 2}})
    admin.post(f"/cases/{case}/resume", why)
    admin.post("/topics/pause", {"topic": "reserve", **why})
    assert admin.claim("reserve") == []
    assert admin.get("/topics")["items"][0]["pause"]["reason"] == "Asked"
    admin.post("/topics/resume", {"topic": "reserve"})
    (held,) = admin.claim("reserve")
    assert held["variables"] == {"n": 2}
    admin.post(f"/jobs/{held['id']}/complete")
    assert admin.get(f"/cases/{case}/undo")["without_handler"][0]["element"] == "reserve"
    admin.post(f"/cases/{case}/undo", why)
    assert admin.get(f"/cases/{case}")["state"] == "compensated"


def test_kept_messages_and_signals(site, admin):
    site.engine.deploy([model(line(catch("hear", signal("stop"))), key="listener")])
    admin.start("listener")
    assert admin.post("/signals", {"name": "stop"}) == {"listeners": 1}
    case = admin.start("refund", "R-1")
    admin.post(f"/jobs/{admin.claim('reserve')[0]['id']}/complete")
    assert admin.post("/messages", {"name": "returned", "key": "R1"})["outcome"] == "kept"
    (kept,) = admin.get("/messages")["items"]
    assert admin.post(f"/messages/{kept['id']}/redirect", {"key": "R-1"})["case_id"] == case


def test_deploying(admin):
    content = model(line(job("a")), key="new").content
    assert admin.post("/deployments", **upload(content))["processes"][0]["is_new"]
    assert admin.get("/processes/new/versions")["items"][0]["version"] == 1
    with admin.send("GET", "/processes/new/versions/1/file") as response:
        assert response.data == content
    refusal = admin.post("/deployments", status=422, **upload(b"<nonsense", "bad.bpmn"))
    assert refusal["findings"][0]["file"] == "bad.bpmn"


def test_a_task_is_for_its_candidates_or_an_admin_token(site, admin):
    create_user(site.engine, "ada", roles=["staff"], groups=["clerks"])
    ada, service = site.caller("staff", acts_as="ada"), site.caller("service")
    for _ in range(2):
        admin.start("review")
    first, second = (f"/tasks/{t['case_id']}/{t['step']}" for t in ada.get("/tasks")["items"])
    service.post(f"{first}/complete", status=403)
    ada.post(f"{first}/claim")
    assert ada.get(first)["assignee"] == "ada"
    assert len(ada.get("/tasks?show=held")["items"]) == 1
    ada.get("/tasks?show=all", status=403)
    ada.post(f"{first}/complete")
    admin.post(f"{second}/assign", {"assignee": "nobody"}, status=422)
    admin.post(f"{second}/complete")
    assert admin.get("/tasks")["items"] == []


def test_staff_are_held_to_the_form(site, admin):
    admin.post("/deployments", **upload(CLAIM.read_bytes()))
    create_user(site.engine, "ada", roles=["staff"], groups=["clerks"])
    ada, before = site.caller("staff", acts_as="ada"), site.rows()
    for variables, field in [
        ({"decision": "approve"}, "decision"),
        ({}, "claimNumber"),
    ]:
        refusal = ada.post("/cases", {"process": "claim", "variables": variables}, status=422)
        assert refusal["errors"][0]["pointer"] == f"#/variables/{field}"
    assert site.rows() == before


@pytest.mark.parametrize("path", ["/cases?", "/tasks?", "/cases?q=k&"])
def test_a_cursor_neither_skips_nor_repeats_while_the_list_changes(site, admin, path):
    started = [admin.start("review", f"k{n}") for n in range(4)]
    site.clock.advance(timedelta(seconds=1))
    started += [admin.start("review", f"k{n}") for n in range(4, 7)]
    seen, after = [], ""
    while after is not None:
        page = admin.get(f"{path}limit=2&after={after}")
        ids = [item.get("id") or item["case_id"] for item in page["items"]]
        admin.post(f"/cases/{ids[0]}/cancel", {"reason": "It leaves the list of tasks."})
        seen, after = seen + ids, page["next"]
    assert sorted(seen) == sorted(started)


def test_users_and_tokens(site, admin):
    admin.post("/users", {"name": "a/b", "roles": ["staff"]})
    assert admin.call("PATCH", "/users/a/b", {"groups": ["g"]})["groups"] == ["g"]
    assert [each["name"] for each in admin.get("/users")["items"]] == ["a/b"]
    made = admin.post("/tokens", {"name": "new", "role": "auditor"})
    auditor = type(admin)(site.app, made["secret"])
    assert "new" in [each["name"] for each in auditor.get("/tokens")["items"]]
    assert made["secret"] not in repr(site.rows())
    admin.call("DELETE", "/tokens/new")
    auditor.get("/tokens", status=401)
