from decimal import Decimal

import pytest

from amends.engine.bpmn.model import read_version
from amends.engine.bpmn.nodes import Document
from amends.engine.commands import StartCase
from amends.engine.deployment.files import File
from amends.engine.errors import Forbidden, Invalid, NotFound
from amends.engine.findings import ModelRefused
from amends.engine.operations import drafting
from amends.engine.operations.tasks import complete
from amends.engine.testing import Actor
from amends.engine.trials import runs, subjects
from amends.engine.views import tasks
from amends.webapp.presenting.markdown import to_html
from tests.support import diagrams as d
from tests.support import spiffarena as s
from tests.support.admin import create_user, door_of


def shown(kit):
    (step,) = (each for each in kit.steps() if each.kind == "task")
    return tasks.show(kit.door, step.case_id, step.step)


def test_manual_and_plain_tasks_wait_also_in_a_file_without_the_namespace(started):
    plain = d.model(d.line(d.element("manualTask", "approve"), d.element("task", "file")))
    content = plain.content.replace(b"<definitions ", b'<definitions id="Definitions_96f6665" ')
    kit = started(File("p.bpmn", content))
    assert kit.open() == ["approve"]
    kit.complete("approve")
    assert kit.open() == ["file"]


def test_another_makers_manual_task_is_still_passed(started):
    assert started(d.model(d.line(d.element("manualTask", "sweep")))).ended


def test_a_version_that_was_deployed_without_its_form_still_loads():
    file = s.model(d.line(s.with_form("ask"), d.script("env", "where = get_env()")))
    process = read_version(Document("", file.content), "p", [], {}, {})
    assert process.elements["ask"].form is None
    assert process.elements["env"].expression.source == "where = get_env()"


def test_lanes_their_owners_and_the_initiator_get_the_tasks(amends_kit):
    kit, inner = amends_kit, d.sub("part", d.line(s.manual("check")))
    script = d.script("who", "names = [get_current_user(), get_process_initiator_user()]")
    path = d.line(s.manual("ask"), inner, s.manual("sign"), script)
    kit.deploy(s.model(path, s.lane("Finance", "part"), s.lane("Board", "sign")))
    kit.execute(StartCase("p", None, {"lane_owners": {"Board": ["cy", "group:chairs"]}}, "ann"))
    finance = Actor("bo", frozenset(["Finance"]))
    for task, stranger, owner in [
        ("ask", finance, "ann"),
        ("check", "ann", finance),
        ("sign", Actor("di", frozenset(["Board"])), "cy"),
    ]:
        with pytest.raises(Forbidden):
            kit.complete(task, by=stranger)
        kit.complete(task, by=owner)
    assert [each["username"] for each in kit.variables["names"]] == ["cy", "ann"]


def test_a_lane_whose_owners_are_nobody_is_an_incident(started):
    file = s.model(d.line(s.manual("sign")), s.lane("Board", "sign"))
    assert started(file, lane_owners={"Board": []}).incidents() == ["sign"]


def test_instructions_are_markdown_in_which_variables_stay_text(started):
    template = (
        "# Pay {{ name }}\n{% for n in sums %}\n- {{ n }}\n{% endfor %}\n\n"
        "`{{ name|e }}` {{ own|safe }} [go]({{ link }}) <script>1</script> ![x](http://a/b.png)"
    )
    name = "*[a](http://b)*\n<i>"
    file = s.model(d.line(s.manual("pay", instructionsForEndUser=template)))
    kit = started(file, name=name, sums=[1, Decimal("2.5")], own="**b**", link="javascript:f")
    html = to_html(shown(kit).instructions())
    assert html.startswith(
        "<h2>Pay *[a](http://b)*\n&lt;i&gt;</h2>\n<ul>\n<li>1</li>\n<li>2.5</li>"
    )
    assert "<code>*[a](http://b)*\n&lt;i&gt;</code> <strong>b</strong>" in html
    assert not any(each in html for each in ("<script", "<img", 'href="javascript'))


