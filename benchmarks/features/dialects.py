"""Models from other engines, and the languages in them."""

import base64
from typing import Any

from amends.client.shapes import NewCase
from amends.engine.deployment.files import File
from benchmarks.checking import saga
from benchmarks.contenders import MODELS
from benchmarks.features.site import API, CLIENT, COMMAND, REST, Site, changed
from benchmarks.untuned import ORDER, TOLD
from tests.support import diagrams as d


def measure(site: Site, times: int) -> None:
    camunda_8(site, 50 * times)
    scripts(site, 50 * times)
    listeners(site, 50 * times)
    ad_hoc(site, 10 * times)
    folders(site, 10 * times)
    files(site, 100 * times)


def start(site: Site, process: str, count: int, variables: dict[str, Any]) -> str:
    """Gives the id of the last."""
    results = site.client.start_cases([NewCase(process, None, variables)] * count)
    assert all(each.problem is None for each in results)
    return results[-1].result.id


def camunda_8(site: Site, count: int) -> None:
    site.size = f"{count} cases"
    site.client.deploy(MODELS / "invoice.bpmn")
    topics = "check", "reserve", "charge", "ship", "notify"
    with site.timing("run a Camunda 8 model with mappings", API):
        last = start(site, "invoice", count, {"order": ORDER})
        assert site.do_jobs(*topics, result={"response": {"id": 1, "rating": "A"}}) == 5 * count
    assert site.client.variables(last)["told"] == TOLD


def scripts(site: Site, count: int) -> None:
    for language, code in (
        ("javascript", "items.reduce((sum, n) => sum + n, 0)"),
        ("feel", "sum(for n in items return n)"),
    ):
        script = d.script("add", code, language, resultVariable="total")
        site.client.deploy(site.saved(d.model(d.line(script, d.user("ask")), key=language)))
        with site.timing(f"run a script in `{language}`", CLIENT):
            last = start(site, language, count, {"items": list(range(20))})
        assert site.client.variables(last)["total"] == 190


def listeners(site: Site, count: int) -> None:
    java = d.tag("camunda:executionListener", event="start", **{"class": "Audit"})
    task = d.user("ask", name="Call ${customer}", extensions=java)
    site.client.deploy(site.saved(d.model(d.line(task), key="java")))
    with site.timing("run a Java listener, and name a task", API):
        last = start(site, "java", count, {"customer": "Ada"})
        assert site.do_jobs("Audit") == count
    assert [step.name for step in site.client.steps(last)] == ["Call Ada"]


def ad_hoc(site: Site, count: int) -> None:
    site.size = f"{count} tasks"
    inner = d.ad_hoc("choose", *(d.user(f"task{n}") for n in range(count)), until="${done}")
    site.client.deploy(site.saved(d.model(d.line(inner), key="any")))
    with site.timing("open and end an ad-hoc subprocess", CLIENT):
        case_id = site.client.start_case("any", None, {"done": False}).id
        task = next(step for step in site.client.steps(case_id) if step.kind == "task")
        site.client.complete_task(case_id, task.step, {"done": True})
    assert site.client.case(case_id).state == "completed"


def folders(site: Site, count: int) -> None:
    site.size, model = f"{count} files", saga(30)
    for n in range(count):
        site.saved(File(f"tree/{n}/{n}.bpmn", changed(model, 'id="p"', f'id="p{n}"').content))
    tree, report = site.folder / "tree", site.folder / "report.html"
    with site.timing("`check --report` on a folder", COMMAND):
        site.amends("check", tree, "--report", report)
    assert f"{count - 1}.bpmn" in report.read_text()
    with site.timing("deploy a folder", COMMAND):
        assert site.amends("deploy", tree).count("is deployed") == count


def files(site: Site, kilobytes: int) -> None:
    site.size, content = f"{kilobytes} KB", bytes(range(250)) * 4 * kilobytes
    case_id = site.client.start_case("any", None, {"done": False}).id
    path = f"/process-instance/{case_id}/variables"
    typed = {"type": "File", "value": base64.b64encode(content).decode()}
    with site.timing("set a `File` variable", REST):
        site.rest(path, {"modifications": {"scan": typed | {"valueInfo": {"filename": "a.pdf"}}}})
    site.median("read it", REST, lambda: site.download(f"{REST}{path}/scan/data") == content)
