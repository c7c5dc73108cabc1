"""Any text gives a value or an ExpressionError."""

from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal

from hypothesis import given
from hypothesis import strategies as st

from amends.engine.expressions import ExpressionError, compile_juel, to_text
from amends.engine.expressions.feel import embedded
from amends.engine.expressions.feel.functions import FUNCTIONS as FEEL_FUNCTIONS
from amends.engine.expressions.juel import functions, methods
from amends.engine.expressions.standalone import Standalone
from tests.fuzz.budget import examples
from tests.fuzz.texts import NUMBERS, damaged, joined, listed, words

NOW = datetime(2030, 1, 31, 9, tzinfo=UTC)
VARIABLES = {
    "n": 3,
    "huge": 10**999,
    "tiny": Decimal("1e-999"),
    "money": Decimal("100.10"),
    "name": "Ada Lovelace",
    "first": "0001-01-01T00:00:00+14:00",
    "last": "9999-12-31T23:59:59-12:00",
    "day": "2030-02-28",
    "nothing": None,
    "items": [1, "a", None, [Decimal("2.5")]],
    "order": {"id": "A-1", "lines": [{"price": Decimal("9.90")}]},
    "deep": "[" * 100_000,
}
TEXTS = ['""', '"1"', '"a"', '"("', '"$9"', '"(a)|b"', '"NaN"', '"1e999999"', '"[1.5]"', '"\\\\"']
ATOMS = st.sampled_from([*VARIABLES, *TEXTS, *NUMBERS, "1e400", "true", "null", "missing"])
METHODS = st.sampled_from(sorted({name for each in methods._BY_TYPE.values() for name in each}))


def larger_juel(part):
    sign = words("+ - * / % div mod == != < >= eq lt && || and")
    return st.one_of(
        joined(part, " ", sign, " ", part),
        joined(words("- ! not empty"), " (", part, ")"),
        joined("(", part, " ? ", part, " : ", part, ")"),
        joined("(", part, ")[", part, "]"),
        joined("(", part, ").", words("id lines price")),
        joined("(", part, ").", METHODS, "(", listed(part, 2), ")"),
        joined(st.sampled_from(list(functions.FUNCTIONS)), "(", listed(part, 1), ")"),
        joined("execution.", st.sampled_from(list(functions.EXECUTION)), "(", listed(part, 2), ")"),
    )


def larger_feel(part):
    return st.one_of(
        joined("(", part, " ", words("+ - * / ** = != < >= and or in"), " ", part, ")"),
        joined("-", part),
        joined("[", listed(part), "]"),
        joined("(", part, ").", words("id lines price year month weekday")),
        joined("(if ", part, " then ", part, " else ", part, ")"),
        joined("(", words("some every"), " n in ", part, " satisfies ", part, ")"),
        joined("(", part, " between ", part, " and ", part, ")"),
        joined("(", part, " in ", words("[ ("), part, "..", part, words("] )"), ")"),
        joined(st.sampled_from(list(FEEL_FUNCTIONS)), "(", listed(part, 4), ")"),
        joined("(for x in ", part, words(".. ,y\tin\t"), part, " return ", part, ")"),
        joined("{a b: ", part, ", n: ", part, "}"),
        joined("(", part, ")[", part, "]"),
        joined("(function(n) ", part, ")(", listed(part, 2), ")"),
        joined("(", part, " instance of ", words("number list<Any> context<id:string>"), ")"),
    )


@examples(400)
@given(damaged(joined("${", st.recursive(ATOMS, larger_juel, max_leaves=6), "}")))
def test_juel(text):
    with suppress(ExpressionError):
        to_text(compile_juel(text).evaluate(Standalone(VARIABLES, NOW)))


FEEL_ATOMS = words(
    'date(day) @"P1M" @"-PT1.5S" @"23:59:59@Asia/Tokyo" @"-999999999-01-01T00:00:00@Europe/Rome" '
    '1e6144 1e-6000 (<1) [1..3[ abs item "(a|[b-[c]])+$1"'
)


@examples(1000)
@given(damaged(st.recursive(ATOMS | FEEL_ATOMS, larger_feel, max_leaves=6)))
def test_feel(text):
    for compile_text in (embedded.in_form, embedded.form_condition):
        with suppress(ExpressionError):
            compile_text(text).evaluate(VARIABLES, NOW)
