"""SpiffArena's models, and workflows from SpiffWorkflow."""

from SpiffWorkflow import TaskState
from SpiffWorkflow.bpmn import BpmnWorkflow
from SpiffWorkflow.bpmn.parser import BpmnParser
from SpiffWorkflow.bpmn.serializer import BpmnWorkflowSerializer

from amends.engine.deployment.files import File
from amends.engine.spiff import AmendsParser, AmendsSerializer, AmendsWorkflow
from benchmarks.features.site import CLIENT, COMMAND, Site
from tests.support import diagrams as d
from tests.support import spiffarena as s


def measure(site: Site, times: int) -> None:
    task_page(site, 20 * times)
    scripts(site, 20 * times)
    without_a_server(site, 20 * times)
    import_workflows(site, 20 * times)


def task_page(site: Site, count: int) -> None:
    site.size, client = f"{count} fields", site.client
    entered = {f"field{n}": f"Text {n}" for n in range(count)}
    schema = {
        "required": list(entered),
        "properties": {each: {"type": "string"} for each in entered},
    }
    ask = s.with_form(
        "ask", instructionsForEndUser="{% for n in lines %}Line {{ n }}. {% endfor %}"
    )
    label = s.stated(signalButtonLabel="Send back")
    back = d.boundary("back", "ask", s.declared("signal", "returned"), extensions=label)
    model = s.model(d.line(ask), [back, d.end()], s.lane("clerks", "ask"), key="arena")
    client.deploy(*map(site.saved, (model, *s.schemas(schema))))
    ids = [client.start_case("arena", None, {"lines": list(range(count))}).id for _ in range(2)]
    first, second = ((each, next(client.steps(each)).step) for each in ids)
    path = "/tasks/{}/{}".format(*first)
    site.shows("instructions and a JSON Schema form", path, f"Line {count - 1}.")
    with site.timing("send that form", CLIENT):
        client.complete_task(*first, entered)
    with site.timing("press a signal button", CLIENT):
        client.press_button(*second, "back")
    assert {client.case(each).state for each in ids} == {"completed"}


def scripts(site: Site, count: int) -> None:
    site.size = f"{count} unit tests"
    given = (
        s.stated(inputJson=f'{{"a": {n}}}', expectedOutputJson=f'{{"b": {3 * n}}}')
        for n in range(count)
    )
    tests = "".join(d.tag("spiff:unitTest", each, id=f"t{n}") for n, each in enumerate(given))
    script = d.script("triple", "b = a * 3; del a", extensions=d.tag("spiff:unitTests", tests))
    path = site.saved(File("scripts/p.bpmn", s.model(d.line(script)).content))
    with site.timing("`test` a script", COMMAND):
        assert site.amends("test", path.parent) == f"{count} passed, 0 failed\n"


def without_a_server(site: Site, count: int) -> None:
    site.size = f"{count} jobs"
    jobs = (d.job(f"book{n}", undo=f"unbook{n}") for n in range(count))
    parser, serializer = AmendsParser(), AmendsSerializer()
    parser.add_bpmn_file(str(site.saved(d.model(d.line(*jobs, d.user("confirm")), key="trip"))))
    workflow = AmendsWorkflow(parser.get_spec("trip"), parser.get_subprocess_specs("trip"))

    def do_all() -> None:
        for _ in range(count):
            workflow.do_engine_steps()
            workflow.get_next_task(state=TaskState.READY, manual=True).run()
        workflow.do_engine_steps()

    with site.timing("run, save, load and undo", "`amends.engine.spiff`"):
        do_all()
        workflow = serializer.deserialize_json(serializer.serialize_json(workflow))
        workflow.undo()
        do_all()
    assert workflow.is_completed()


def import_workflows(site: Site, count: int) -> None:
    site.size = f"{count} workflows"
    path, parser = site.saved(d.model(d.line(d.user("ask")), key="old")), BpmnParser()
    parser.add_bpmn_file(str(path))
    site.client.deploy(path)
    saved = []
    for n in range(count):
        workflow = BpmnWorkflow(parser.get_spec("old"))
        workflow.do_engine_steps()
        text = BpmnWorkflowSerializer().serialize_json(workflow)
        saved.append(site.saved(File(f"saved/{n}.json", text.encode())))
    with site.timing("`case import`", COMMAND):
        site.amends("case", "import", *saved)
    assert site.rest("/process-instance/count?processDefinitionKey=old")["count"] == count