def test_a_variable_stays_text_whatever_the_template_does_with_it(started):
    ways = [
        *("{{ name|urlize }}", "{{ [name, name]|join(' '|safe) }}", "{{ name|e ~ name }}"),
        *("{{ 'a'|safe + name }}", "{{ '%s'|safe|format(name) }}", "{{ {'a': name}|xmlattr }}"),
        "{{ 'a'|safe|replace('a', name) }}",
        "{% set own %}**{{ name }}**{% endset %}{{ own }} {{ own ~ name }}",
        "{% macro bold(text) %}**{{ text }}**{% endmacro %}{{ bold(name) }} {{ bold(1) + name }}",
    ]
    file = s.model(d.line(s.manual("pay", instructionsForEndUser=" ".join(ways))))
    html = to_html(shown(started(file, name="[a](/b){{7*7}}")).instructions())
    assert html.count("<strong>[a](/b){{7*7}}</strong>") == 2
    assert not any(each in html for each in ("<a", "49", "&amp;#"))


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        ("{{ ''.__class__.__mro__ }}", "is unsafe"),
        ("{{ 'x' * 2000000000 }}", "too much memory"),
        ("{{ missing.entry }}", "'missing' is undefined"),
    ],
)
def test_instructions_that_fail_say_why_and_the_task_can_be_done(started, template, cause):
    kit = started(s.model(d.line(s.manual("pay", instructionsForEndUser=template))))
    assert cause in shown(kit).instructions()
    kit.complete("pay")
    assert kit.ended


def test_a_button_signals_its_own_case_alone(started):
    label = s.stated(signalButtonLabel="Send back")
    back = d.boundary("back", "check", s.declared("signal", "returned"), extensions=label)
    path = d.line(s.manual("check"))
    kit = started(s.model(path, [back, s.manual("redo")], s.lane("Finance", "check")))
    assert [each.label for each in shown(kit).buttons] == ["Send back"]
    kit.start("p")
    with pytest.raises(Forbidden):
        kit.press("check", "back", "stranger")
    with pytest.raises(NotFound):
        kit.press("check", "other")
    kit.press("check", "back", Actor("bo", frozenset(["Finance"])))
    assert kit.open() == ["check", "redo"]


def test_an_operator_is_a_job_with_parameters_and_one_result(started):
    scripts = {"preScript": "url = 'a'", "postScript": "url += '!'; key = data['data']"}
    call = s.operation(
        "get-it", "http/Get", "data", scripts, url="url + '/b'", data="url", token="'secret:KEY'"
    )
    kit, jobs = started(s.model(d.line(call, s.operation("list-it", "db/List")))), []
    kit.use({"http/Get": lambda job: jobs.append(dict(job.variables)) or {"data": 7}})
    kit.use({"db/List": lambda job: [1, 2]})
    assert jobs == [{"url": "a/b", "data": "a", "token": "secret:KEY"}]
    result = {"data": {"data": 7}, "spiff__list_it_result": [1, 2]}
    assert kit.variables == {"url": "a!", "key": 7, **result}


def test_the_undo_of_an_operator_sees_its_result_also_after_a_late_success(started):
    undo = s.operation("unbook", "hotel/Cancel", number="booking['number']")
    kit = started(s.model(d.line(s.operation("book", "hotel/Book", "booking", undo=undo))))
    kit.take("book")
    kit.cancel("undo")
    kit.complete("book", {"number": 5})
    assert kit.take("unbook").variables["number"] == 5


def test_scripts_stand_around_a_whole_loop_whose_output_keeps_the_keys(started):
    scripts = {"preScript": "rounds = rounds + 1; prices = {'a': 1, 'b': 2}"}
    loop = d.many("prices", "price", collect=("taxed", "totals"))
    kit = started(
        s.model(d.line(s.operation("tax", "tax", "taxed", scripts, loop, price="price"))), rounds=0
    )
    kit.use({"tax": lambda job: job.variables["price"] * 2})
    assert (kit.variables["rounds"], kit.variables["totals"]) == (1, {"a": 2, "b": 4})


def table(policy, inputs, outputs, *rules):
    def cells(tag, texts):
        return "".join(d.tag(tag, d.tag("text", d.escape(each)), id="e") for each in texts)

    body = "".join(d.tag("input", cells("inputExpression", [each]), id="i") for each in inputs)
    body += "".join(d.tag("output", id="o", name=each) for each in outputs)
    for rule in rules:
        entries = cells("inputEntry", rule[: len(inputs)]) + cells(
            "outputEntry", rule[len(inputs) :]
        )
        body += d.tag("rule", entries, id="r")
    decision = d.tag("decision", d.tag("decisionTable", body, id="t", hitPolicy=policy), id="size")
    namespace = "https://www.omg.org/spec/DMN/20191111/MODEL/"
    return File("size.dmn", d.tag("definitions", decision, xmlns=namespace).encode())


DECIDING = s.model(
    d.line(d.element("businessRuleTask", "decide", extensions=s.stated(calledDecisionId="size")))
)
RULES = [
    ("> 100", "-", "'large'", "1"),
    ("1 < ? <= 5", "in ['a?', 'b']", "'small'", "len(items) / 4"),
    ("", "'a?'", "", "3"),
]


