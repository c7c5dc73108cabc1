"""Camunda 8's meaning, as its manual and its engine's source give it."""

import json
from decimal import Decimal
from xml.sax.saxutils import escape

import pytest

from amends.engine.deployment.catalog import Catalog
from amends.engine.deployment.files import File
from amends.engine.findings import ModelRefused
from amends.engine.views import tasks
from amends.models.cases import whole_database
from tests.support import diagrams as d
from tests.support.decisions import decision, dmn, table


def z(name, content="", /, **attributes):
    return d.tag(f"zeebe:{name}", content, **attributes)


def mapped(inputs=None, outputs=None):
    sides = ("input", inputs or {}), ("output", outputs or {})
    entries = (z(tag, source=s, target=t) for tag, each in sides for t, s in each.items())
    return z("ioMapping", "".join(entries))


def job(name, more="", *, retries=None, **keywords):
    definition = z("taskDefinition", type=name, retries=retries)
    return d.element("serviceTask", name, extensions=definition + more, **keywords)


def user(name, more="", **keywords):
    return d.user(name, extensions=z("userTask") + more, **keywords)


def each_of(items, *, sequential=False, until=None, **more):
    stated = z("loopCharacteristics", inputCollection=items, inputElement="item", **more)
    ending = d.tag("completionCondition", escape(until)) if until else ""
    inside = d.tag("extensionElements", stated) + ending
    return d.tag("multiInstanceLoopCharacteristics", inside, isSequential=sequential)


def message(name, key):
    subscription = d.tag("extensionElements", z("subscription", correlationKey=key))
    declared = d.tag("message", subscription, id="m", name=name)
    return d.Xml(d.tag("messageEventDefinition", messageRef="m"), (declared,))


def test_a_job_has_its_type_headers_and_number_of_attempts(started):
    more = z("taskHeaders", z("header", key="token", value="{{secrets.KEY}}"))
    more += z("properties", z("property", name="amends.repeat", value="safe"))
    more += z("taskDefinition", type='="pay-" + kind', retries=2)
    kit = started(d.model(d.line(d.element("sendTask", "a", extensions=more))), kind="card")
    taken = kit.take("a")
    assert (taken.topic, taken.headers) == ("pay-card", {"token": "{{secrets.KEY}}"})
    kit.advance("PT6M")
    kit.fail("a", "unknown")
    assert kit.incidents() == ["a"]


def test_with_output_mappings_only_those_reach_the_case(started):
    inputs = {"to.name": "=customer.name", "to.note": "=name + missing", "text": "${as is}"}
    outputs = {"order.paid.at": "=at", "total": "=total + 1", "double": "=total * 2"}
    order = {"id": 7, "paid": {"by": "card"}}
    model = d.model(d.line(job("a", mapped(inputs, outputs)), job("b", mapped({"own": "=1"}))))
    kit = started(model, customer={"name": "Ada"}, order=order, to={"old": 1})
    assert kit.sees("a")["to"] == {"name": "Ada", "note": None}
    assert kit.sees("a")["text"] == "${as is}"
    kit.complete("a", {"at": "noon", "total": 1, "secret": 5})
    kit.complete("b", {"own": 2, "free": 3})
    assert kit.variables == {
        "customer": {"name": "Ada"},
        "to": {"old": 1},
        "order": {"id": 7, "paid": {"by": "card", "at": "noon"}},
        "total": 2,
        "double": 4,
        "free": 3,
    }


def test_a_missing_variable_is_null_and_a_condition_must_be_true_or_false(started):
    script = z("script", expression="=if wait = null then 2 else wait", resultVariable="hours")
    kit = started(
        d.model(
            [d.start(), d.element("scriptTask", "s", extensions=script), d.xor("x")],
            ["x", d.when('=kind = "a"'), user("a")],
            ["x", d.otherwise, d.catch("t", d.timer('=duration("PT1H") * hours')), d.xor("y")],
            ["y", d.when("=missing > 1"), d.end()],
            ["y", d.otherwise, d.end()],
        )
    )
    kit.advance("PT1H")
    assert (kit.variables, kit.incidents()) == ({"hours": 2}, [])
    kit.advance("PT1H")
    assert kit.incidents() == ["y"]


