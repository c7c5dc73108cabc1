import io
import json
import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pytest
import time_machine
from SpiffWorkflow import TaskState
from SpiffWorkflow.bpmn import BpmnEvent, BpmnWorkflow
from SpiffWorkflow.bpmn.exceptions import WorkflowTaskException
from SpiffWorkflow.bpmn.parser import BpmnParser, BpmnValidator
from SpiffWorkflow.bpmn.parser.ValidationException import ValidationException
from SpiffWorkflow.bpmn.serializer import BpmnWorkflowSerializer
from SpiffWorkflow.bpmn.specs import defaults
from SpiffWorkflow.bpmn.specs.event_definitions import ErrorEventDefinition, SignalEventDefinition
from SpiffWorkflow.exceptions import WorkflowException
from SpiffWorkflow.spiff.parser.process import SpiffBpmnParser

from amends.engine.spiff import AmendsParser, AmendsSerializer, AmendsWorkflow, NotSupported
from tests.spiff.programs import AMENDS, STOCK, Program, for_spiff
from tests.support import diagrams as d

SAMPLES = Path(__file__).resolve().parents[2] / "samples"
NOON = datetime(2027, 3, 1, 12, tzinfo=UTC)
TRIP = d.model(
    d.line(
        d.job("flight", undo="unflight"),
        d.job("hotel", undo="unhotel"),
        d.user("confirm"),
        d.throw("undo", d.compensation()),
    )
)


@pytest.fixture(params=[False, True], ids=["live", "restored"])
def run(request):
    return lambda *files, **data: Program(AMENDS, *files, reloads=request.param, **data)


def test_the_three_are_subclasses_of_the_stock_ones():
    assert issubclass(AmendsParser, BpmnParser)
    assert issubclass(AmendsWorkflow, BpmnWorkflow)
    assert issubclass(AmendsSerializer, BpmnWorkflowSerializer)


def test_an_undo_task_sees_the_data_of_its_own_step(run):
    large = "x" * 5000
    program = run(TRIP).do("flight", reference="F-1", ticket=large)
    program.do("hotel", reference="H-1", ticket=large + "y").do("confirm")
    assert program.open() == ["unhotel"]
    assert program.task("unhotel").data["reference"] == "H-1"
    undo = program.do("unhotel").task("unflight")
    assert (undo.topic, undo.data["reference"], undo.data["ticket"]) == ("unflight", "F-1", large)
    assert not program.workflow.is_completed()
    workflow = program.do("unflight").workflow
    assert (workflow.is_completed(), workflow.success) == (True, True)
    assert workflow.data["reference"] == workflow.last_task.data["reference"] == "H-1"
    assert workflow.get_tasks(state=TaskState.NOT_FINISHED_MASK) == []


def test_writing_the_same_value_again_still_counts_for_the_undo(run):
    program = run(TRIP, seat=1).do("flight", seat=1).do("hotel", seat=2).do("confirm")
    assert program.do("unhotel").task("unflight").data["seat"] == 1


def test_cancel_leaves_what_is_done_and_undo_takes_it_back(run):
    program = run(TRIP).do("flight")
    assert [task.task_spec.name for task in program.workflow.cancel()] == ["hotel"]
    program.steps()
    assert (program.workflow.is_completed(), program.workflow.success) == (True, False)
    program.workflow.undo()
    program.steps()
    assert (program.workflow.is_completed(), program.open()) == (False, ["unflight"])
    assert program.do("unflight").workflow.is_completed()


def test_a_business_error_takes_its_path(run):
    program = run(
        d.model(d.line(d.job("pay")), [d.boundary("no", "pay", d.error("NO")), d.user("ask")])
    )
    program.task("pay").throw_error("NO")
    program.steps()
    assert program.open() == ["ask"]


def test_a_fault_is_raised_and_its_task_can_be_run_again(run):
    program = run(d.model(d.line(d.user("a"), d.inline("b", "${n + 1}", "m"), d.user("c"))))
    with pytest.raises(WorkflowTaskException, match="'n'") as raised:
        program.do("a")
    assert raised.value.task.task_spec.name == "b"
    program.steps()
    [stopped] = program.workflow.get_tasks(state=TaskState.ERROR)
    assert "'n'" in stopped.incident
    stopped.data["n"] = 1
    stopped.run()
    assert program.task("c").data["m"] == 2


