import gzip
import json
from contextlib import ExitStack
from datetime import timedelta
from decimal import Decimal
from uuid import UUID

import pytest
from click.testing import CliRunner
from SpiffWorkflow.bpmn import BpmnWorkflow
from SpiffWorkflow.bpmn.exceptions import WorkflowTaskException
from SpiffWorkflow.bpmn.serializer import BpmnWorkflowSerializer
from SpiffWorkflow.spiff.parser.process import SpiffBpmnParser
from SpiffWorkflow.spiff.serializer.config import SPIFF_CONFIG

from amends.cli.main import main
from amends.engine.errors import Rejected
from amends.engine.feed import cursors
from amends.engine.operations import steering
from amends.engine.operations.imports import import_cases
from amends.engine.testing import Kit
from amends.engine.views import cases, undo
from amends.models.cases import trimming
from tests.spiff.instances import INSTANCES, VERSION_2, Instance, operation, priced, trip
from tests.spiff.programs import for_spiff
from tests.spiff.stock_run import BEGAN, serialized
from tests.support import diagrams as d
from tests.support.admin import create_token

NOW = BEGAN + timedelta(hours=20)
NO_INITIATOR = "Its initiator is not known, so tasks in no lane are open to all who may do tasks."


def saved(instance):
    return serialized(**instance.order()).encode()


@pytest.fixture
def deployed():
    with ExitStack() as stack:
        yield lambda *files, **options: stack.enter_context(
            Kit(*map(for_spiff, files), clock=NOW, **options)
        )


def take_over(kit, content, **options):
    [outcome] = import_cases(kit.door, [content], **options)
    if isinstance(outcome, Rejected):
        raise outcome
    if "initiator_variable" in options:
        return outcome
    return outcome._replace(warnings=[each for each in outcome.warnings if each != NO_INITIATOR])


@pytest.fixture(params=[2, 3], ids=["version 2", "version 3"])
def imported(request, deployed):
    """Gives the kit and the outcome. Nothing is cached, so the case is read back for each move."""

    def run(name, *files, **options):
        instance = INSTANCES[name]
        kit = deployed(*files or instance.files)
        old = VERSION_2 / f"{name}.json.gz"
        return kit, take_over(
            kit, old.read_bytes() if request.param == 2 else saved(instance), **options
        )

    return run


def variables(kit, outcome):
    return dict(cases.variables(kit.door, outcome.case_id))


def test_an_open_task_goes_on_and_finished_steps_are_undone_with_their_own_data(imported):
    kit, outcome = imported("trip", trip(undo=True), key_variable="order")
    assert (outcome.waits_at, outcome.warnings, kit.open()) == (["confirm"], [], ["confirm"])
    assert variables(kit, outcome) == {"order": "O-1", "sum": Decimal("0.1"), "booking": "H-1"}
    case = cases.show(kit.door, outcome.case_id)
    assert (case.business_key, case.started_at) == ("O-1", BEGAN)
    preview = undo.preview(kit.door, case.id)
    assert [(step.element, step.completed_at - BEGAN) for step in preview.to_undo] == [
        ("hotel", timedelta(minutes=2)),
        ("flight", timedelta(minutes=1)),
    ]
    steering.undo(kit.door, case.id, "Not wanted")
    for handler, booking in ("unhotel", "H-1"), ("unflight", "F-1"):
        kit.complete(handler, where={"booking": booking})
    assert cases.show(kit.door, case.id).state == "compensated"


def test_a_service_task_that_had_started_is_in_doubt_even_if_it_is_safe_to_repeat(
    deployed, imported
):
    safe = d.model(d.line(operation("pay", amends={"repeat": "safe"}), d.user("thank")))
    kit, outcome = imported("paying", safe)
    assert "'pay' had started. It is in doubt, and is not sent again." in outcome.warnings
    kit.advance("P1D")
    [step] = kit.steps()
    assert (step.element, step.available_at, step.incident is None) == ("pay", None, False)
    assert undo.preview(kit.door, outcome.case_id).in_doubt == ["pay"]
    kit.resolve("pay", "done")
    assert kit.open() == ["thank"]


def test_branches_wait_at_their_join_and_in_a_called_process(imported):
    kit, outcome = imported("branches")
    assert variables(kit, outcome) == {"price": 2, "of_a": 1, "of_b": 1}
    assert outcome.warnings == [
        "Its branches differ in 'price'. All now see the value written last."
    ]
    assert outcome.waits_at == ["y"]
    kit.message("Paid", None)
    assert (kit.open(), variables(kit, outcome)["of_x"]) == (["z"], 1)
    kit.complete("z")
    assert cases.show(kit.door, outcome.case_id).state == "completed"


def test_timers_keep_their_due_times(imported):
    kit, _ = imported("timers")
    assert next(s.due_at for s in kit.steps() if s.element == "a") == BEGAN + timedelta(days=1)
    fired = []
    while wait := kit.until_next():
        before = kit.open()
        kit.advance(wait)
        hours = (kit.clock.now() - BEGAN) / timedelta(hours=1)
        fired += [
            (hours, each) for each in {*kit.open()} if kit.open().count(each) > before.count(each)
        ]
    assert fired == [(24, "remind"), (36, "after"), (48, "remind"), (60, "dun"), (72, "escalate")]


