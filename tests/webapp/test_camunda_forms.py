import json
from decimal import Decimal
from io import BytesIO

import pytest

from amends.engine.bpmn import ModelRefused
from amends.engine.deployment.catalog import Catalog
from amends.engine.deployment.files import File
from amends.engine.errors import Invalid
from amends.engine.views import cases
from amends.models.versions import processes
from tests.bpmn.test_camunda_8 import user, z
from tests.support import diagrams as d
from tests.support.admin import create_token, door
from tests.support.review import CLAIM, EXPENSES, REVIEW_FORM, form_file, review_files
from tests.support.visitor import text_of, tree_of


def review_task(office, key="1"):
    task = office.step_at(office.start("reviewed", key, **CLAIM), "review")
    return task.case_id, f"/tasks/{task.case_id}/{task.step}"


def shown(response):
    return json.loads(tree_of(response).xpath("//@data-form")[0])


def test_a_form_is_downloaded_from_the_page_of_its_version(office, visit):
    office.engine.deploy(review_files())
    with office.engine.reading() as reader:
        page = f"/processes/versions/{reader.process('reviewed', 1).version_id}"
    modeler = visit("modeler")
    [link] = tree_of(modeler.get(page)).xpath("//a[text()='review.form']/@href")
    assert modeler.get(link).data == REVIEW_FORM.content


def test_a_changed_form_makes_a_version_and_a_case_keeps_its_own(office, visit):
    *others, _ = review_files()
    assert office.engine.deploy(review_files()).processes[0].number == 1
    assert not office.engine.deploy(review_files()).processes[0].is_new
    _, old = review_task(office)
    changed = File("review.form", REVIEW_FORM.content.replace(b"Pay on", b"Due on"))
    (second,) = office.engine.deploy([*others, changed]).processes
    _, new = review_task(office, "2")
    assert second.number == 2
    assert "Pay on" in visit("clerk").get(old).text
    assert "Due on" in visit("clerk").get(new).text
    with office.engine.reading() as reader:
        on_another_node = Catalog({}).version(reader.connection, second.version_id - 1)
    assert on_another_node.elements["review"].form.file.content == REVIEW_FORM.content


def test_files_are_deployed_together_or_not_at_all(office, visit):
    model, new, _ = review_files()
    with pytest.raises(ModelRefused, match="review: The form 'review' is missing"):
        office.engine.deploy([model, new])
    with pytest.raises(Invalid, match="together with the model"):
        office.engine.deploy([new])
    bad = form_file({"type": "iframe", "id": "map"}, name="review")
    sent = [(BytesIO(file.content), file.name) for file in (model, new, bad)]
    assert "The iframe is refused" in visit("modeler").send("/processes/upload", {"files": sent})
    with office.engine.reading() as reader:
        assert processes.current_version(reader.connection, "reviewed") is None
    warnings = office.engine.deploy([*review_files(), form_file()]).warnings
    assert any(str(each).startswith("f.form: No model uses it") for each in warnings)


def test_the_server_checks_what_the_page_sends(office, visit):
    office.engine.deploy(review_files())
    (case_id, path), clerk = review_task(office), visit("clerk", "de-DE")
    sent = {"field.decision": '"pay"', "field.payment.amount": "1.234,50", "field.estimate": "1"}
    sent |= {"field.reason": "Hidden, so not written", "field.payment.account": "8"}
    refused = clerk.post(path, sent)
    assert refused.status_code == 422
    errors = {each["name"]: each["text"] for each in shown(refused)["fields"] if each["error"]}
    assert errors == {"field.checked": "false"}
    assert clerk.post(path, sent | {"field.checked": "true"}).status_code == 303
    written = office.engine.variables(case_id)
    assert written["payment"] == {"currency": "EUR", "amount": Decimal("1234.50"), "account": 8}
    assert written["estimate"] == CLAIM["estimate"]
    assert "reason" not in written
    assert "Decision Pay" in text_of(visit("colleague").post(path, sent))