@pytest.mark.parametrize(
    ("policy", "rules", "expected"),
    [
        ("UNIQUE", RULES, {"size": "small", "order": {"id": 1, "fee": Decimal("0.5")}}),
        ("COLLECT", RULES[1:], {"size": ["small", ""], "order": [{"fee": 0.5}, {"fee": 3}]}),
        ("FIRST", RULES[:1], {"order": {"id": 1}}),
    ],
)
def test_a_table_in_python_sets_variables(started, policy, rules, expected):
    decision = table(policy, ["len(items)", "code[:2]"], ["size", "order.fee"], *rules)
    given = {"items": [1, 2], "code": "a?z"}
    assert started(DECIDING, decision, **given, order={"id": 1}).variables == given | expected


def test_a_changed_table_makes_a_new_version_of_its_model(amends_kit):
    for number, size in enumerate(["1", "2"], 1):
        deployed = amends_kit.deploy(DECIDING, table("FIRST", [], ["size"], [size]))
        assert ([each.number for each in deployed.processes], deployed.decisions) == ([number], [])


def correlated(name, **paths):
    def retrieval(message, path):
        inside = d.tag("formalExpression", path)
        return d.tag("correlationPropertyRetrievalExpression", inside, messageRef=message)

    return d.tag("correlationProperty", "".join(map(retrieval, paths, paths.values())), id=name)


PROPERTIES = [
    correlated("customer", ask="customer", reply="to"),
    correlated("order", ask="order", reply="about"),
]
ASK = s.declared("message", "ask", messagePayload="{'customer': customer, 'order': order}")
BUYER = s.model(
    d.line(
        d.throw("asking", ASK),
        d.script("forget", "del customer, order"),
        d.catch("hear", s.declared("message", "reply", messageVariable="reply")),
    ),
    beside=PROPERTIES,
)


def test_two_cases_talk_by_payloads_and_two_correlation_properties(amends_kit):
    payload = "{'to': asked['customer'], 'about': asked['order'], 'price': price}"
    path = [
        d.start("asked", s.declared("message", "ask", messageVariable="asked")),
        s.manual("quote"),
        d.end("replying", s.declared("message", "reply", messagePayload=payload)),
    ]
    kit = amends_kit
    kit.deploy(BUYER, s.model(path, key="seller", beside=PROPERTIES))
    first, second = (
        kit.start("p", None, {"customer": c, "order": o}) for c, o in [("a|b", "c"), ("a", "b|c")]
    )
    kit.complete("quote", {"price": 5}, where={"asked": {"customer": "a", "order": "b|c"}})
    assert kit.engine.variables(second) == {"reply": {"to": "a", "about": "b|c", "price": 5}}
    assert kit.engine.variables(first) == {}


def test_a_message_from_outside_finds_its_case_by_its_payload(started):
    kit = started(BUYER, customer="a", order=1)
    with pytest.raises(Invalid, match="no variable 'about'"):
        kit.message("reply", None, {"to": "a"})
    assert kit.message("reply", None, {"to": "a", "about": 2}).outcome == "kept"
    assert kit.message("reply", None, {"to": "a", "about": 1}).outcome == "delivered"


@pytest.mark.parametrize("kind", ["error", "escalation", "signal"])
@pytest.mark.parametrize(("code", "payload"), [("n + 1", 2), ("{'n': 5}", {"n": 5}), ("", None)])
def test_a_payload_goes_into_its_variable(started, kind, code, payload):
    event = s.declared(kind, "stop", payloadExpression=code, variableName="why")
    part = d.sub("part", [d.start(), d.end("thrown", event)])
    kit = started(s.model(d.line(part), [d.boundary("caught", "part", event), d.end()]), n=1)
    assert kit.variables == {"n": 1, "why": payload}


def test_data_objects_and_declared_inputs_stay_on_their_side_of_a_call(started):
    def linked(direction, end):
        return d.tag(f"data{direction}Association", d.tag(end, "shown"))

    objects = d.tag("dataObject", id="secret")
    objects += d.tag("dataObjectReference", id="shown", dataObjectRef="secret")
    write = d.element(
        "scriptTask", "w", linked("Output", "targetRef"), d.tag("script", "secret = 1")
    )
    code = d.tag("script", "secret += 1; a = secret")
    read = d.element("scriptTask", "r", linked("Input", "sourceRef"), code)
    caller = s.model(d.line(write, read, d.call("all", "q"), d.call("few", "few")), objects)
    look = "{} = sorted(get_current_task_data()); left = 0"
    limits = d.tag(
        "ioSpecification", d.tag("dataInput", id="a") + d.tag("dataOutput", id="few_saw")
    )
    called = [
        s.model(d.line(d.script("look", look.format("q_saw"))), key="q"),
        s.model(d.line(d.script("look", look.format("few_saw") + "+1")), limits, key="few"),
    ]
    variables = started(caller, *called).variables
    assert variables == {"secret": 1, "a": 2, "q_saw": ["a"], "few_saw": ["a"], "left": 0}