@pytest.mark.parametrize(
    ("name", "expected"), [("parallel", ["look", "price_it"]), ("sequential", ["price_it"])]
)
def test_instances_go_on_with_their_items_and_outputs(imported, name, expected):
    kit, outcome = imported(name)
    assert kit.open() == expected
    kit.complete("price_it", {"price": 20}, where={"item": "item1", "seen": "second"})
    kit.complete("look", where={"item": "item2"})
    kit.complete("price_it", {"price": 30})
    assert (kit.open(), variables(kit, outcome)["prices"]) == (["z"], [10, 20, 30])


def test_a_loop_has_only_its_remaining_rounds(imported):
    kit, _ = imported("loop")
    kit.complete("a", where={"n": 1})
    kit.complete("a")
    assert kit.open() == ["z"]


def test_many_instances_are_stored_apart(deployed):
    instance = priced(sequential=False, count=20)
    kit = deployed(*instance.files)
    outcome = take_over(kit, saved(instance))
    for n in range(1, 20):
        if n > 1:
            kit.complete("look", where={"item": f"item{n}"})
        kit.complete("price_it", {"price": n}, where={"item": f"item{n}"})
    assert variables(kit, outcome)["prices"] == [10, *range(1, 20)]


def with_an_unknown_flight():
    workflow = json.loads(saved(INSTANCES["trip"]))
    flight = next(task for task in workflow["tasks"].values() if task["task_spec"] == "flight")
    flight["delta"]["updates"]["booking"] = {"typename": "Ticket", "number": 1}
    return workflow


def test_the_preview_names_the_steps_whose_data_is_not_known(deployed):
    kit = deployed(trip(undo=True))
    outcome = take_over(kit, with_an_unknown_flight())
    assert outcome.warnings == ["The data of 'flight' is not known, so it cannot be undone."]
    preview = undo.preview(kit.door, outcome.case_id)
    assert [
        [step.element for step in steps] for steps in (preview.to_undo, preview.without_data)
    ] == [
        ["hotel"],
        ["flight"],
    ]


def test_no_code_of_the_file_runs_and_a_script_before_a_task_does_not_run_again(deployed, tmp_path):
    counting = d.user("a", extensions=d.tag("spiffworkflow:preScript", "n = n + 1"))
    instance = Instance(
        [d.model(d.line(counting, d.script("s", "m = n"), d.user("z")))], [], {"n": 0}
    )
    marker = tmp_path / "ran"
    content = saved(instance).replace(b"m = n", f"open('{marker}', 'w')".encode())
    kit = deployed(*instance.files)
    outcome = take_over(kit, content)
    kit.complete("a")
    assert (variables(kit, outcome), marker.exists()) == ({"n": 1, "m": 1}, False)


def test_the_past_is_no_event_for_others_to_act_on_again(deployed):
    kit = deployed(trip())
    take_over(kit, saved(INSTANCES["trip"]))
    kit.complete("confirm", {"imported": True})
    events = cursors.read_events(kit.engine).events
    assert [(each.type, each.data.element) for each in events] == [
        ("amends.task.opened", "confirm"),
        ("amends.step.completed", "confirm"),
    ]


def test_a_workflow_is_still_known_once_request_ids_have_been_forgotten(deployed):
    kit, content = deployed(trip()), saved(INSTANCES["trip"])
    first = take_over(kit, content)
    with kit.engine.database.write() as connection:
        trimming.trim_requests(connection, NOW + timedelta(days=36_500), 100)
    assert take_over(kit, content)[:2] == (first.case_id, False)


def test_times_and_ids_become_text_and_the_workflows_own_data_is_kept(deployed):
    data = {"due": BEGAN, "terms": [{"grace": timedelta(hours=25)}], "ref": UUID(int=1)}
    workflow = json.loads(saved(Instance([trip()], [], data)))
    workflow["data"] = {"tenant": "north", "ref": "hidden"}
    kit = deployed(trip())
    outcome = take_over(kit, workflow)
    assert variables(kit, outcome) == {
        "due": "2027-03-01T12:00:00+00:00",
        "terms": [{"grace": "P1DT3600S"}],
        "ref": str(UUID(int=1)),
        "tenant": "north",
    }
    assert [each.split("'")[1] for each in outcome.warnings] == ["due", "terms"]


def test_tasks_in_no_lane_are_for_the_initiator_that_a_variable_names(deployed):
    asking = d.script("s", "who = get_process_initiator_user()['username']")
    instance = Instance([d.model(d.line(d.user("a"), asking, d.user("z")))], [], {"owner": "ada"})
    kit = deployed(*instance.files)
    [unknown] = import_cases(kit.door, [saved(instance)], dry_run=True)
    assert unknown.warnings == [NO_INITIATOR]
    outcome = take_over(kit, saved(instance), initiator_variable="owner")
    kit.complete("a")
    assert (outcome.warnings, variables(kit, outcome)["who"]) == ([], "ada")


