"""Variable scopes, mappings and data objects."""

from decimal import Decimal

import pytest

from amends.engine.testing.kit import Kit
from tests.support import diagrams as d


def test_a_join_brings_back_no_old_value(started):
    kit = started(
        d.model([d.start("s"), d.user("a"), d.parallel("j"), d.user("z")], ["s", d.user("b"), "j"]),
        n=1,
    )
    kit.complete("a", {"n": 2})
    kit.complete("b")
    assert kit.sees("z")["n"] == 2


def test_values_survive_storage_exactly(database_url):
    odd = {"typename": "Task", "b": {"z": 1, "a": Decimal("0.10")}}
    with Kit(d.model(d.line(d.user("a"), d.user("b"))), database_url=database_url) as kit:
        kit.start("p", variables={"typename": odd, "n": 1})
        kit.complete("a", {"n": True})
        assert repr(dict(kit.variables)) == repr({"typename": odd, "n": True})


def test_inputs_are_local_and_outputs_see_them_and_each_other(started):
    outputs = {"sum": "${x + y}", "text": "Sum ${sum}"}
    kit = started(d.model(d.line(d.user("a", inputs={"x": "${n + 1}"}, outputs=outputs))), n=1)
    kit.complete("a", {"x": 5, "y": 2})
    assert dict(kit.variables) == {"n": 1, "y": 2, "sum": 7, "text": "Sum 7"}


def test_lists_maps_and_fields(started):
    items = d.tag("camunda:list", d.tag("camunda:value", "${n}") + d.tag("camunda:value", "x"))
    entries = d.tag("camunda:map", d.tag("camunda:entry", items, key="k${n}"))
    mapped = d.tag("camunda:inputOutput", d.tag("camunda:inputParameter", entries, name="m"))
    fields = d.tag("camunda:field", name="f", stringValue="${as is}")
    fields += d.tag("camunda:field", d.tag("camunda:expression", "${n + 1}"), name="g")
    kit = started(d.model(d.line(d.job("a", extensions=mapped + fields))), n=1)
    assert dict(kit.sees("a")) == {"n": 1, "m": {"k1": [1, "x"]}, "f": "${as is}", "g": 2}


def test_a_local_variable_of_a_plain_step_belongs_to_its_subprocess(started):
    inside = d.line(d.inline("a", "${execution.setVariableLocal('x', 1)}"), d.user("b"))
    kit = started(d.model(d.line(d.sub("s", inside, outputs={"y": "${x}"}))))
    assert kit.sees("b")["x"] == 1
    kit.complete("b")
    assert dict(kit.variables) == {"y": 1}


def test_a_data_object_with_a_value_is_a_variable_of_its_scope(started):
    value = d.tag("extensionElements", d.tag("camunda:value", "5"))
    declared = d.tag("dataObject", value, id="o", name="limit", itemSubjectRef="xsd:int")
    kit = started(d.model(d.line(d.sub("s", declared, d.line(d.user("a"))))))
    kit.complete("a", where={"limit": 5})
    assert dict(kit.variables) == {}


def passing(direction, **how):
    return d.tag(f"camunda:{direction}", **how)


@pytest.mark.parametrize(
    ("passed", "inside", "afterwards"),
    [
        ("", {}, {}),
        (passing("in", variables="all"), {"n": 1, "own": "x"}, {}),
        (passing("in", variables="all", local=True), {"own": "x"}, {}),
        (passing("in", source="missing", target="m"), {"m": None}, {}),
        (passing("in", sourceExpression="${n + 1}", target="m"), {"m": 2}, {}),
        (passing("in", businessKey="#{execution.processBusinessKey}"), {}, {}),
        (passing("out", variables="all"), {}, {"r": 9, "mapped": 9}),
        (passing("out", source="r", target="s"), {}, {"s": 9}),
        (passing("out", variables="all", local=True), {}, {"mapped": 9}),
    ],
)
def test_what_goes_into_and_out_of_a_called_process(started, passed, inside, afterwards):
    outputs = {"mapped": "${execution.getVariable('r')}"}
    calling = d.call("c", "q", inputs={"own": "x"}, outputs=outputs, extensions=passed)
    kit = started(d.model(d.line(calling)), d.model(d.line(d.user("a")), key="q"), n=1)
    assert dict(kit.sees("a")) == inside
    kit.complete("a", {"r": 9})
    assert dict(kit.variables) == {"n": 1, "mapped": None} | afterwards


@pytest.mark.parametrize(
    "task",
    [
        d.script("a", "key = prefix + '7'"),
        d.script("a", "key = prefix + '7'", None),
        d.script("a", "${prefix}${execution.getBusinessKey()}", "juel", resultVariable="key"),
        d.script("a", "${execution.setVariable('key', prefix.concat('7'))}", None),
        d.inline("a", "${prefix}7", "key"),
    ],
)
def test_scripts_and_inline_expressions(started, task):
    assert started(d.model(d.line(task)), key="7", prefix="A").variables["key"] == "A7"


def test_a_script_stays_in_the_sandbox_after_a_reload(started, tmp_path):
    target = tmp_path / "written"
    kit = started(d.model(d.line(d.user("a"), d.script("s", f"open({str(target)!r}, 'w')"))))
    kit.complete("a")
    assert (kit.incidents(), target.exists()) == (["s"], False)
