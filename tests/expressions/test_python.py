from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest

from amends.engine.expressions import (
    ExpressionError,
    UndefinedVariable,
    compile_python,
    compile_script,
    sandbox,
)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("0.1 + 0.2", Decimal("0.3")),
        ("amount * 1.19", Decimal("119.1190")),
        ("len('é') * 1.10", Decimal("1.10")),
        ("amount * (19 / 100)", Decimal("19.0190")),
        ("round(amount / n, 2)", Decimal("33.37")),
        ("float('0.1') + amount", Decimal("100.20")),
        ("2 ** -1 + amount", Decimal("100.60")),
        ("amount == 100.1 and isinstance(amount, (int, float))", True),
        ("f'{amount * 1.5:.2f}'", "150.15"),
        ("sum(line['price'] for line in order['lines'])", Decimal("9.90")),
        ("json.loads(json.dumps([amount]))[0] + 0.1", Decimal("100.2")),
        ("(n, nothing)", [3, None]),
        ("datetime.now() + timedelta(days=1.5)", "2030-02-01T21:00:00"),
        ("timedelta(hours=n) / 2", "P0DT5400S"),
    ],
)
def test_values(context, code, expected):
    assert repr(compile_python(code).evaluate(context)) == repr(expected)


def test_a_script_assigns_only_what_it_changed(context):
    context.values |= {"one": 1, "long": Decimal("1." + "23" * 30), "int": 5}
    script = """
        import math
        class Helper:
            pass
        def double(value):
            return value * 2
        helper = Helper()
        items.append(double(n))
        del order['id']
        one = True
        amount, long = amount, long
        share = int
        share /= 2
        scratch = math.sqrt(4) * amount
        del scratch
        print(name)
    """
    assert compile_script(script).evaluate(context) is None
    assert repr(dict(sorted(context.assigned.items()))) == repr(
        {
            "items": [1, 2, 3, 6],
            "one": True,
            "order": {"lines": [{"price": Decimal("9.90")}]},
            "share": Decimal("2.5"),
        }
    )


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("\n# why\nb = 1 / 0", r"division by zero \(line 4\)"),
        ("raise ValueError('too late')", "ValueError: too late"),
        ("b = {1: 2}", "keys must be text"),
        ("b = [{1}]", "holds a set"),
        ("b = []\nb.append(b)", "Circular reference"),
        ("b = float('nan')", "not a finite number"),
        ("b = 10 ** 500", "100 digits"),
        ("b = 'x' * 5_000_000", "4,000,000 characters"),
        ("b = 'x' * 10 ** 10", "128 MB"),
        ("def f():\n  f()\nf()", "RecursionError"),
        ("import time\ntime.sleep(0.5)", "slept"),
    ],
)
def test_a_failing_script_assigns_nothing(context, code, cause):
    script = compile_script(f"a = 1\n{code}")
    with pytest.raises(ExpressionError, match=cause):
        script.evaluate(context)
    assert context.assigned == {}


def test_an_endless_loop_is_stopped(context, monkeypatch):
    monkeypatch.setattr(sandbox, "MAX_SECONDS", 0.1)
    with pytest.raises(ExpressionError, match="ran for more than"):
        compile_script("while True: pass").evaluate(context)


def test_files_and_the_environment_are_out_of_reach(context, tmp_path):
    file = tmp_path / "note.txt"
    file.write_text("private")
    for code in (f"a = open({str(file)!r}).read()", "import os\na = os.getenv('AMENDS_EXAMPLE')"):
        with pytest.raises(ExpressionError, match=r"Permission denied|not supported"):
            compile_script(code).evaluate(context)


def test_one_run_leaves_nothing_for_the_next(context):
    compile_script("left = 1").evaluate(context)
    with pytest.raises(UndefinedVariable, match="'left'"):
        compile_python("left").evaluate(context)


def test_a_missing_variable_that_is_named_like_a_module(context):
    with pytest.raises(UndefinedVariable, match="no variable 'email'"):
        compile_python("email").evaluate(context)


def test_the_clock_is_the_contexts_in_its_zone(context):
    context.now = context.now.astimezone(ZoneInfo("Europe/Berlin"))
    assert compile_python("datetime.now()").evaluate(context) == "2030-01-31T10:00:00"


def test_threads_share_the_pool(context):
    with ThreadPoolExecutor(8) as threads:
        results = threads.map(lambda i: compile_python(f"n + {i}").evaluate(context), range(40))
    assert list(results) == list(range(3, 43))


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("a = 1\nb = (", "line 2"),
        ("return 1", "outside function"),
        ("def f():\n  yield 1", "yield is not supported"),
        pytest.param("a = " + "-" * 20_000 + "1", "nested too deeply", id="deep"),
        pytest.param("#" * 100_001, "longer than", id="long"),
    ],
)
def test_refused_when_compiled(code, cause):
    with pytest.raises(ExpressionError, match=cause):
        compile_script(code)