def test_instances_count_from_one_and_their_outputs_keep_their_places(started):
    until = "=numberOfCompletedInstances = 2"
    loop = each_of("=items", until=until, outputCollection="results", outputElement="=result.n")
    step = job("a", mapped({"at": "=loopCounter"}), loop=loop)
    kit = started(d.model(d.line(step)), items=["x", "y", "z"])
    assert "nrOfInstances" not in kit.sees("a")
    kit.complete("a", {"result": {"n": 30}}, where={"item": "z", "at": 3})
    kit.complete("a", {"result": {"n": 10}}, where={"item": "x", "at": 1})
    assert kit.variables == {"items": ["x", "y", "z"], "results": [10, None, 30]}


@pytest.mark.parametrize("count", [0, 20])
def test_a_loop_can_read_its_outputs_so_far(started, count):
    script = z("script", expression="=count(sums[item != null]) + item", resultVariable="one")
    loop = each_of("=items", sequential=True, outputCollection="sums", outputElement="=one")
    step = d.element("scriptTask", "a", extensions=script, loop=loop)
    kit = started(d.model(d.line(step)), items=[100] * count)
    assert kit.variables["sums"] == list(range(100, 100 + count))


def test_a_message_finds_its_step_by_the_correlation_key(started):
    waiting = d.catch("w", message("Paid", "=order.id"), extensions=mapped({}, {"sum": "=amount"}))
    kit = started(d.model(d.line(waiting)), key="K", order={"id": 7})
    kit.message("Paid", "7", {"amount": 5, "other": 1})
    assert kit.variables == {"order": {"id": 7}, "sum": 5}


def test_a_start_event_maps_what_its_message_brings(deployed):
    outputs = mapped({}, {"sum": "=amount"})
    inner = d.sub("e", [d.start("again", message("More", "=sum"), extensions=outputs), user("b")])
    inner.attributes["triggeredByEvent"] = True
    first = d.start("s", d.message("Go"), extensions=outputs)
    kit = deployed(d.model([first, user("a")], inner))
    kit.message("Go", "K", {"amount": 5})
    assert kit.variables == {"sum": 5}
    kit.message("More", "5", {"amount": 6})
    assert kit.sees("b") == {"sum": 6}


@pytest.mark.parametrize(
    ("flags", "mappings", "seen", "left"),
    [
        ({}, "", {"a": 1}, {"a": 1, "b": 2, "c": 3}),
        ({"propagateAllChildVariables": False}, "", {"a": 1}, {"a": 1}),
        ({}, mapped({}, {"d": "=b"}), {"a": 1}, {"a": 1, "d": 2}),
        ({"propagateAllParentVariables": False}, "", {}, {"a": 1, "b": 2, "c": 3}),
        (
            {"propagateAllParentVariables": False},
            mapped({"b": "=a"}),
            {"b": 1},
            {"a": 1, "c": 3},
        ),
    ],
)
def test_what_a_call_propagates(started, flags, mappings, seen, left):
    called = z("calledElement", processId="q", **flags) + mappings
    calling = d.model(d.line(d.element("callActivity", "c", extensions=called)))
    kit = started(calling, d.model(d.line(job("j")), key="q"), a=1)
    assert kit.sees("j") == seen
    kit.complete("j", {"b": 2, "c": 3})
    assert kit.variables == left


def test_an_error_takes_no_variables_out_of_a_called_process(started):
    call = d.element("callActivity", "c", extensions=z("calledElement", processId="q"))
    calling = d.model(d.line(call), [d.boundary("no", "c", d.error("NO")), user("u")])
    kit = started(calling, d.model([d.start(), job("j"), d.end("e", d.error("NO"))], key="q"))
    kit.complete("j", {"b": 2})
    assert kit.sees("u") == {}


