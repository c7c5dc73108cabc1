from pathlib import Path
from types import ModuleType

from lxml import html

from amends.client import handlers_in
from tests.support import diagrams as d
from tests.support.archives import zipped
from tests.support.review import REVIEW_FORM


def saved(file):
    Path(file.name).write_bytes(file.content)
    return file.name


def test_check_and_deploy_give_the_same_findings(amends, folder):
    name = saved(d.model(d.line(d.script("a", "x", "ruby"), d.receive("b", "m"))))
    verdict = amends("check", name, "--json", exit_code=1)
    text = amends("check", name, exit_code=1)
    assert [path.name for path in folder.iterdir()] == [name]
    assert verdict["findings"][0] == {
        "severity": "error",
        "file": "p.bpmn",
        "line": 3,
        "element": "a",
        "cause": "Scripts in ruby are not supported.",
        "mend": "Use Python, JavaScript, JUEL or FEEL, or make it a job.",
    }
    assert text.endswith("Nothing can be deployed: 1 error, 1 warning.\n")
    assert amends("deploy", name, "--json", exit_code=1) == verdict
    assert amends("deploy", name, exit_code=1) == text


def test_a_form_without_its_model_is_a_finding(amends):
    [finding] = amends("check", saved(REVIEW_FORM), "--json", exit_code=1)["findings"]
    assert (finding["file"], finding["mend"]) == ("review.form", "Add that model.")


def test_an_unmarked_model_in_a_zip_file(amends):
    content = d.model(d.line(d.element("task", "a"))).content.replace(b'"true"', b'"false"')
    name = saved(zipped({"models/p.bpmn": content, "notes.txt": b""}))
    assert "models/p.bpmn:2: p: This process is not marked" in amends("check", name, exit_code=1)
    assert "It would deploy: 1 warning." in amends("check", name, "--mark-executable")
    said = amends("deploy", name, "--mark-executable")
    assert "Skipped notes.txt" in said
    assert "p: version 1 is deployed" in said
    amends("case", "start", "p")


def test_check_reads_the_settings(amends, monkeypatch):
    name = saved(d.model(d.line(d.job("a", amends={"service": "bank", "request": "GET /"}))))
    assert "There is no service 'bank'" in amends("check", name, exit_code=1)
    Path("amends.toml").write_text('[services.bank]\nurl = "http://127.0.0.1:9"')
    monkeypatch.setenv("AMENDS_SETTINGS", "amends.toml")
    assert amends("check", name) == "It would deploy: no findings.\n"


def test_a_stub_says_how_to_steer_and_to_correct_a_task(amends):
    models = Path(__file__).parents[1] / "scenarios/camunda/8"
    for name, hint in (
        ("ad-hoc-steered-by-a-worker", "activateElements"),
        ("task-listeners-in-order", "assignee"),
    ):
        amends("check", str(models / name), "--report", "move.html")
        stubs = html.parse("move.html").findtext(".//pre/code")
        compile(stubs, name, "exec")
        assert hint in stubs


def test_a_folder_is_checked_reported_on_and_deployed(amends, folder):
    steps = (
        d.job("a", None, topic="pay", type="external"),
        d.job("b", None, topic="pay", type="external"),
        d.job("c", name="<b>Mail", **{"class": "org.example.SendMail"}),
    )
    files = {
        "src/deep/p.bpmn": d.model(d.line(*steps)),
        "src/q.bpmn": d.model(d.line(d.script("s", "x", "ruby")), key="q"),
        "target/p.bpmn": d.model(d.line()),
    }
    for name, file in files.items():
        Path("app", name).parent.mkdir(parents=True, exist_ok=True)
        Path("app", name).write_bytes(file.content)
    said = amends("check", "app", "--report", "move.html", exit_code=1)
    assert said.count("the topic 'pay'") == 1
    page = html.parse("move.html")
    counts = [each.tail for each in page.findall(".//li/a")]
    assert counts == [": 1", ": 1", ": 1", ": 1"]
    assert (page.findtext(".//h3"), page.find(".//b")) == ("q.bpmn", None)
    stubs = ModuleType("stubs")
    exec(page.findtext(".//pre/code"), vars(stubs))
    assert list(handlers_in(stubs)) == ["org.example.SendMail"]
    assert "p: version 1 is deployed" in amends("deploy", "app/src/deep")
    Path("empty").mkdir()
    assert "There is no .bpmn" in amends("check", "empty", exit_code=1)
