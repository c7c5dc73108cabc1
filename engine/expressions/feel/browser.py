"""Where form-js departs from the standard. A form follows it, so that both hide the same fields."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date
from decimal import Decimal
from typing import Any

from amends.engine.expressions.feel import iteration, operators
from amends.engine.expressions.feel.functions import FUNCTIONS
from amends.engine.expressions.feel.iteration import Evaluator
from amends.engine.expressions.feel.values import Range, kind_of

_NUMERAL = re.compile(r"-?[0-9]{1,100}(\.[0-9]{1,100})?")


class GivesUp(Exception):
    """form-js drops the whole expression: its value is null, and no condition holds."""


def compare(left: Any, sign: str, right: Any) -> bool | None:
    if sign in ("=", "!="):
        equal = _equals(left, right)
        return equal if sign == "=" else not equal
    if right is not None and not operators.is_ordered(kind_of(right)):
        raise GivesUp
    if left is None or right is None or operators.place(left)[0] == operators.place(right)[0]:
        return operators.compare(left, sign, right)
    one, other = _as_number(left), _as_number(right)
    return one is not None and other is not None and operators.ORDERS[sign](one, other)


def passes(value: Any, test: Any) -> bool | None:
    """A null bound leaves its side of a range open, and bounds may come in either order."""
    if test is None:
        return None
    if type(test) is not Range:
        items = test if type(test) is list else [test]
        return any(passes(value, e) if type(e) is Range else _equals(value, e) for e in items)
    if test.sign:
        return compare(value, test.sign, test.bound)
    if test.start is not None and test.end is not None:
        if kind_of(test.start) != kind_of(test.end):
            raise GivesUp
        if compare(test.start, ">", test.end):
            test = Range(test.end, test.start, test.has_end, test.has_start)
    sides = (">" + "=" * test.has_start, test.start), ("<" + "=" * test.has_end, test.end)
    checks = [compare(value, sign, bound) for sign, bound in sides if bound is not None]
    return None if None in checks or not checks else all(checks)


def looping(
    word: str, loops: Sequence[tuple[str, Evaluator]], body: Evaluator, *, uses_partial: bool
) -> Evaluator:
    """`some` and `every` are null for what is no list, and count a null condition as false."""
    if word == "for":
        return iteration.looping(word, loops, body, uses_partial=uses_partial)

    def only_lists(source: Evaluator) -> Evaluator:
        return lambda scope: items if type(items := source(scope)) in (list, Range) else None

    sources = [(name, only_lists(source)) for name, source in loops]
    return iteration.looping(word, sources, lambda scope: body(scope) is True, uses_partial=False)


def _date(arguments: Sequence[Any]) -> Any:
    """It also reads ISO 8601's other spellings of a day, such as 20301224."""
    match arguments:
        case [str(text)]:
            with suppress(ValueError):
                arguments = [date.fromisoformat(text).isoformat()]
    return FUNCTIONS["date"].call(arguments)


def _list_contains(arguments: Sequence[Any]) -> Any:
    """It never finds a list or a context."""
    found = FUNCTIONS["list contains"].call(arguments)
    return found and type(arguments[1]) not in (list, dict)


OWN_FUNCTIONS = {
    name: replace(FUNCTIONS[name], call=call)
    for name, call in (("date", _date), ("list contains", _list_contains))
}


def _equals(left: Any, right: Any) -> bool | None:
    if left is None or right is None:
        return left is right
    left, right = _single(left), _single(right)
    return operators.equals(left, right) if kind_of(left) == kind_of(right) else None


def _single(value: Any) -> Any:
    return next(iter(value), None) if type(value) is list and len(value) < 2 else value


def _as_number(value: Any) -> Decimal | None:
    """Unlike things are ordered as in JavaScript, so "2500" is more than 1000."""
    value = _single(value) or 0
    is_numeral = isinstance(value, str) and _NUMERAL.fullmatch(value)
    return Decimal(value) if is_numeral or isinstance(value, int | Decimal) else None