@pytest.mark.parametrize(
    ("logic", "result"),
    [
        (table("n => a", "> 0 => 1"), 1),
        (table("n => a | b", "> 0 => 1 | 2"), {"a": 1, "b": 2}),
        (table("n => a", "> 0 => 1", "> 1 => 2", policy="COLLECT"), [1, 2]),
        (table("n => a", "> 0 => 1", "> 1 => 2", policy="COLLECT", aggregation="SUM"), 3),
        (table("n => a", "> 9 => 1", policy="COLLECT"), None),
    ],
)
def test_a_decisions_result_has_the_shape_of_its_table(started, logic, result):
    called = z("calledDecision", decisionId="d", resultVariable="r")
    step = d.element("businessRuleTask", "a", extensions=called)
    kit = started(d.model(d.line(step)), dmn(decision("d", logic)), n=5)
    assert kit.variables == {"n": 5, "r": result}


def test_a_task_has_its_people_dates_priority_and_form(started):
    fields = [{"type": "number", "key": "sum"}]
    form = json.dumps({"id": "f", "type": "default", "components": fields})
    stated = z("assignmentDefinition", assignee="=owner", candidateUsers='=["ann", "bo"]')
    stated += z("taskSchedule", dueDate='=date and time("2031-01-01T09:00:00@Europe/Berlin")')
    stated += z("priorityDefinition", priority=80) + z("formDefinition", formId="f")
    embedded = user("b", z("formDefinition", formKey="camunda-forms:bpmn:inside"))
    inside = z("userTaskForm", form, id="inside")
    model = d.model(d.line(user("a", stated), embedded), extensions=inside)
    kit = started(model, File("f.form", form.encode()), owner="ann")
    [step] = kit.steps()
    assert (step.assignee, step.priority) == ("ann", 80)
    assert step.due_at.isoformat() == "2031-01-01T08:00:00+00:00"
    for task in "ab":
        [step] = kit.steps()
        form = tasks.show(kit.door, step.case_id, step.step).model.elements[task].form
        assert [each.id for each in form.fields] == ["sum"]
        kit.complete(task, {"sum": 1})
    assert kit.ended


def test_a_start_listener_sets_local_variables_and_an_end_listener_the_cases(started):
    both = "".join(z("executionListener", eventType=e, type=e) for e in ("start", "end"))
    kit = started(d.model(d.line(job("a", z("executionListeners", both) + mapped({"i": "=1"})))))
    assert kit.sees("a#before1") == {"i": 1}
    kit.complete("a#before1", {"local": 1})
    assert kit.sees("a") == {"i": 1, "local": 1}
    kit.complete("a")
    kit.complete("a#after1", {"local": 2})
    assert (kit.ended, kit.variables) == (True, {"local": 2})


def test_a_gateways_listener_runs_once_after_the_branches_have_met(started):
    listener = z("executionListeners", z("executionListener", eventType="start", type="l"))
    join = d.element("parallelGateway", "j", extensions=listener)
    kit = started(d.model([d.start(), d.parallel("f"), job("a"), join, d.end()], ["f", "j"]))
    assert kit.open() == ["a"]
    kit.complete("a")
    kit.complete("j#after1")
    assert kit.ended


def tools(**keywords):
    chosen = z("adHoc", activeElementsCollection="=todo")
    paths = [job("a"), job("a2")], job("b"), job("c")
    return d.model(d.line(d.ad_hoc("s", *paths, extensions=chosen, **keywords), user("next")))


@pytest.mark.parametrize(("cancels", "left"), [(True, ["next"]), (False, ["b"])])
def test_an_ad_hoc_subprocess_ends_by_its_condition(started, cancels, left):
    model = tools(until="=found = true", attributes={"cancelRemainingInstances": cancels})
    kit = started(model, todo=["a", "b"])
    kit.complete("a", {"found": True})
    assert kit.open() == ["a2", "b"]
    kit.complete("a2")
    assert kit.open() == left


def test_an_ad_hoc_subprocess_that_cannot_go_on_is_an_incident(started):
    for todo in ([], ["a2"], "b"):
        assert started(tools(), todo=todo).incidents() == ["s"]
    for until, incidents in ((None, []), ("=false", ["s"])):
        kit = started(tools(until=until), todo=["b"])
        kit.complete("b")
        assert (kit.incidents(), kit.open()) == (incidents, [] if until else ["next"])


