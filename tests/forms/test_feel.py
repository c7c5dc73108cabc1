"""The server's FEEL beside feelin's, in the very bundle that the pages load."""

import random
import re
from datetime import UTC, datetime
from decimal import Decimal
from importlib.resources import files
from itertools import product

import pytest

from amends.client.values import decode, encode
from amends.engine.expressions.feel.embedded import form_condition, in_form

NOW = datetime(2030, 3, 4, tzinfo=UTC)
SCALARS = [None, True, False, 0, 2, Decimal("2.5"), "", "a", "Ab", "1", "2030-03-04"]
DATA = {
    "n": 7,
    "half": Decimal("2.5"),
    "name": "Ada Example",
    "due": "2030-03-08T10:30:00.000+0000",
    "lines": [{"price": 3, "sku": "a"}, {"price": 12, "sku": "b"}],
}
# By type: the atoms, and then the larger forms. Where feelin departs from the standard, as it does
# in `instance of`, `median` and on operands of the wrong type, there is nothing to compare.
GRAMMAR = {
    "N": (
        "0|1|3|10|0.5|n|half|lines[1].price",
        (
            "(N + N)|(N - N)|(N * N)|(N / 4)|-(N)|abs(N)|floor(N)|ceiling(N)|modulo(floor(N), 3)"
            "|sum(L)|min(L)|max(L)|count(L)|string length(S)|(if B then N else N)|(D).weekday"
            "|(D).month|day of year(D)|week of year(D)|{x: N, y: x + N}.y"
            "|(function(p) p * N)(N)|(L)[-1]"
        ),
    ),
    "S": (
        '"a"|"Ab c"|"ba"|name',
        (
            '(S + S)|upper case(S)|lower case(S)|substring(S + "xy", 2, 2)|substring before(S, "b")'
            '|substring after(S, "a")|replace(S, "[ab]", "-")|day of week(D)|month of year(D)'
            '|string join([S, S], ",")'
        ),
    ),
    "B": (
        "true|false",
        (
            "(N < N)|(N >= N)|(N = N)|(S != S)|(D < D)|(D = D)|(B and B)|(B or B)|(not(B))|(N in L)"
            "|(N in [1..7))|(N in (< 1, > 7))|(N between 0 and 5)|contains(S, S)|starts with(S, S)"
            '|matches(S, "^[A-Z].*c")|list contains(L, N)|(some i in L satisfies i > N)'
            "|(every i in L satisfies i > N)"
        ),
    ),
    "L": (
        "[1, 2, 3]|lines.price|[n, half]",
        (
            "[N, N]|append(L, N)|concatenate(L, L)|reverse(L)|distinct values(L)|flatten([L, [L]])"
            "|(for i in L return i * N)|append((L)[item > N], 1)|sort(L, function(p, q) p > q)"
        ),
    ),
    "D": (
        'date("2030-01-31")|date(due)|date(2029, 12, 31)',
        '(D + duration("P3D"))|(D - duration("P1M"))',
    ),
}
IN_BROWSER = """cases => {
  const feel = new FormViewer.FeelExpressionLanguage({ fire() {} });
  return JSON.stringify(JSON.parse(cases).map(([code, data]) =>
    [feel.evaluate("=" + code, data), feel.evaluateUnaryTest("=" + code, data) === true]));
}"""


def generated(chance, kind, depth):
    form = chance.choice(GRAMMAR[kind][depth > 0].split("|"))
    return re.sub(r"(?<![\w-])[NSBLD](?![\w-])", lambda m: generated(chance, m[0], depth - 1), form)


@pytest.fixture
def differences(page):
    page.add_script_tag(path=files("amends.webapp") / "static/vendor/form-js/form-viewer.umd.js")

    def differences(cases):
        theirs = decode(page.evaluate(IN_BROWSER, encode(cases).decode()))
        found = []
        for (code, data), (value, holds) in zip(cases, theirs, strict=True):
            ours = in_form(code).evaluate(data, NOW)
            ours_holds = form_condition(code).evaluate(data, NOW)
            if (ours, type(ours) is bool, ours_holds) != (value, type(value) is bool, holds):
                found.append(f"{code} {data if data is not DATA else ''}: {ours}, not {value}")
        return "\n".join(sorted(found, key=len))

    return differences


def test_it_answers_as_feelin_does(differences):
    chance = random.Random(16)
    codes = [generated(chance, chance.choice("NSBL"), chance.randint(1, 3)) for _ in range(1500)]
    assert not differences([(code, DATA) for code in codes])


def test_a_form_compares_unlike_things_as_the_browser_does(differences):
    signs = ("<", "<=", ">", ">=", "=", "!=", "and", "or")
    codes = [*(f"a {sign} b" for sign in signs), "not(a > b)", "not(a = b)", "a", "a in [b, 2]"]
    codes += ["a in (b, 2)", "a in b", "a in [0..5]", "a between 0 and 5", "if a then 1 else b"]
    cases = [(code, {"a": a, "b": b}) for code in codes for a, b in product(SCALARS, SCALARS)]
    assert not differences(cases)


def test_ranges_and_loops_take_odd_values_as_the_browser_does(differences):
    codes = ["a in [5..0)", "a in [b..5]", "a between b and 5", "list contains(a, b)"]
    codes += ["some x in a satisfies x = b", "every x in a satisfies x = b"]
    values = [*SCALARS, [], [2], ["a", None], {"k": 2}, [{"k": 2}, 2]]
    cases = [(code, {"a": a, "b": b}) for code in codes for a, b in product(values, values)]
    assert not differences([*cases, ("date(a).year", {"a": "20300304"})])


def test_a_variable_may_be_called_return():
    assert form_condition("return = false").evaluate({"return": False}, NOW) is True


def test_numbers_are_exact_and_today_is_given():
    assert in_form("0.1 + 0.2 = 0.3").evaluate({}, NOW) is True
    assert in_form("date(a) = today()").evaluate({"a": "2030-03-04"}, NOW) is True
