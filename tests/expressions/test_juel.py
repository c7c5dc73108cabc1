from contextlib import suppress
from decimal import Decimal

import msgspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from amends.engine.expressions import ExpressionError, UndefinedVariable, compile_juel


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("1 + 2 * 3 - -1", 8),
        ("10 - 2 - 3", 5),
        ("7 div 2", Decimal("3.5")),
        ("4 / 2", Decimal("2.0")),
        ("-7 mod 3", -1),
        ("0.1 + 0.2", Decimal("0.3")),
        ("amount * 1.19", Decimal("119.1190")),
        ("'2' + '3'", 5),
        ("'2.5' * n", Decimal("7.5")),
        ("nothing + 1", 1),
        ("n == '3' && n eq 3.0 and yes == 'TRUE'", True),
        ("'10' lt '9' and '10' gt 9", True),
        ("nothing == 0 or nothing < 1 or nothing >= 1", False),
        ("nothing == null and nothing <= null", True),
        ("empty nothing and empty '' and not empty items and !empty 0", True),
        ("yes or missing", True),
        ("nothing and missing", False),
        ("n > 5 ? missing : n > 2 ? 'b' : 'c'", "b"),
        ("order.lines[0]['price']", Decimal("9.90")),
        ("order.absent.deeper", None),
        ("items[-1]", None),
        ("items['1']", 2),
        (r"""'it\'s } "'""", "it's } \""),
        ("name.substring(0, 3).toUpperCase().concat(n)", "ADA3"),
        ("name.split(' ')", ["Ada", "Lovelace"]),
        ("'a.b..'.split('[.]')", ["a", "b"]),
        ("name.matches('A.*e') and not name.matches('Ada')", True),
        (r"name.replaceAll('(\\w+) (\\w+)', '$2, $1')", "Lovelace, Ada"),
        ("items.contains(2) and not items.contains(true) and items.size() == 3", True),
        ("order.keySet()", ["id", "lines"]),
        ("order.prop('lines').elements().get(0).prop('price').value()", Decimal("9.90")),
        ("""S('{"a": 1.10}').prop('a').numberValue()""", Decimal("1.10")),
        ("nothing.isNull()", True),
        (r"'ä٣'.matches('\w\d')", False),
        (r"'a-ä٣ '.matches('[\w-]+\W[^\d]\s')", True),
        (r"'aä'.matches('[\w.]+')", False),
        (r"'a3'.matches('(?i)A\d')", True),
        ("execution.getVariable('missing')", None),
        ("execution.hasVariable('nothing') and !execution.hasVariable('missing')", True),
        ("execution.processBusinessKey", "order-7"),
        ("execution.getProcessInstanceId()", "case-1"),
        ("now()", "2030-01-31T09:00:00Z"),
        ("dateTime().plusMonths(1).minusHours(2).toDate()", "2030-02-28T07:00:00Z"),
        ("now() > '2030-01-31T09:30:00+01:00' and now().before('2031-01-01')", True),
        pytest.param("+".join("1" * 2000), 2000, id="long sum"),
    ],
)
def test_values(context, code, expected):
    assert repr(compile_juel(f"${{{code}}}").evaluate(context)) == repr(expected)


@pytest.mark.parametrize("code", ["!nothing.isEmpty()", "'a'.contains(nothing)", "'a'.split(null)"])
def test_null_has_no_methods_and_is_no_argument(context, code):
    with pytest.raises(ExpressionError, match="null"):
        compile_juel(f"${{{code}}}").evaluate(context)


def test_mixed_text(context):
    mixed = compile_juel(r"#{n} ${nothing}${yes} ${1e3} ${items} \${n} $5")
    assert mixed.evaluate(context) == "3 true 1000 [1,2,3] ${n} $5"
    assert not mixed.is_literal
    plain = compile_juel(r"only \${text}")
    assert (plain.is_literal, plain.source) == (True, "only ${text}")


def test_assigning(context):
    compile_juel("${execution.setVariable('a', n)}${execution.setVariableLocal('b', 1)}").evaluate(
        context
    )
    assert (context.assigned, context.assigned_locally) == ({"a": 3}, {"b": 1})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("${myBean.doIt(execution)}", r"doIt\(\) is not supported"),
        ("${items.add(1)}", r"add\(\) is not supported"),
        ("${currentUser()}", r"currentUser\(\) is not supported"),
        ("${fn:length(items)}", r"fn:length\(\) is not supported"),
        ("${execution.tenantId}", "execution.tenantId is not supported"),
        ("${execution}", "not a value"),
        ("${name.trim(1)}", "does not take 1"),
        ("${n +}", "ends too early"),
        ("${}", "ends too early"),
        ("${n = 1}", "unexpected '= 1'"),
        ("${'n}", "lacks a closing"),
        ("${1e999999999999999999999}", "100 digits"),
        pytest.param("${" + "-" * 5000 + "1}", "nested", id="deep"),
        pytest.param("${n}" * 10_001, "longer than 10,000", id="long"),
    ],
)
def test_refused_when_compiled(text, cause):
    with pytest.raises(ExpressionError, match=cause):
        compile_juel(text)


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("1 / 0", "division by zero"),
        ("name + 1", "'Ada Lovelace' is not a number"),
        ("n and yes", "number 3 is not true or false"),
        ("items < 1", "cannot compare a list"),
        ("name.first", "has no property"),
        ("n.trim()", "no such method trim"),
        ("items.get(3)", "no item 3"),
        ("name.substring(40)", "lie outside"),
        ("name.matches('(')", "the pattern"),
        ("now().plusYears(9000)", "outside the years"),
        ("1e99 * 1e99", "100 digits"),
        ("name" + ".replace('', name)" * 9, "longer than 4,000,000"),
    ],
)
def test_refused_when_evaluated(context, code, cause):
    expression = compile_juel(f"${{{code}}}")
    with pytest.raises(ExpressionError, match=cause):
        expression.evaluate(context)


def test_a_missing_variable(context):
    with pytest.raises(UndefinedVariable, match="'missing'"):
        compile_juel("${empty missing}").evaluate(context)


def test_a_pattern_that_backtracks_without_end_is_stopped(context):
    context.values["text"] = "a" * 200
    with pytest.raises(ExpressionError, match="the pattern"):
        compile_juel(r"${text.matches('(a*)*\\1b')}").evaluate(context)


CODE = st.recursive(
    st.sampled_from(
        [
            "n",
            "amount",
            "name",
            "nothing",
            "yes",
            "items",
            "order",
            "0",
            "1e99",
            "1e-99",
            "''",
            "'1.5'",
            "now()",
        ]
    ),
    lambda code: st.builds(
        str.format,
        st.sampled_from(
            [
                f"({{}} {symbol} {{}})"
                for symbol in ["+", "-", "*", "/", "%", "==", "<", ">=", "and", "or"]
            ]
            + [
                f"({{}}).{name}({{}})"
                for name in ["get", "indexOf", "plusDays", "after", "compareTo"]
            ]
            + ["({})[{}]", "-{}", "S({})", "({}).toString()"]
        ),
        code,
        code,
    ),
    max_leaves=4,
)


@settings(
    derandomize=True,
    max_examples=400,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(code=CODE)
def test_any_expression_gives_json_or_an_expression_error(context, code):
    expression = compile_juel(f"${{{code}}}")
    with suppress(ExpressionError):
        value = expression.evaluate(context)
        text = msgspec.json.Encoder(decimal_format="number").encode(value)
        assert msgspec.json.Decoder(float_hook=Decimal).decode(text) == value
