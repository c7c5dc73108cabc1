import pytest

from amends.engine.expressions import ExpressionError, compile_condition, compile_value


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("\n  ${n > 2}\n", None, True),
        ("#{n > 3}", "JUEL", False),
        ("${yes}", "http://www.w3.org/1999/XPath", True),
        ("n > 2 and name != ''", None, True),
        ("items", "text/x-python", True),
        ("set(items) & {7}", "python3", False),
        ("true", None, True),
        ("false", "juel", False),
    ],
)
def test_conditions(context, text, language, expected):
    assert compile_condition(text, language).evaluate(context) is expected


@pytest.mark.parametrize(
    ("text", "language", "cause"),
    [
        ("${nothing}", None, "gives null"),
        ("${'true'}", None, "gives the text"),
        ("n > 2", "juel", "must be inside"),
        ("= absent > 2", None, "no variable 'absent'"),
        ('= n > "2"', None, "cannot be compared"),
        ("${yes}", "groovy", "'groovy' is not supported"),
        ("n + 1", "https://www.omg.org/spec/DMN/20191111/FEEL/", "not true or false"),
        (" ", None, "empty"),
    ],
)
def test_bad_conditions(context, text, language, cause):
    with pytest.raises(ExpressionError, match=cause):
        compile_condition(text, language).evaluate(context)


@pytest.mark.parametrize(
    "text",
    [
        "PT5M",
        "P5X",
        "PT",
        "R3/PT1H",
        "R/P1D",
        "2030-01-07T09:00",
        "0 0/5 * * * ?",
        "* * * * *",
        "3",
    ],
)
def test_written_out_values_are_literal(text):
    for written in (f" {text}\n", f'"{text}"'):
        value = compile_value(written)
        assert (value.is_literal, value.source) == (True, text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [("PT${n}M", "PT3M"), ("len(items)", 3), ("f'PT{n}M'", "PT3M"), ("2 * n", 6), ("Parts", 4)],
)
def test_computed_values(context, text, expected):
    context.values["Parts"] = 4
    assert compile_value(text).evaluate(context) == expected
