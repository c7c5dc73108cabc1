"""FEEL's operators. Operands of the wrong type give null."""

import operator
import re
from collections.abc import Callable
from datetime import date
from decimal import Decimal
from typing import Any

from amends.engine.expressions.values import bounded, check_length, is_number

_ORDERS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_NUMERAL = re.compile(r"-?[0-9]+(\.[0-9]+)?")


class Senseless(Exception):
    """The browser gives up on the whole expression: its value is null, and no condition holds."""


def kind_of(value: Any) -> type:
    return Decimal if is_number(value) else type(value)


def equals(left: Any, right: Any) -> bool | None:
    if (left is None) != (right is None):
        return False
    left, right = single(left), single(right)
    if kind_of(left) is not kind_of(right):
        return None
    if isinstance(left, list):
        return len(left) == len(right) and all(map(equals, left, right))
    if isinstance(left, dict):
        return left.keys() == right.keys() and all(equals(left[key], right[key]) for key in left)
    return bool(left == right)


def single(value: Any) -> Any:
    """Unwrap a list of one item, which FEEL treats as that item."""
    return next(iter(value), None) if isinstance(value, list) and len(value) < 2 else value


def compare(left: Any, sign: str, right: Any) -> bool | None:
    if sign == "=":
        return equals(left, right)
    if sign == "!=":
        return not equals(left, right)
    if right is not None and kind_of(right) not in (Decimal, str, date):
        raise Senseless
    if left is None or right is None:
        return None
    if kind_of(left) is not kind_of(right):
        left, right = _as_number(left), _as_number(right)
    return left is not None and right is not None and _ORDERS[sign](left, right)


def within(above: str, value: Any, low: Any, high: Any, below: str = "<=") -> bool | None:
    """A bound that is null leaves its side open, and bounds may come in either order."""
    if low is not None and high is not None:
        if kind_of(low) is not kind_of(high):
            raise Senseless
        if compare(low, ">", high):
            low, high, above, below = high, low, below.replace("<", ">"), above.replace(">", "<")
    bounds = ((above, low), (below, high))
    sides = [compare(value, sign, bound) for sign, bound in bounds if bound is not None]
    return None if None in sides or not sides else all(sides)


def _as_number(value: Any) -> Decimal | None:
    """The browser orders unlike things as JavaScript does, so "2500" is more than 1000."""
    value = single(value) or 0
    is_numeral = isinstance(value, str) and _NUMERAL.fullmatch(value)
    return Decimal(value) if is_numeral or isinstance(value, int | Decimal) else None


def calculate(left: Any, sign: str, right: Any) -> Any:
    if sign == "+" and isinstance(left, str) and isinstance(right, str):
        check_length(len(left) + len(right))
        return left + right
    if not (is_number(left) and is_number(right)) or (sign == "/" and not right):
        return None
    return bounded(_ARITHMETIC[sign](Decimal(left), right))


def decide(values: list[Any], decisive: bool) -> bool | None:
    """`or` is decided by one true, and `and` by one false."""
    if any(value is decisive for value in values):
        return decisive
    return not decisive if all(isinstance(value, bool) for value in values) else None


def member(holder: Any, name: str) -> Any:
    if isinstance(holder, list):
        return [member(item, name) for item in holder]
    if isinstance(holder, date) and name in ("year", "month", "day"):
        return getattr(holder, name)
    return holder.get(name) if isinstance(holder, dict) else None
