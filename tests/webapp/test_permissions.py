import pytest

from amends.webapp import Demo, accounts, create_app
from tests.support.office import PEOPLE

ANYONE = {None, *PEOPLE}
PAGES = set(PEOPLE) - {"service"}
WORKERS = {"admin", "lead", "clerk", "colleague", "agent"}
LEADS = {"admin", "lead"}
OVERSEERS = LEADS | {"auditor"}
# Written apart from the app's own table, so that a change to either is noticed.
EXPECTED = [
    (ANYONE, "static sessions.health sessions.sign_in sessions.sign_out sessions.setup"),
    (ANYONE, "callbacks.receive"),
    (PAGES, "sessions.home processes.index"),
    (WORKERS | {"auditor"}, "tasks.index tasks.show cases.index cases.show cases.diagram"),
    (WORKERS, "tasks.complete tasks.claim tasks.release cases.record processes.start"),
    (OVERSEERS, "overview.show overview.steps cases.export topics.index messages.index"),
    (OVERSEERS, "incidents.index incidents.show incidents.group"),
    (LEADS, "steering.undo steering.decide steering.correct tasks.assign messages.correct_key"),
    (LEADS, "incidents.resolve incidents.resolve_group topics.pause topics.resume"),
    (OVERSEERS | {"modeler"}, "versions.show versions.diagram versions.download"),
    (WORKERS, "mail.edit"),
    (OVERSEERS, "webhooks.index"),
    (LEADS, "webhooks.send_again webhooks.discard"),
    ({"admin", "modeler"}, "processes.upload"),
    ({"admin", "auditor"}, "users.index"),
    ({"admin"}, "users.create users.edit"),
]
ARGUMENTS = {
    "case_id": "0" * 26,
    "job_id": "none",
    "step": 1,
    "number": 1,
    "message_id": 1,
    "version_id": 1,
    "key": "claim",
    "token": "none",
    "webhook": "none",
    "decision": "suspend",
    "filename": "amends.css",
}


def test_every_route_with_every_role_and_none(office, visit):
    allowed = {endpoint: who for who, endpoints in EXPECTED for endpoint in endpoints.split()}
    assert set(allowed) == set(office.app.view_functions)
    for rule in office.app.url_map.iter_rules():
        _, path = rule.build({name: ARGUMENTS[name] for name in rule.arguments})
        for method in rule.methods - {"HEAD", "OPTIONS"}:
            for name in ANYONE:
                visitor = visit(name)
                with visitor.get(path) if method == "GET" else visitor.post(path) as response:
                    if name is None:
                        refused = (response.location or "").startswith("/sign-in")
                        refused &= rule.endpoint != "sessions.sign_out"
                    else:
                        refused = response.status_code == 403 and "Your roles" in response.text
                    assert refused == (name not in allowed[rule.endpoint]), (name, method, path)
                    assert response.status_code < 500


def test_a_route_that_names_no_permission_is_refused(office, visit):
    office.app.add_url_rule("/forgotten", "forgotten", lambda: "secret")
    assert visit("admin").get("/forgotten").status_code == 403


def test_staff_see_only_the_processes_of_their_groups(office, visit):
    task = office.claim_to_approve("4711")
    clerk, agent = visit("clerk"), visit("agent")
    assert "4711" in clerk.read("/cases")
    assert "4711" in clerk.read("/tasks")
    for path in ("/cases", "/cases?process=claim", "/cases?q=47", "/tasks", "/tasks?show=all"):
        assert "4711" not in agent.read(path)
    case = f"/cases/{task.case_id}"
    for path in (case, f"{case}/diagram", f"{case}/record/1", "/processes/claim/start"):
        assert agent.get(path).status_code == 404
    assert agent.get(f"/tasks/{task.case_id}/{task.step}").status_code == 403
    response = agent.post(f"/tasks/{task.case_id}/{task.step}", {"field.decision": "approve"})
    assert response.status_code == 403
    assert "Ada Example" not in response.text


def test_the_first_approver_is_barred_from_the_second_approval(office, visit):
    first, clerk = office.claim_to_approve("4711", damage=20000), visit("clerk")
    clerk.post(f"/tasks/{first.case_id}/{first.step}", {"field.decision": "approve"})
    second = f"/tasks/{first.case_id}/{office.step_at(first.case_id, 'second_approval').step}"
    assert "second approval" not in clerk.read("/tasks")
    assert "second approval" in visit("colleague").read("/tasks")
    assert clerk.get(second).status_code == 403
    assert clerk.post(second, {"field.secondDecision": "approve"}).status_code == 403
    assert visit("lead").post(f"{second}/assign", {"assignee": "clerk"}).status_code == 403


def test_a_change_to_an_account_holds_at_once(office, visit):
    office.claim_to_approve("4711")
    agent, database = visit("agent"), office.engine.database
    accounts.change_user(database, "agent", groups=["clerks"])
    assert "4711" in agent.read("/tasks")
    accounts.change_user(database, "agent", disabled=True)
    assert agent.get("/tasks").location.startswith("/sign-in")
    accounts.change_user(database, "agent", disabled=False)
    assert agent.get("/tasks").location.startswith("/sign-in")


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_the_demo_answers_to_loopback_and_offers_only_its_own_users(office, visit):
    assert visit().post("/demo/sign-in", {"name": "lead"}).status_code == 404
    office.app = create_app(office.engine, demo=Demo(office.clock, ["lead"]))
    for host, status in [("localhost:81", 200), ("127.0.0.1", 200), ("a.test", 400)]:
        assert visit().get("/sign-in", headers={"Host": host}).status_code == status
    assert visit().post("/demo/sign-in", {"name": "admin"}).status_code == 404
    assert "Overview" in visit().send("/demo/sign-in", {"name": "lead"})