def test_a_gateway_tests_its_flows_from_the_top_of_the_diagram(started):
    ways = [["which", d.when("True"), s.manual(name)] for name in ("low", "high")]
    shapes = "".join(
        d.tag("di:BPMNShape", d.tag("di:Bounds", y=y), bpmnElement=name)
        for name, y in (("low", 300), ("high", 80))
    )
    drawing = d.tag("di:BPMNDiagram", shapes, **{"xmlns:di": "urn:drawing"})
    assert started(s.model([d.start(), d.xor("which")], *ways, beside=[drawing])).open() == ["high"]


def test_scripts_have_arenas_functions_and_modules(started):
    code = (
        "local = get_localtime(datetime.now(), 'Asia/Kolkata').strftime('%H:%M %Z')\n"
        "info = get_toplevel_process_info()['process_model_identifier']\n"
        "doer = get_last_user_completing_task('p', 'ask')['username']\n"
        "found = [get_task_data_value('old'), get_task_data_value('no', 2), 'other' in locals()]\n"
        "parts = re.split('-', str(uuid.uuid4()))\n"
        "parts = len(parts) + int(decimal.Decimal(time.time() > 0))\n"
        "del old"
    )
    kit = started(s.model(d.line(s.manual("ask"), d.script("run", code))), old=1, other=0)
    kit.complete("ask", by="ann")
    expected = {"local": "14:30 IST", "info": "p", "doer": "ann", "found": [1, 2, True]}
    assert kit.variables == expected | {"parts": 6, "other": 0}


@pytest.mark.parametrize(
    ("element", "cause"),
    [
        (d.script("a", "where = get_env()"), r"no function get_env\(\)"),
        (s.manual("a", preScript="key = get_secret('a')"), r"no function get_secret\(\)"),
        (s.operation("a", "b", when="dateparser.parse('today')"), "no module dateparser"),
        (s.manual("a", instructionsForEndUser="{% if %}"), "The instructions"),
        (s.with_form("a"), "'form.json' is missing"),
        (s.manual("a", processModelToStartOnTaskAvailable="q"), "is not supported"),
        (d.element("businessRuleTask", "a", extensions=s.stated(calledDecisionId="x")), "missing"),
    ],
)
def test_what_would_not_run_as_at_home_is_refused_by_name(amends_kit, element, cause):
    with pytest.raises(ModelRefused, match=cause):
        amends_kit.deploy(s.model(d.line(element)))


def test_a_guest_task_is_an_ordinary_one_with_a_warning(amends_kit):
    guest = s.manual("ask", allowGuest="true", guestConfirmation="Thanks")
    (warning,) = amends_kit.deploy(s.model(d.line(guest))).warnings
    assert "guest task is an ordinary one" in warning.cause


def test_a_draft_with_a_schema_and_a_table_can_be_tried_and_deployed(amends_kit):
    deciding = d.element("businessRuleTask", "decide", extensions=s.stated(calledDecisionId="size"))
    files = [
        s.model(d.line(deciding, s.with_form("ask"))),
        table("FIRST", [], ["size"], ["2 ** 3"]),
    ]
    door = amends_kit.door
    name = drafting.add(door, None, [*files, *s.schemas(s.ORDER)])
    run = runs.look(door, subjects.subject(door, name), "deploy: [p.bpmn]\nsteps: [{start: p}]")
    assert run.prompts[0].form.file.name == "form.json"
    drafting.deploy(door, name)
    amends_kit.start("p")
    assert amends_kit.variables == {"size": 8}


def test_a_form_can_be_completed_under_the_four_eyes_rule(started):
    second = d.user("approve", amends={"notSameAs": "ask"})
    kit = started(s.model(d.line(s.with_form("ask"), second)), *s.schemas(s.ORDER), **s.SHOPS)
    create_user(kit.engine, "lee", ["lead"])
    step, sent = kit.steps()[0], {"kind": "private", "address": {"city": "Ulm"}, "tags": ["a"]}
    complete(door_of(kit.engine, "lee"), step.case_id, step.step, sent | {"lines": [{"price": 1}]})
    assert (kit.open(), kit.variables["tags"]) == (["approve"], ["a"])