@pytest.mark.parametrize(
    ("zoning", "written"),
    [
        ("utc_offset", "2030-07-01T14:30+02:00"),
        ("utc_normalized", "2030-07-01T12:30Z"),
        ("no_timezone", "2030-07-01T14:30"),
    ],
)
def test_a_time_is_typed_in_the_viewers_zone(office, visit, zoning, written):
    at = {"type": "datetime", "key": "at", "subtype": "datetime", "timeSerializingFormat": zoning}
    model = d.model(d.line(d.user("a", formRef="f"), d.user("b", formRef="f")))
    office.engine.deploy([model, form_file(at)])
    case_id, clerk = office.start("p"), visit("clerk")
    clerk.client.set_cookie("zone", "Europe/Berlin")
    typed = "2030-07-01T14:30"
    clerk.post(f"/tasks/{case_id}/{office.step_at(case_id, 'a').step}", {"field.at": typed})
    assert office.engine.variables(case_id)["at"] == written
    again = clerk.get(f"/tasks/{case_id}/{office.step_at(case_id, 'b').step}")
    assert shown(again)["fields"][0]["text"] == typed


def test_a_lead_sends_rows_and_a_file_through_the_api_under_four_eyes(office):
    second = d.user("b", amends={"notSameAs": "a"})
    office.engine.deploy([d.model(d.line(d.user("a", formRef="expenses"), second)), EXPENSES])
    held = [{"id": 1, "what": "Taxi", "cost": 20}, {"id": 2, "what": "Hotel", "cost": 90}]
    case_id, api = office.start("p", items=held), office.app.test_client()
    auth = ("", create_token(office.engine, "desk", "lead"))
    path = f"/api/v1/tasks/{case_id}/{office.step_at(case_id, 'a').step}"
    cells = api.get(path, auth=auth).json["form"][0]["row"]["fields"]
    assert [each["id"] for each in cells] == ["what", "cost", "why"]
    sent = {"items": [{"id": 2, "cost": 95}], "bills": [{"fileName": "a.pdf", "content": "MQ=="}]}
    answer = api.post(f"{path}/complete", json={"variables": sent}, auth=auth)
    assert answer.status_code == 204, answer.text
    written = office.engine.variables(case_id)
    assert (written["items"], written["total"]) == ([held[1] | {"cost": 95}], 95)
    [file] = api.get(f"/api/v1/cases/{case_id}/files", auth=auth).json["items"]
    assert (file["name"], file["sha256"]) == ("a.pdf", written["bills"][0]["documentId"])


def test_a_start_form_sent_again_is_a_repeat_only_with_the_same_file(office, visit):
    picker = form_file({"type": "filepicker", "key": "bill"})
    office.engine.deploy([d.model([d.start("start", formRef="f"), d.user("a")]), picker])
    lead, places = visit("lead"), []
    for content in (b"1", b"1", b"2"):
        sent = {"request_id": "once", "field.bill": (BytesIO(content), "scan.pdf")}
        places.append(lead.post("/processes/p/start", sent).location)
    assert places[0] == places[1] != places[2]
    assert len(cases.files(door(office.engine), places[0].rpartition("/")[2])) == 1


def test_a_task_that_is_sent_back_says_why(office, visit):
    checked = z("taskListeners", z("taskListener", eventType="completing", type="check"))
    checked += z("assignmentDefinition", candidateGroups="clerks")
    office.engine.deploy([d.model(d.line(user("a", checked)))])
    case_id, clerk = office.start("p"), visit("clerk")
    path = f"/tasks/{case_id}/{office.step_at(case_id, 'a').step}"
    assert clerk.post(path, {}).status_code == 303
    assert "a service is checking it" in text_of(clerk.post(path, {}))
    api, auth = office.app.test_client(), ("", create_token(office.engine, "w", "service"))
    asked = {"worker": "w", "topics": ["check"]}
    [job] = api.post("/api/v1/jobs/claim", json=asked, auth=auth).json["jobs"]
    answer = {"variables": {"denied": True, "deniedReason": "<b>Closed"}}
    api.post(f"/api/v1/jobs/{job['id']}/complete", json=answer, auth=auth)
    assert "sent this task back. <b>Closed" in text_of(clerk.get(path))
    assert "A service sent “a” back" in text_of(visit("lead").get(f"/cases/{case_id}"))
