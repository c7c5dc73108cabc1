"""Two versions are said to run alike only if they do."""

from copy import deepcopy
from importlib.resources import files

import pytest
from lxml import etree

from amends.engine.errors import Rejected
from amends.engine.operations import migrations, versions
from amends.engine.testing import Kit
from amends.engine.views import processes, uploads
from amends.engine.views.terms import File
from tests.support import diagrams as d

SAMPLES = [files("amends.samples") / name / f"{name}.bpmn" for name in ("claim", "trip")]


def asking(*constraints, **attributes):
    rules = d.tag(
        "camunda:validation", "".join(d.tag("camunda:constraint", **c) for c in constraints)
    )
    field = d.tag("camunda:formField", rules, id="amount", type="long")
    return d.user("ask", extensions=d.tag("camunda:formData", field), **attributes)


RICH = d.model(
    [
        d.start(),
        asking({"name": "required"}, {"name": "min", "config": "1"}, assignee="bo", priority="5"),
        d.call("call", "inner", extensions='<camunda:in source="a" target="b"/>'),
        d.inline("sum", "${a + 1}", "total"),
        d.catch("hear", d.signal("go")),
        d.job("pay", amends={"retry": "PT1S", "timeout": "PT1M"}, undo="refund"),
        d.end(),
    ],
    [d.boundary("failed", "pay", d.error("NO")), d.end("gave_up")],
)
# The engine does not run these, or they only name what something else refers to.
NOT_RUN = {"id", "targetNamespace", "exporter", "exporterVersion", "historyTimeToLive", "type"}
NOT_RUN_TAGS = {"incoming", "outgoing", "definitions", "textAnnotation", "text", "association"}


def mutations(content):
    """Each attribute and text changed, and each attribute and element left out."""
    root = etree.fromstring(content)
    for drawing in root.findall("{*}BPMNDiagram"):
        root.remove(drawing)
    seen = set()
    for place, node in enumerate(root.iter("{*}*")):
        tag = etree.QName(node).localname
        edits = [(name, how) for name in node.attrib for how in ("change", "drop")]
        edits += [(None, "drop"), *([(None, "change")] if (node.text or "").strip() else [])]
        for name, how in edits:
            short = name and etree.QName(name).localname
            kind = tag, node.get("name") if tag in ("property", "constraint") else "", short, how
            if kind not in seen and tag not in NOT_RUN_TAGS and short not in NOT_RUN:
                seen.add(kind)
                edit(list((copy := deepcopy(root)).iter("{*}*"))[place], name, how)
                yield kind, etree.tostring(copy)


def edit(node, name, how):
    old = node.text if name is None else node.get(name)
    digits = "".join(str((int(c) + 1) % 10 or 2) if c.isdigit() else c for c in old or "")
    known = {"true": "false", "false": "true", "safe": "never", "never": "safe", "ever": "no"}
    new = known.get(
        old, digits if digits != old else f"{old}".replace("}", "x}") + "x" * ("}" not in f"{old}")
    )
    if name is None and how == "drop":
        node.getparent().remove(node)
    elif name is None:
        node.text = new
    elif how == "drop":
        del node.attrib[name]
    else:
        node.set(name, new)


@pytest.mark.parametrize("source", [*SAMPLES, RICH], ids=["claim", "trip", "rich"])
def test_every_change_that_the_reader_accepts_is_a_difference(source):
    content = source.content if isinstance(source, File) else source.read_bytes()
    with Kit() as kit:
        key, unnoticed, tried = kit.deploy(File("m.bpmn", content)).processes[0].key, set(), 0
        kit.deploy(File("m.bpmn", content + b"\n"))
        assert processes.compare(kit.door, key, 1, 2) == []
        for kind, mutated in mutations(content):
            try:
                [new] = kit.deploy(File("m.bpmn", mutated)).processes
            except Rejected:
                continue
            tried += 1
            if not processes.compare(kit.door, key, 1, new.number):
                unnoticed.add(kind)
    assert tried > 20
    # An error is known by its code, and always interrupts.
    harmless = {
        ("error", "name"),
        *([("boundaryEvent", "cancelActivity")] if source is RICH else []),
    }
    assert {(tag, name) for tag, _, name, _ in unnoticed} <= harmless