def test_events_are_listed_sent_and_fired(run):
    model = d.model(
        [d.start(), d.first_of("race"), d.catch("paid", d.message("Paid")), d.user("ship")],
        ["race", d.catch("late", d.timer("P2D")), d.user("remind")],
        ["race", d.catch("stop", d.signal("Stop")), d.user("stopped")],
    )
    with time_machine.travel(NOON, tick=False) as clock:
        paid, stopped, late = run(model), run(model), run(model)
        assert [(e.name, e.event_type, e.value) for e in paid.workflow.waiting_events()] == [
            ("Paid", "MessageEventDefinition", None),
            ("late", "DurationTimerEventDefinition", "2027-03-03T12:00:00+00:00"),
            ("Stop", "SignalEventDefinition", None),
        ]
        assert paid.send("Paid", {"sum": 1.5}).task("ship").data == {"sum": Decimal("1.5")}
        assert paid.workflow.waiting_events() == []
        with pytest.raises(WorkflowException, match="Nothing waits for 'Paid'"):
            paid.send("Paid")
        assert stopped.send("Stop", definition=SignalEventDefinition).open() == ["stopped"]
        late.workflow.refresh_timers()
        assert late.workflow.get_tasks(state=TaskState.READY) == []
        clock.shift(timedelta(days=2))
        late.workflow.refresh_timers()
        assert late.workflow.get_next_task(state=TaskState.READY).task_spec.name == "late"
        late.steps()
        assert late.open() == ["remind"]


def test_a_thrown_message_reaches_its_own_case_or_else_the_program(run):
    program = run(
        d.model(
            [d.start(), d.parallel("fork"), d.throw("a", d.message("In"))],
            ["fork", d.catch("b", d.message("In")), d.throw("c", d.message("Out")), d.user("u")],
        )
    )
    assert program.open() == ["u"]
    assert [event.event_definition.name for event in program.workflow.get_events()] == ["Out"]
    assert program.workflow.get_events() == []


def test_messages_that_go_round_for_ever_are_stopped(run):
    model = d.model(
        [d.start(), d.throw("a", d.message("M")), d.catch("b", d.message("M")), "a"],
    )
    with pytest.raises(WorkflowTaskException, match="200 times in a row"):
        run(model)


def test_many_instances_and_called_processes(run):
    inner = d.model(d.line(d.user("a", loop=d.many(20, "i", collect=("o", "all")))), key="q")
    program = run(d.model(d.line(d.call("c", "q"), d.user("z"))), inner)
    assert [task.data["i"] for task in program.ready()] == list(range(20))
    for _ in range(20):
        program.do("a", o=1)
    assert program.open() == ["z"]


def test_the_dump_and_the_filters_show_the_open_tasks(run):
    inside = d.sub("s", d.line(d.user("a", name="Approve")))
    workflow = run(
        d.model(d.line(inside), [d.boundary("b", "s", d.timer("P1D")), d.end()])
    ).workflow
    lines = [line.split(": ", 1)[1] for line in workflow.get_dump().splitlines()]
    assert [(line.split()[2], line.split()[-3]) for line in lines] == [
        ("p#scope", "STARTED"),
        ("s", "STARTED"),
        ("b", "WAITING"),
        ("a", "READY"),
    ]
    [task] = workflow.get_tasks(spec_class=defaults.UserTask)
    assert (task.task_spec.bpmn_name, task.parent.task_spec.name) == ("Approve", "s")
    assert workflow.get_task_from_id(task.id) is task
    assert workflow.manual_input_required()


def test_a_program_may_run_every_task_itself_or_be_called_back():
    parser = AmendsParser()
    parser.add_bpmn_io(io.StringIO(TRIP.content.decode()))
    workflow, ran = AmendsWorkflow(parser.get_spec("p")), []
    while task := workflow.get_next_task(state=TaskState.READY):
        ran.append(task.task_spec.name)
        task.run()
    assert workflow.is_completed()
    assert [name for name in ran if "_" not in name] == [
        *("flight", "hotel", "confirm", "undo", "unhotel", "unflight", "undo")
    ]

    parser = AmendsParser()
    parser.add_bpmn_str(d.model([d.start("s"), d.inline("a", "${n}", "m"), d.end("e")]).content)
    workflow, done = AmendsWorkflow(parser.get_spec("p")), []
    workflow.do_engine_steps(
        lambda task: task.set_data(n=7),
        lambda task: done.append((task.task_spec.name, task.data.get("m"))),
    )
    assert done == [("s", None), ("a", 7), ("e", 7)]


def test_a_workflow_that_is_saved_in_a_callback_has_its_undo_records():
    parser, serializer, saves = AmendsParser(), AmendsSerializer(), {}
    parser.add_bpmn_str(
        d.model(d.line(d.inline("a", "${1}", "n", undo="back"), d.user("z"))).content
    )
    AmendsWorkflow(parser.get_spec("p")).do_engine_steps(
        did_complete_task=lambda task: saves.update(
            {task.task_spec.name: serializer.serialize_json(task.workflow)}
        )
    )
    workflow = serializer.deserialize_json(saves["a"])
    workflow.undo()
    assert workflow.get_next_task(state=TaskState.READY).task_spec.name == "back"


