"""The server's FEEL beside feelin's, in the very bundle that the pages load."""

from datetime import date
from decimal import Decimal
from importlib.resources import files
from itertools import product

from amends.client.values import decode, encode
from amends.engine.expressions.feel import compile_condition, compile_feel
from amends.engine.expressions.feel.functions import FUNCTIONS

TODAY = date(2030, 3, 4)
SCALARS = [None, True, False, 0, 2, Decimal("2.5"), "", "a", "Ab", "1", "2030-03-04"]
VALUES = [*SCALARS, [], ["a"], ["a", "b"], [1, 2], {"x": 1}]
ORDERINGS = [f"a {sign} b" for sign in ("<", "<=", ">", ">=")] + ["not(a > b)"]
OTHERS = [
    *(f"a {sign} b" for sign in ("=", "!=", "+", "-", "*", "/", "and", "or", "in")),
    *(f"{n}({'a, b' if len(f.takes) == 2 else 'a'})" for n, f in FUNCTIONS.items() if n != "date"),
    *("a between 0 and b", "a in [0..b]", "a in (0..b)", "a in (b, 2)", "a in [b, 2]"),
    *("some x in a satisfies x = b", "every x in a satisfies x = b", "if a then 1 else b"),
    *("a", "-a", "a.x", "(not(a))", "not(a) and b", "not(a = b)", "a or b and not(a)"),
    *("date(a).year", 'date(a) < date("2030-03-05")', "1 + a * 2 - b", r'a = "\"\n"'),
]
IN_BROWSER = """cases => {
  const feel = new FormViewer.FeelExpressionLanguage({ fire() {} });
  return JSON.stringify(JSON.parse(cases).map(([code, data]) =>
    [feel.evaluate("=" + code, data), feel.evaluateUnaryTest("=" + code, data) === true]));
}"""


def test_it_answers_as_feelin_does(page):
    cases = [
        (code, {"a": a, "b": b})
        for codes, values in ((ORDERINGS, SCALARS), (OTHERS, VALUES))
        for code in codes
        for a, b in product(values, values if "b" in code.replace("abs", "") else [None])
    ]
    page.add_script_tag(path=files("amends.webapp") / "static/vendor/form-js/form-viewer.umd.js")
    theirs = decode(page.evaluate(IN_BROWSER, encode(cases).decode()))
    compiled = {code: (compile_feel(code), compile_condition(code)) for code in ORDERINGS + OTHERS}
    differences = []
    for (code, data), (value, holds) in zip(cases, theirs, strict=True):
        ours, ours_holds = (each.evaluate(data, TODAY) for each in compiled[code])
        if (ours, type(ours) is bool, bool(ours_holds)) != (value, type(value) is bool, holds):
            differences.append((code, data, value, holds))
    assert not differences


def test_numbers_are_exact_and_today_is_given():
    assert compile_feel("0.1 + 0.2 = 0.3").evaluate({}, TODAY) is True
    assert compile_feel("date(a) = today()").evaluate({"a": "2030-03-04"}, TODAY) is True
