from decimal import Decimal
from io import BytesIO

import pytest

from tests.support import diagrams as d
from tests.support.admin import change_user, create_user
from tests.support.review import CLAIM, review_files

AWAY = {"starts_at": "2030-03-01T00:00:00Z", "ends_at": "2030-03-09T00:00:00Z"}


@pytest.fixture
def person(site):
    def create(name, *groups):
        create_user(site.engine, name, roles=["staff"], groups=groups)
        return site.caller("staff", acts_as=name)

    return create


def open_task(admin):
    (task,) = admin.get("/tasks?show=all")["items"]
    return f"/tasks/{task['case_id']}/{task['step']}"


def test_a_task_is_not_assigned_to_someone_who_could_not_open_it(site, admin):
    create_user(site.engine, "ada", roles=["staff"], processes=["order"])
    admin.start("review")
    admin.post(f"{open_task(admin)}/assign", {"assignee": "ada"}, status=422)
    change_user(site.engine, "ada", processes=["review"])
    admin.post(f"{open_task(admin)}/assign", {"assignee": "ada"})


def test_a_refusal_names_no_task_of_a_case_that_the_caller_may_not_see(admin, person):
    admin.start("review")
    task, stranger = open_task(admin), person("eve")
    person("ada", "clerks").post(f"{task}/claim")
    bodies = {"follow-up": {"at": None}, "hand-over": {"to": "ada"}, "complete": {}}
    for action in ("claim", "release", *bodies):
        refusal = stranger.post(f"{task}/{action}", bodies.get(action), status=404)
        assert refusal["detail"].startswith("There is no case")


@pytest.mark.parametrize("role", ["staff", "service"])
def test_every_role_is_held_to_the_form_of_a_task(site, admin, person, role):
    model = d.model(d.line(d.user("a", formRef="review"), d.receive("wait", "paid")))
    site.engine.deploy([model, *review_files()[2:]])
    case_id = admin.start("p", **CLAIM)
    task, caller = open_task(admin), person("ada") if role == "staff" else site.caller(role)
    assert caller.get(task)["camunda_form"]["id"] == "review"
    good = {"decision": "pay", "payment": {"amount": Decimal("999.90")}}
    for wrong, pointer in [
        ({"payment": {"amount": 1001}}, "checked"),
        ({"payment": {"amount": 0}}, "payment/amount"),
        ({"reason": "It is hidden"}, "reason"),
        ({"estimate": 1}, "estimate"),
        ({"other": 1}, "other"),
    ]:
        refusal = caller.post(f"{task}/complete", {"variables": good | wrong}, status=422)
        assert refusal["errors"][0]["pointer"] == f"#/variables/{pointer}"
    caller.post(f"{task}/complete", {"variables": good})
    assert str(site.engine.variables(case_id)["payment"]["amount"]) == "999.90"


def test_hand_over_follow_up_and_absence_keep_four_eyes(site, admin, person):
    second = d.user("b", candidateGroups="clerks", amends={"notSameAs": "a"})
    site.engine.deploy([d.model(d.line(d.user("a"), second))])
    ada, ben, eve = person("ada", "clerks"), person("ben", "clerks"), person("eve")
    admin.start("p")
    ada.post(f"{open_task(admin)}/complete")
    assert [task["element"] for task in ada.get("/tasks/done")["items"]] == ["a"]
    task = open_task(admin)
    ben.post(f"{task}/hand-over", {"to": "ada"}, status=403)
    ben.post(f"{task}/follow-up", {"at": "9999-12-31T23:59:59-10:00"}, status=422)
    ben.post(f"{task}/follow-up", {"at": "2030-03-08T00:00:00Z"})
    assert len(ben.get("/tasks?show=put_off")["items"]) == 1
    ben.call("PUT", "/absences/ben", AWAY | {"stand_in": "ada"})
    ada.post(f"{task}/complete", status=403)
    eve.call("PUT", "/absences/ben", AWAY | {"stand_in": "eve"}, status=403)
    admin.call("PUT", "/absences/ben", AWAY | {"stand_in": "eve"}, key="once")
    assert ben.get("/absences/ben")["stand_in"] == "eve"
    eve.post(f"{task}/complete")
    ben.call("DELETE", "/absences/ben")
    ben.get("/absences/ben", status=404)


def test_comments_files_and_the_status_link(site, admin, person):
    case, ada = f"/cases/{admin.start('review')}", person("ada", "clerks")
    person("eve").post(f"{case}/comments", {"text": "Hello"}, status=404)
    ada.post(f"{case}/comments", {"text": " "}, status=422)
    ada.post(f"{case}/comments", {"text": "She rang."})
    assert ada.get(f"{case}/history")["items"][0]["details"] == {"comment": "She rang."}
    for _ in range(2):
        added = ada.post(f"{case}/files", data={"files": (BytesIO(b"%PDF"), "a.pdf")}, key="k")
    assert [file["name"] for file in ada.get(f"{case}/files")["items"]] == ["a.pdf"]
    with ada.send("GET", f"{case}/files/{added['number']}") as response:
        assert response.data == b"%PDF"
    ada.call("DELETE", f"{case}/files/{added['number']}")
    assert ada.get(f"{case}/files")["items"] == []
    url = ada.post(f"{case}/status-link")["url"]
    assert site.app.test_client().get(url).status_code == 200
    ada.call("DELETE", f"{case}/status-link")
    assert site.app.test_client().get(url).status_code == 404
