from io import BytesIO

import pytest

from amends.engine.deployment.files import File
from amends.models.versions import processes
from tests.support import diagrams as d
from tests.support import spiffarena as s
from tests.support.archives import zipped
from tests.support.visitor import text_of
from tests.support.waiting import wait_until

GOOD = d.model(d.line(d.user("a", candidateGroups="clerks")), key="good")
BAD = d.model(d.line(d.element("complexGateway", "odd")), key="bad")


@pytest.fixture
def upload(visit):
    def upload(action, *files, **fields):
        sent = [(BytesIO(each.content), each.name) for each in files]
        return visit("modeler").post(
            "/processes/upload", {"files": sent, "action": action} | fields
        )

    return upload


def current(office, key):
    with office.engine.reading() as reader:
        return processes.current_version(reader.connection, key)


def test_only_a_deployment_without_errors_changes_anything(office, upload):
    assert "Nothing is wrong" in text_of(upload("check", GOOD))
    refused = upload("deploy", GOOD, BAD)
    assert refused.status_code == 422
    assert "Use an inclusive gateway. bad.bpmn · line 3 · odd Error" in text_of(refused)
    assert current(office, "good") is None
    assert "good is now at version 1" in text_of(upload("deploy", GOOD))
    assert "unchanged" in text_of(upload("deploy", GOOD))


def test_a_marked_file_is_kept_as_it_was_uploaded(office, visit, upload):
    file = File("p.bpmn", GOOD.content.replace(b'"true"', b'"false"').decode().encode("utf-16"))
    assert "Mark as executable" in text_of(upload("check", file))
    assert "Nothing is wrong" in text_of(upload("mark", file))
    upload("deploy", file, mark_executable="true")
    office.step_at(office.start("good"), "a")
    address = f"/processes/versions/{current(office, 'good').id}"
    assert visit("modeler").get(f"{address}/file").data == file.content
    assert 'BPMNShape bpmnElement="a"' in visit("modeler").get(f"{address}/diagram").text


def test_the_preview_says_what_this_server_lacks(office, upload):
    wait_until(office.engine.served_topics.recent)
    served = min(office.engine.served_topics.recent())
    office.engine.deploy([d.model([d.start("s", d.message("m"))], key="other")])
    steps = d.job("a", topic=served), d.job("b"), d.user("c", candidateGroups="clerks, clercs")
    model = d.model([d.start("s", d.message("m")), *steps, d.call("d", "nowhere")])
    text = text_of(upload("check", model))
    assert (text.count("Warning"), text.count("Error")) == (3, 1)
    for words in ("topic 'b'", "group 'clercs'", "'nowhere' is not", "starts the process 'other'"):
        assert words in text


def test_what_cannot_be_read_is_named(upload):
    archive = zipped({"a.bpmn": b"<!DOCTYPE a []><a/>", "<b>.txt": b"", "f.form": b"{"})
    text = text_of(upload("check", archive))
    for words in ("DOCTYPE", "Skipped, as no model or form: <b>.txt", "not a Camunda Form"):
        assert words in text
    assert "all.zip Error" in text_of(upload("check", File("all.zip", b"")))


def test_the_templates_are_a_download(visit):
    response = visit("modeler").get("/processes/element-templates")
    assert "attachment" in response.headers["Content-Disposition"]
    assert "amends.http" in [each["id"] for each in response.json]


def test_a_schema_comes_with_its_model_and_a_lane_without_a_group_is_named(upload):
    model = s.model(d.line(s.with_form("ask")), s.lane("Board", "ask"))
    assert "There is no group 'Board'" in text_of(upload("check", model, *s.schemas(s.ORDER)))
    assert "p is now at version 1" in text_of(upload("deploy", model, *s.schemas(s.ORDER)))
