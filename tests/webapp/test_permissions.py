import pytest

from amends.webapp import Demo, create_app
from tests.support.admin import change_user, create_token, find_user
from tests.support.office import PEOPLE

ANYONE = {None, *PEOPLE}
PAGES = set(PEOPLE) - {"service"}
WORKERS = {"admin", "lead", "clerk", "colleague", "agent"}
LEADS = {"admin", "lead"}
OVERSEERS = LEADS | {"auditor"}
SENDERS, READERS = LEADS | {"service"}, OVERSEERS | {"service"}
# Written apart from the app's own table, so that a change to either is noticed.
# `x.*` stands for the routes of x that no row names.
EXPECTED = [
    (ANYONE, "static sessions.sign_in sessions.sign_out sessions.setup"),
    (ANYONE, "monitoring.alive monitoring.ready"),
    (ANYONE, "callbacks.receive status.show"),
    (PAGES, "sessions.home processes.index"),
    (WORKERS | {"auditor"}, "tasks.index tasks.show cases.index cases.show cases.diagram"),
    (WORKERS, "tasks.complete cases.record processes.start absence.edit drafts.save"),
    (WORKERS, "holding.claim holding.release holding.hand_over holding.follow_up"),
    (WORKERS, "notes.add notes.remove status.create status.revoke"),
    (WORKERS | {"auditor"}, "tasks.news notes.download"),
    (OVERSEERS, "overview.show steps.index cases.export topics.index messages.index"),
    (OVERSEERS, "incidents.index incidents.show incidents.group"),
    (LEADS, "steering.undo steering.decide steering.correct holding.assign messages.correct_key"),
    (LEADS, "incidents.resolve incidents.resolve_group topics.pause topics.resume"),
    (OVERSEERS | {"modeler"}, "versions.show versions.diagram versions.download"),
    (OVERSEERS | {"modeler"}, "versions.compare"),
    ({"admin", "modeler"}, "versions.decide"),
    (OVERSEERS, "migrations.show"),
    (LEADS, "migrations.plan migrations.stop migrations.move"),
    (WORKERS, "mail.edit"),
    (OVERSEERS, "webhooks.index"),
    (LEADS, "webhooks.send_again webhooks.discard"),
    ({"admin", "modeler"}, "uploads.upload"),
    (OVERSEERS | {"modeler"}, "uploads.templates"),
    ({"admin", "auditor"}, "users.index"),
    ({"admin"}, "users.create users.edit"),
    (ANYONE, "sessions.to_provider sessions.from_provider account.reset account.display"),
    (PAGES, "account.password"),
    (OVERSEERS, "overview.workload trends.show"),
    (OVERSEERS, "exports.steps exports.cases exports.days exports.step_times"),
    (LEADS, "steps.act"),
    ({"admin", "auditor"}, "groups.index groups.grants"),
    ({"admin"}, "groups.edit groups.change_grant users.reset_link"),
    ({"admin", "auditor"}, "tokens.index"),
    ({"admin"}, "tokens.create tokens.revoke"),
    ({"admin"}, "erasure.erase"),
    # From here on, each person has a token of their role.
    ({"admin"}, "api_erasure.erase"),
    (READERS, "monitoring.metrics"),
    (ANYONE, "api_description.openapi api_description.docs"),
    ({"admin", "modeler"}, "api_processes.deploy api_processes.check camunda_definitions.deploy"),
    (READERS | {"modeler"}, "api_processes.* camunda_definitions.*"),
    (WORKERS | {"service"}, "api_cases.start api_cases.start_many api_messages.deliver"),
    (WORKERS | {"service"}, "api_tasks.claim api_tasks.release api_tasks.complete"),
    (WORKERS | {"service"}, "camunda_tasks.claim camunda_tasks.unclaim camunda_tasks.complete"),
    (WORKERS | READERS, "api_cases.* api_tasks.index api_tasks.show"),
    (SENDERS, "api_messages.send api_messages.signal api_tasks.error"),
    (SENDERS, "camunda_definitions.start camunda_events.*"),
    (READERS | {"modeler"}, "api_versions.contract api_versions.changes"),
    ({"admin", "modeler"}, "api_versions.make_current api_versions.retire"),
    (READERS, "api_versions.list_migrations api_versions.migration api_versions.left_behind"),
    (LEADS, "api_versions.*"),
    ({"admin", "service"}, "api_jobs.* camunda_workers.*"),
    (READERS, "api_cases.export api_steering.preview api_topics.index api_messages.index"),
    (
        READERS,
        "api_incidents.* api_overview.* api_events.* api_webhooks.index api_webhooks.letters",
    ),
    (READERS, "camunda_external_tasks.* camunda_history.* camunda_incidents.*"),
    (READERS, "camunda_instances.* camunda_tasks.*"),
    (LEADS, "api_steering.* api_topics.* api_messages.redirect api_tasks.assign api_webhooks.*"),
    (LEADS, "api_incidents.resolve api_incidents.resolve_many camunda_tasks.assign"),
    (LEADS, "camunda_instances.cancel camunda_instances.set_variables"),
    (LEADS, "camunda_external_tasks.set_retries"),
    ({"admin", "auditor"}, "api_users.index api_users.list_tokens"),
    ({"admin"}, "api_users.* api_groups.*"),
    ({"admin", "auditor"}, "api_groups.index api_groups.list_grants"),
    (WORKERS | {"service"}, "api_staffing.* api_notes.*"),
    (WORKERS | READERS, "api_notes.files api_notes.download"),
    (READERS, "api_oversight.*"),
    (LEADS, "api_steps.*"),
]
ARGUMENTS = {
    "case_id": "0" * 26,
    "job_id": "none",
    "step": 1,
    "number": 1,
    "message_id": 1,
    "version_id": 1,
    "migration_id": 1,
    "choice": "current",
    "key": "claim",
    "token": "none",
    "webhook": "none",
    "decision": "suspend",
    "filename": "amends.css",
}


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_every_route_with_every_role_and_none(office, visit):
    table = {endpoint: who for who, endpoints in EXPECTED for endpoint in endpoints.split()}
    rows = {
        endpoint: endpoint if endpoint in table else f"{endpoint.partition('.')[0]}.*"
        for endpoint in office.app.view_functions
    }
    assert set(table) == set(rows.values())
    secrets = {name: create_token(office.engine, name, role) for name, (role, _) in PEOPLE.items()}
    for rule in office.app.url_map.iter_rules():
        _, path = rule.build({name: ARGUMENTS.get(name, "1") for name in rule.arguments})
        for method in rule.methods - {"HEAD", "OPTIONS"}:
            for name in ANYONE:
                if path.startswith(("/api/", "/engine-rest/", "/metrics")):
                    refused = is_token_refused(office, method, path, secrets.get(name))
                else:
                    refused = is_person_refused(visit(name), method, path, name)
                    refused &= rule.endpoint != "sessions.sign_out"
                assert refused == (name not in table[rows[rule.endpoint]]), (name, method, path)


def is_person_refused(visitor, method, path, name):
    with visitor.get(path) if method == "GET" else visitor.post(path) as response:
        assert response.status_code < 500, (name, method, path)
        if name is None:
            return (response.location or "").startswith("/sign-in")
        return response.status_code == 403 and "Your roles" in response.text


def is_token_refused(office, method, path, secret):
    headers = {"Authorization": f"Bearer {secret}"} if secret else {}
    with office.app.test_client().open(path, method=method, headers=headers) as response:
        assert response.status_code // 100 in (2, 4), (method, path)
        if secret is None:
            return response.status_code == 401 and "WWW-Authenticate" in response.headers
        return response.status_code == 403 and "role does not allow" in response.text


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