def compared(first, second):
    with Kit(*first) as kit:
        kit.deploy(*second)
        return {each.element: each.settings for each in processes.compare(kit.door, "p", 1, 2)}


def test_a_changed_field_of_a_multi_instance_task_is_a_difference():
    loop = (
        b"<multiInstanceLoopCharacteristics><loopCardinality>2</loopCardinality>"
        b"</multiInstanceLoopCharacteristics></userTask>"
    )
    plain = (d.model(d.line(task)) for task in (asking(), asking({"name": "required"})))
    old, new = (File(each.name, each.content.replace(b"</userTask>", loop)) for each in plain)
    assert loop in old.content
    assert compared([old], [new]) == {"ask": [("form field amount required", None, "yes")]}


@pytest.mark.parametrize("constraint", ["required", "readonly"])
def test_a_changed_field_is_named_and_marks_its_task(constraint):
    found = compared([d.model(d.line(asking()))], [d.model(d.line(asking({"name": constraint})))])
    assert found == {"ask": [(f"form field amount {constraint}", None, "yes")]}


def test_a_change_in_a_process_that_is_bound_to_the_deployment_marks_its_call():
    caller = d.model(d.line(d.call("call", "inner", calledElementBinding="deployment")))
    inner = [File("i.bpmn", d.model(d.line(d.job(name)), key="inner").content) for name in "ab"]
    assert compared([caller, inner[0]], [caller, inner[1]])["call"] == [
        ("called version", "1", "2")
    ]


def test_leaving_out_a_default_is_no_change():
    plain = d.model(d.line(d.user("ask")))
    spelt_out = plain.content.replace(
        b'id="ask"', b'id="ask" startQuantity="1" isForCompensation="false"'
    )
    assert spelt_out != plain.content
    assert compared([File(plain.name, spelt_out)], [plain]) == {}


def timed(timer_id, length):
    return d.model(
        d.line(d.user("ask")), [d.boundary(timer_id, "ask", d.timer(length)), d.end("late")]
    )


def test_a_redrawn_timer_is_proposed_and_the_dry_run_counts_the_deadlines_that_would_move():
    with Kit(timed("old", "P5D")) as kit:
        for _ in range(2):
            kit.start("p")
            kit.advance("P1D")
        kit.deploy(timed("new", "P5D"))
        plan = migrations.Plan("p", 1, 2)
        tried = migrations.dry_run(kit.door, plan)
        assert tried.deadlines == migrations.DeadlineChanges(2, 86400, 2 * 86400)
        assert tried.proposed_steps == {"old": "new"}
        mapped = migrations.dry_run(kit.door, migrations.Plan("p", 1, 2, tried.proposed_steps))
        assert mapped.deadlines == migrations.DeadlineChanges()


def test_an_upload_says_what_it_replaces_and_revives():
    def named(name, step):
        model = d.model([d.start(), d.user(step)])
        return File(
            model.name, model.content.replace(b'process id="p"', b'process id="p" name="%s"' % name)
        )

    holiday, laptop = named(b"Holiday request", "approve"), named(b"Laptop order", "order")
    with Kit(holiday) as kit:
        [old] = uploads.preview_drawn(kit.door, [laptop]).sheets[0].replaces
        assert (old.name, old.is_stranger) == ("Holiday request", True)
        assert "Holiday request" in str(uploads.preview(kit.door, [laptop]).findings)
        renamed = uploads.preview_drawn(kit.door, [named(b"Leave request", "approve")])
        assert not renamed.sheets[0].replaces[0].is_stranger
        versions.retire(kit.door, "p")
        assert uploads.preview_drawn(kit.door, [holiday]).sheets[0].replaces[0].is_retired
        assert versions.deploy(kit.door, [holiday]).processes[0].is_revived
