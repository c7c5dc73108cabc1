import pytest

from amends.webapp import Demo, create_app
from tests.support.admin import change_user, find_user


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
    assert agent.get(f"/tasks/{task.case_id}/{task.step}").status_code == 404
    response = agent.post(f"/tasks/{task.case_id}/{task.step}", {"field.decision": "approve"})
    assert response.status_code == 404
    assert "Ada Example" not in response.text


def test_the_first_approver_is_barred_from_the_second_approval(office, visit):
    first, clerk = office.claim_to_approve("4711", damage=20000), visit("clerk")
    clerk.post(f"/tasks/{first.case_id}/{first.step}", {"field.decision": "approve"})
    second = f"/tasks/{first.case_id}/{office.step_at(first.case_id, 'second_approval').step}"
    assert second not in clerk.get("/tasks").text
    assert second in visit("colleague").get("/tasks").text
    assert clerk.get(second).status_code == 403
    assert clerk.post(second, {"field.secondDecision": "approve"}).status_code == 403
    assert visit("lead").post(f"{second}/assign", {"assignee": "clerk"}).status_code == 403


def test_a_change_to_an_account_holds_at_once(office, visit):
    office.claim_to_approve("4711")
    agent = visit("agent")
    change_user(office.engine, "agent", groups=["clerks"])
    assert "4711" in agent.read("/tasks")
    change_user(office.engine, "agent", disabled=True)
    assert agent.get("/tasks").location.startswith("/sign-in")
    change_user(office.engine, "agent", disabled=False)
    assert agent.get("/tasks").location.startswith("/sign-in")


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_the_demo_answers_to_loopback_and_offers_only_its_own_users(office, visit):
    assert visit().post("/demo/sign-in", {"name": "lead"}).status_code == 404
    office.app = create_app(
        office.engine, demo=Demo(office.clock.advance, [find_user(office.engine, "lead")])
    )
    for host, status in [("localhost:81", 200), ("127.0.0.1", 200), ("a.test", 400)]:
        assert visit().get("/sign-in", headers={"Host": host}).status_code == status
    assert visit().post("/demo/sign-in", {"name": "admin"}).status_code == 404
    assert "Overview" in visit().send("/demo/sign-in", {"name": "lead"})