def test_a_workflow_that_is_cancelled_before_its_first_step_has_ended():
    parser = AmendsParser()
    parser.add_bpmn_str(TRIP.content)
    workflow = AmendsWorkflow(parser.get_spec("p"))
    workflow.cancel()
    assert workflow.is_completed()


def test_what_is_entered_is_saved_and_reaches_the_case_only_with_its_task():
    program = Program(AMENDS, TRIP, items=[{"typename": "x"}])
    program.task("flight").data["items"].append(Decimal("0.10"))
    program.steps()
    assert program.workflow.data["items"] == [{"typename": "x"}]
    serializer = program.serializer
    reordered = json.dumps(serializer.to_dict(program.workflow), sort_keys=True)
    program.workflow = serializer.from_dict(json.loads(reordered))
    zipped = serializer.serialize_json(program.do("flight").workflow, use_gzip=True)
    items = serializer.deserialize_json(zipped, use_gzip=True).data["items"]
    assert repr(items) == "[{'typename': 'x'}, Decimal('0.10')]"


def test_a_task_that_is_over_or_has_bad_data_changes_nothing():
    program = Program(AMENDS, TRIP, reloads=False)
    task = program.task("flight")
    task.data["bad"] = object()
    with pytest.raises(WorkflowException, match="'bad' holds a object"):
        task.run()
    del task.data["bad"]
    assert task.run() is True
    with pytest.raises(WorkflowException, match="'flight' is COMPLETED"):
        task.run()
    assert program.open() == ["hotel"]


def test_a_decision_is_saved_with_its_workflow():
    parser, serializer = AmendsParser(), AmendsSerializer()
    parser.add_bpmn_files_by_glob(str(SAMPLES / "*" / "*.bpmn"))
    parser.add_dmn_file(SAMPLES / "loan" / "loan.dmn")
    assert parser.find_all_specs().keys() >= {"claim", "loan", "order", "trip"}
    saved = serializer.to_dict(AmendsWorkflow(parser.get_spec("loan")))
    assert [name for name, _ in saved["files"]] == ["loan/loan.bpmn", "loan/loan.dmn"]
    assert parser.get_dmn_dependencies() <= serializer.from_dict(saved).spec.models.decisions.keys()


def test_the_parser_names_every_fault_of_the_process_that_is_asked_for():
    parser = AmendsParser()
    parser.add_bpmn_str(TRIP.content)
    parser.add_bpmn_str(d.model(d.line(d.script("x", ""), d.catch("y", None)), key="bad").content)
    parser.add_bpmn_str(d.model(d.line(d.call("c", "absent")), key="caller").content)
    assert parser.get_spec("p").name == "p"
    with pytest.raises(ValidationException, match=r"(?s)x: .*no script.*y: A trigger"):
        parser.get_spec("bad")
    with pytest.raises(ValidationException, match="no process 'absent'"):
        parser.get_subprocess_specs("caller")
    with pytest.raises(ValidationException, match="unknown"):
        AmendsParser(validator=BpmnValidator()).add_bpmn_str(d.file("<unknown/>").content)


def test_a_workflow_does_not_pass_a_start_event_that_has_not_come():
    parser = AmendsParser()
    parser.add_bpmn_str(d.model([d.start("ordered", d.message("Order")), d.user("a")]).content)
    with pytest.raises(NotSupported, match="start_event"):
        AmendsWorkflow(parser.get_spec("p"))
    workflow = AmendsWorkflow(parser.get_spec("p"), start_event="ordered", data={"n": 1})
    workflow.do_engine_steps()
    assert workflow.get_next_task(state=TaskState.READY).data == {"n": 1}


def test_a_message_finds_its_step_by_correlations_or_by_its_payload(run):
    retrieval = d.tag(
        "correlationPropertyRetrievalExpression",
        d.tag("formalExpression", "item"),
        messageRef=f"message_{b'Sent'.hex()}",
    )
    each = d.sub("s", d.line(d.catch("c", d.message("Sent")), d.user("a")), loop=d.many(3, "item"))
    model = d.file(
        d.tag("correlationProperty", retrieval, id="which"), d.process("p", d.line(each))
    )
    program = run(for_spiff(model)).send("Sent", {"item": 2})
    first = program.workflow.waiting_events()[0]
    program.send("Sent", correlations=first.correlations)
    assert [task.data["item"] for task in program.ready()] == [0, 2]
    with pytest.raises(WorkflowException, match="Nothing waits"):
        program.send("Sent", {"item": 7})