def test_in_plain_bpmn_people_choose_among_the_tasks(started):
    inner = d.ad_hoc("s", [d.user("a"), d.user("a2")], d.user("b"), until="${done}")
    kit = started(d.model(d.line(inner)), done=False)
    assert kit.open() == ["a", "b"]
    kit.complete("a", {"done": True})
    assert kit.ended


@pytest.mark.parametrize(
    ("cause", "steps"),
    [
        ("only after a gateway", [job("a"), d.when("=x")]),
        ("ignores a loop marker", [job("a", loop=d.repeat(maximum=2))]),
        ("whole number", [job("a", retries="many")]),
        (
            "cannot be an expression",
            [d.sub("s", d.line(job("a")), d.event_sub("e", d.error("=c")))],
        ),
        ("camunda:topic in a model for Camunda 8", [job("a", topic="other")]),
        ("setting priority", [user("a", z("taskSchedule", priority=1))]),
        ("needs a target", [job("a", mapped({"a..b": "=1"}))]),
        ("Nothing says which", [d.ad_hoc("s", job("a"))]),
        ("'claiming'", [user("a", z("taskListeners", z("taskListener", eventType="claiming")))]),
    ],
)
def test_what_would_run_otherwise_is_refused(deployed, cause, steps):
    with pytest.raises(ModelRefused, match=cause):
        deployed(d.model(d.line(*steps)))


KEYED = d.model(d.line(d.element("intermediateCatchEvent", "c", message("paid", "=id"))))


def test_a_whole_number_is_the_same_key_however_it_is_written(started):
    assert started(KEYED, id=Decimal("5.0")).message("paid", "5").outcome == "delivered"


@pytest.mark.parametrize("key", [None, True, [1], {"a": 1}, Decimal("5.5")])
def test_a_key_that_is_neither_text_nor_a_whole_number_is_an_incident(started, key):
    assert started(KEYED, id=key).incidents() == ["c"]


def test_a_loop_that_reads_its_outputs_stores_them_once(started):
    script = z("script", expression='=(texts[loopCounter - 1] + "") != ""', resultVariable="one")
    loop = each_of("=items", sequential=True, outputCollection="texts", outputElement="=item")
    step = d.element("scriptTask", "a", extensions=script, loop=loop)
    kit = started(d.model(d.line(step)), items=[f"{n:100}" for n in range(200)])
    assert (kit.variables["texts"], kit.variables["one"]) == (kit.variables["items"], True)
    with kit.engine.database.read() as connection:
        rows = whole_database.all_rows(connection)
    assert sum(len(str(row)) for table in rows.values() for row in table) < 500_000


def test_a_job_has_its_own_priority_or_its_processs(started):
    steps = job("a", z("jobPriorityDefinition", priority="=n + 1")), job("b")
    file = d.model(d.line(*steps), extensions=z("jobPriorityDefinition", priority=7))
    kit = started(file, n=89)
    assert kit.take("a").priority == 90
    kit.complete("a")
    assert kit.take("b").priority == 7


def test_a_missing_tag_builds_no_version(amends_kit):
    kit = amends_kit
    for tag in "12":
        kit.deploy(d.model(d.line(job("j")), key="q", extensions=z("versionTag", value=tag)))
    catalog = Catalog({})
    with kit.engine.database.read() as connection:
        assert catalog.tagged(connection, "q", "3") is None
        assert catalog.tagged(connection, "q", "1").number == 1
    assert [each.number for each in catalog._built.values()] == [1]


def test_a_loop_in_sequence_says_who_sees_its_outputs(amends_kit):
    loop = each_of("=[1]", sequential=True, outputCollection="all", outputElement="=item")
    for more, is_told in (("", True), (mapped({"so_far": "=all"}), False)):
        warnings = amends_kit.deploy(d.model(d.line(job("a", more, loop=loop)))).warnings
        assert any("see 'all'" in str(each) for each in warnings) == is_told
