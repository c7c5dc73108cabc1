"""Choosing among cases by their variables. It opens each case, so it takes only so many."""

import operator
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from typing import Any

from amends.engine.errors import Invalid
from amends.engine.expressions.values import is_number
from amends.engine.runtime.values import is_same_value
from amends.engine.transactions import inspection
from amends.engine.transactions.reader import Reader
from amends.models.db.filters import Criterion

MOST_CASES = 2000
_AS_GLOB = str.maketrans({"%": "*", "_": "?", "*": "[*]", "?": "[?]", "[": "[[]"})


def _ordered(compare: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    def test(held: Any, wanted: Any) -> bool:
        are_alike = (is_number(held) and is_number(wanted)) or type(held) is type(wanted) is str
        return are_alike and compare(held, wanted)

    return test


_TESTS: dict[str, Callable[[Any, Any], bool]] = {
    "is": is_same_value,
    "is not": lambda held, wanted: not is_same_value(held, wanted),
    "like": lambda held, wanted: (
        type(held) is type(wanted) is str and fnmatchcase(held, wanted.translate(_AS_GLOB))
    ),
    "below": _ordered(operator.lt),
    "above": _ordered(operator.gt),
    "at most": _ordered(operator.le),
    "at least": _ordered(operator.ge),
}


def cases_with(reader: Reader, case_ids: Sequence[str], tests: Sequence[Criterion]) -> list[str]:
    """Each test names a variable of the case itself. One that the case lacks passes no test."""
    if len(case_ids) > MOST_CASES:
        raise Invalid(
            f"Variables are compared in at most {MOST_CASES:,} cases. "
            "Narrow the choice with a business key or another filter."
        )
    return [
        case.id
        for case in inspection.load_all(reader, set(case_ids))
        for held in [case.task_tree.data]
        if all(
            name in held and _TESTS[test](case.read(held[name]), wanted)
            for name, test, wanted in tests
        )
    ]
