from datetime import UTC, datetime
from decimal import Decimal

import pytest

from amends.engine.expressions import ExpressionError
from amends.engine.expressions.javascript.compiler import compile_javascript, java_in
from amends.engine.expressions.standalone import Standalone
from amends.engine.findings import ModelRefused
from amends.engine.testing.kit import Kit
from tests.support import diagrams as d

VARIABLES = {"order": {"items": [1, 2], "size": 9}, "price": Decimal("1.5"), "a b": "x"}


def run(code):
    context = Standalone(VARIABLES, datetime(2030, 1, 2, tzinfo=UTC), "K")
    return compile_javascript(code, gives_result=True).evaluate(context)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("price * order.items.size()", 3),
        ("order.prop('items').elements().get(1).numberValue() + order.get('size')", 11),
        ("S('{\"a\": [1]}').prop('b', true).toString()", '{"a":[1],"b":true}'),
        ("execution.getVariable('a b') + execution.getBusinessKey()", "xK"),
        ("execution.getVariable('a ' + 'b').equals('x')", True),
        ("execution.getVariable('missing')", None),
        ("[order.value, ({}).size].map(String)", ["undefined", "undefined"]),
        ("new Date().toISOString()", "2030-01-02T00:00:00.000Z"),
        ("var keys = []; for (var key in order) keys.push(key); keys", ["items", "size"]),
        ("[typeof require, typeof std, typeof os].join()", "undefined,undefined,undefined"),
    ],
)
def test_values(code, expected):
    assert run(code) == expected


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("missing + 1", "no variable 'missing'"),
        ("0 / 0", "NaN is not a number"),
        ("throw new Error('No')", "Error: No"),
        ("while (true) { try { for (;;); } catch (error) {} }", "more than 2 seconds"),
        ("var all = []; for (;;) all.push(new ArrayBuffer(2 ** 24))", "out of memory"),
        ("/(a+)+$/.test('a'.repeat(50) + 'b')", "more than 2 seconds"),
        ("Object.prototype.toJSON = () => 1", "how values are written"),
        ("(function deeper() { deeper() })()", "stack"),
    ],
)
def test_a_fault_is_named_and_the_next_script_runs(code, cause):
    with pytest.raises(ExpressionError, match=cause):
        run(code)
    assert run("1") == 1


def test_what_needs_java_is_found():
    assert java_in("new java.util.ArrayList()") == "java.util.ArrayList"
    assert java_in("execution.getProcessEngine()") == "execution.getProcessEngine"
    assert java_in("execution.setVariable('org.example.a', org.name) // Java.type") is None


def test_scripts_conditions_mappings_and_listeners_in_a_model():
    def js(code):
        return d.tag("camunda:script", code, scriptFormat="JavaScript")

    more = d.tag("camunda:executionListener", js("items.add(3)"), event="start")
    more += d.tag("camunda:inputOutput", d.tag("camunda:inputParameter", js("n * 2"), name="twice"))
    first = d.script("s", "execution.setVariable('n', 2); n0 + 1", "javascript", resultVariable="r")
    with_java = d.script("j", "java.lang.System.out.println(n)", "javascript")
    model = d.model(
        [d.start(), first, d.xor("x"), d.when("n === 2"), d.user("u", extensions=more), with_java],
        ["x", d.otherwise, d.end()],
    )
    stated = b'<conditionExpression language="javascript">'
    model = type(model)(model.name, model.content.replace(b"<conditionExpression>", stated))
    with Kit(model) as kit:
        kit.start("p", None, {"n0": 1, "items": [1]})
        assert kit.sees("u") == {"n0": 1, "n": 2, "r": 2, "items": [1, 3], "twice": 4}
        kit.complete("u")
        assert kit.take("j").headers["scriptFormat"] == "javascript"
        with pytest.raises(ModelRefused, match="SyntaxError"):
            kit.deploy(d.model(d.line(d.script("s", "1 +", "javascript"))))


def after(code, **variables):
    with Kit(d.model(d.line(d.script("s", code, "javascript"), d.user("u")))) as kit:
        kit.start("p", None, variables)
        return None if kit.incidents() else kit.variables


def test_a_number_that_only_passes_through_keeps_its_digits():
    long, ids = Decimal("12345678901234567.89"), [2**53, 2**53 + 1]
    order = {"sum": long, "ids": ids, "fee": Decimal("10.50"), "lines": [Decimal("0." + "9" * 30)]}
    code = "order.paid = true; order.lines.add(2); execution.setVariable('copy', [order.sum])"
    found = after(code, order=order)
    assert found["order"] == order | {"paid": True, "lines": [*order["lines"], 2]}
    assert (str(found["order"]["fee"]), found["copy"]) == ("10.50", [long])


def test_a_number_that_is_rounded_on_purpose_stays_so():
    code = "execution.setVariable('n', Math.round(n))"
    assert after(code, n=Decimal("0." + "9" * 30)) == {"n": 1}


def test_one_of_two_numbers_that_are_the_same_float_is_not_guessed():
    assert after("execution.setVariable('id', ids[1])", ids=[2**53, 2**53 + 1]) is None