def test_the_guides_program_runs(tmp_path, monkeypatch, capsys):
    guide = (SAMPLES.parent / "docs" / "guides" / "spiffworkflow.md").read_text()
    program, printed = re.findall(r"```(?:python|text)\n(.*?)```", guide, re.DOTALL)[:2]
    monkeypatch.chdir(tmp_path)
    steps = [d.job(name, undo=f"cancel_{name}") for name in ("flight", "hotel")]
    Path("trip.bpmn").write_bytes(d.model(d.line(*steps, d.user("confirm")), key="trip").content)
    exec(program, {})
    assert capsys.readouterr().out == printed


def test_a_search_from_a_finished_task_raises_and_does_not_come_out_empty():
    workflow = Program(AMENDS, TRIP, reloads=False).do("flight").workflow
    with pytest.raises(NotSupported, match="first_task"):
        workflow.get_next_task(workflow.last_task, state=TaskState.READY)


def test_a_spec_has_the_extensions_that_the_stock_parser_gives(run):
    stated = d.tag("spiffworkflow:instructionsForEndUser", "Look") + d.tag(
        "spiffworkflow:properties", d.tag("spiffworkflow:property", name="desk", value="7")
    )
    model = for_spiff(d.model(d.line(d.user("a", extensions=stated))))
    parser = SpiffBpmnParser()
    parser.add_bpmn_str(model.content)
    expected = parser.get_spec("p").task_specs["a"].extensions
    assert expected["properties"] == {"desk": "7"}
    assert run(model).task("a").task_spec.extensions == expected
    camunda = d.tag("camunda:properties", d.tag("camunda:property", name="desk", value="7"))
    task = run(d.model(d.line(d.user("a", extensions=camunda)))).task("a")
    assert task.task_spec.extensions == {"desk": "7"}


def test_notes_on_a_task_are_saved(run):
    program = run(TRIP)
    program.task("flight").internal_data["sent"] = True
    program.steps()
    assert program.task("flight").internal_data == {"sent": True}


def test_the_definition_of_a_waiting_task_can_be_sent(run):
    program = run(d.model(d.line(d.catch("c", d.message("Paid")), d.user("a"))))
    waiting = program.workflow.get_next_task(state=TaskState.WAITING)
    program.workflow.catch(BpmnEvent(waiting.task_spec.event_definition, {"n": 1}))
    program.steps()
    assert program.task("a").data == {"n": 1}


def test_run_all_fires_timers(run):
    with time_machine.travel(NOON, tick=False) as clock:
        program = run(d.model(d.line(d.catch("c", d.timer("P1D")), d.user("a"))))
        clock.shift(timedelta(days=1))
        program.workflow.run_all()
        assert program.open() == ["a"]


def _without_a_variable(workflow, task):
    del task.data["n"]
    task.run()


@pytest.mark.parametrize(
    "use",
    [
        lambda workflow, task: workflow.reset_from_task_id(task.id),
        lambda workflow, task: workflow.get_tasks(state=TaskState.COMPLETED),
        lambda workflow, task: workflow.get_tasks(state=TaskState.PREDICTED_MASK),
        lambda workflow, task: workflow.get_tasks(spec_class=defaults.EndEvent),
        lambda workflow, task: workflow.script_engine,
        lambda workflow, task: workflow.send_event(BpmnEvent(ErrorEventDefinition("E"))),
        lambda workflow, task: AmendsWorkflow(workflow.spec, script_engine=object()),
        lambda workflow, task: task.cancel(),
        lambda workflow, task: setattr(task, "state", TaskState.COMPLETED),
        lambda workflow, task: AmendsSerializer().deserialize_json(
            Program(STOCK, d.model(d.line(d.user("a")))).saved()
        ),
        _without_a_variable,
        lambda workflow, task: setattr(task, "data", {"other": 1}),
        lambda workflow, task: task.task_spec.completed_event.connect(print),
        lambda workflow, task: task.find_ancestor("earlier"),
        lambda workflow, task: workflow.correlations,
        lambda workflow, task: workflow.get_tasks(end_at_spec="hotel"),
        lambda workflow, task: workflow.run_all(halt_on_manual=False),
    ],
)
def test_what_cannot_be_honoured_raises(use):
    program = Program(AMENDS, TRIP, n=1)
    with pytest.raises(NotSupported, match=r"Amends does not support .+: \w"):
        use(program.workflow, program.task("flight"))
    assert program.open() == ["flight"]