def test_a_branch_that_an_exception_has_kept_from_beginning_is_not_lost(deployed):
    failing = d.user("a", extensions=d.tag("spiffworkflow:preScript", "n = 1 / 0"))
    alone = d.model(d.line(failing))
    beside = d.model([d.start(), d.parallel("f"), failing, d.end()], ["f", d.user("b"), d.end()])
    for model, cause in (alone, "It has failed at this step"), (beside, "its branch at 'b'"):
        parser = SpiffBpmnParser()
        parser.add_bpmn_str(for_spiff(model).content)
        workflow = BpmnWorkflow(parser.get_spec("p"))
        with pytest.raises(WorkflowTaskException):
            workflow.do_engine_steps()
        serializer = BpmnWorkflowSerializer(BpmnWorkflowSerializer.configure(SPIFF_CONFIG))
        with pytest.raises(Rejected, match=cause):
            take_over(deployed(model), serializer.serialize_json(workflow).encode())


def changed(change):
    workflow = json.loads(saved(INSTANCES["trip"]))
    change(workflow, next(t for t in workflow["tasks"].values() if t["task_spec"] == "confirm"))
    return json.dumps(workflow).encode()


def test_one_that_does_not_fit_is_refused_whole_and_the_others_are_imported(deployed):
    kit = deployed(d.model(d.line(operation("flight"), d.user("confirm"), d.job("thank"))))
    to_the_end = [*INSTANCES["paying"].moves[:-1], ("pay", {}), ("thank", {})]
    refusals = {
        "no workflow that SpiffWorkflow has serialized": b"[1]",
        "Expecting value": b"",
        "Compressed file ended": gzip.compress(b"{}")[:-6],
        "larger than 64 MB": gzip.compress(b" " * 2**20) * 65,
        "It has ended": saved(Instance([trip()], to_the_end)),
        "no UserTask 'thank' in 'p'": saved(Instance([trip()], to_the_end[:-1])),
        "no UserTask 'a' in 'p'": saved(Instance([d.model(d.line(d.user("a")))], [])),
        "SpiffWorkflow 1": changed(lambda w, _: w.update(serializer_version="1.1")),
        "'other' is not deployed": changed(lambda w, _: w["spec"].update(name="other")),
        "tree of tasks is broken": changed(lambda w, task: task["children"].append(w["root"])),
        "'x' holds a Ticket": changed(lambda _, t: t.update(data={"x": {"typename": "Ticket"}})),
    }
    *refused, good = import_cases(kit.door, [*refusals.values(), saved(INSTANCES["trip"])])
    for expected, outcome in zip(refusals, refused, strict=True):
        assert isinstance(outcome, Rejected)
        assert expected in str(outcome)
    assert [step.case_id for step in kit.steps()] == [good.case_id]
    assert len(good.warnings) == 2


def test_the_api_imports_and_the_pages_show_what_cannot_be_undone(office, visit):
    office.engine.deploy([for_spiff(trip(undo=True))])
    workflow = with_an_unknown_flight()
    headers = {"Authorization": f"Bearer {create_token(office.engine, 'mover', 'admin')}"}
    answer = office.app.test_client().post(
        "/api/v1/cases/import", json={"workflows": [workflow, workflow, {}]}, headers=headers
    )
    first, again, refused = answer.json["results"]
    case = first["result"]["id"]
    assert (first["result"]["is_new"], first["result"]["waits_at"]) == (True, ["confirm"])
    assert (again["result"]["id"], again["result"]["is_new"]) == (case, False)
    assert "missing required field" in refused["problem"]["detail"]
    lead = visit("admin")
    assert "started in SpiffWorkflow" in lead.get(f"/cases/{case}").text
    assert "its data was not imported" in lead.get(f"/cases/{case}/undo").text


def test_the_command_has_a_dry_run_and_does_nothing_a_second_time(deployed, tmp_path, monkeypatch):
    url, path = f"sqlite:///{tmp_path}/amends.db", tmp_path / "trip.json"
    kit = deployed(trip(), database_url=url)
    monkeypatch.setenv("AMENDS_DATABASE_URL", url)
    path.write_bytes(saved(INSTANCES["trip"]).decode().encode("utf-16"))

    def run(*options):
        return CliRunner().invoke(main, ["case", "import", str(path), *options]).output

    assert run("--dry-run", "--initiator-variable", "order") == (
        f"{path}: It would be a case, at confirm.\n1 importable, 0 refused\n"
    )
    assert "no text or number in 'absent'" in run("--key-variable", "absent")
    assert kit.steps() == []
    [first] = json.loads(run("--json"))["imported"]
    assert f"It was imported before, as case {first['case_id']}." in run()
    assert [step.case_id for step in kit.steps()] == [first["case_id"]]
