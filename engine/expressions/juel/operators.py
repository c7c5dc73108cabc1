"""JUEL's operators, and the coercions that they apply to their operands."""

import decimal
import operator
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from amends.engine.expressions.base import ExpressionError
from amends.engine.expressions.juel.dates import as_instants
from amends.engine.expressions.values import (
    MAX_DIGITS,
    Number,
    bounded,
    describe,
    is_number,
    parse_decimal,
    to_text,
)

Binary = Callable[[Any, Any], Any]

_NUMBER = re.compile(r"[+-]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?")
# Contexts of our own: the thread's decimal context belongs to the program that embeds us.
_EXACT = decimal.Context(prec=2 * MAX_DIGITS + 1, rounding=decimal.ROUND_HALF_EVEN)
_QUOTIENT = decimal.Context(prec=28, rounding=decimal.ROUND_HALF_EVEN)


def to_boolean(value: Any) -> bool:
    if isinstance(value, bool):
        return value
    if value is None or isinstance(value, str):
        return value is not None and value.lower() == "true"
    raise ExpressionError(f"{describe(value)} is not true or false")


def to_number(value: Any) -> Number:
    if is_number(value):
        return bounded(value)
    if value is None or value == "":
        return 0
    if isinstance(value, str) and _NUMBER.fullmatch(value):
        number = parse_decimal(value)
        return int(number) if value.lstrip("+-").isdigit() else number
    raise ExpressionError(f"{describe(value)} is not a number")


def to_integer(value: Any) -> int:
    return int(to_number(value))


def _arithmetic(on_integers: Binary, on_decimals: Binary) -> Binary:
    def apply(left: Any, right: Any) -> Number:
        left, right = to_number(left), to_number(right)
        whole = isinstance(left, int) and isinstance(right, int)
        return bounded((on_integers if whole else on_decimals)(left, right))

    return apply


def _divide(left: Number, right: Number) -> Decimal:
    if not right:
        raise ExpressionError("division by zero")
    # A quotient always has a fraction, as in Java: 4 / 2 is 2.0.
    return _EXACT.add(_QUOTIENT.divide(left, right), Decimal("0.0"))


def _remainder(left: Number, right: Number) -> Decimal:
    if not right:
        raise ExpressionError("division by zero")
    return _EXACT.remainder(left, right)


def same(left: Any, right: Any) -> bool:
    """Java's `equals`: no coercion, so `true` is not 1, however deep it lies."""
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(same, left, right))
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same(left[key], right[key]) for key in left)
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)


def _coerced(left: Any, right: Any) -> tuple[Any, Any]:
    if is_number(left) or is_number(right):
        return to_number(left), to_number(right)
    if isinstance(left, str) or isinstance(right, str):
        return as_instants(left, right) or (to_text(left), to_text(right))
    return left, right


def _equal(left: Any, right: Any) -> bool:
    if left is None or right is None:
        return left is right
    if isinstance(left, bool) or isinstance(right, bool):
        return to_boolean(left) == to_boolean(right)
    return same(*_coerced(left, right))


def _ordering(compare: Binary) -> Binary:
    def apply(left: Any, right: Any) -> Any:
        if left is None or right is None:
            return left is right and compare(0, 0)
        if isinstance(left, list | dict) or isinstance(right, list | dict):
            raise ExpressionError(f"cannot compare {describe(left)} with {describe(right)}")
        return compare(*_coerced(left, right))

    return apply


def is_empty(value: Any) -> bool:
    return value is None or (isinstance(value, str | list | dict) and not value)


def member(base: Any, key: Any) -> Any:
    """`base.key` and `base[key]`: null for a null base, and for a key that is not there."""
    if base is None or key is None:
        return None
    if isinstance(base, dict):
        return base.get(to_text(key))
    if isinstance(base, list) and (not isinstance(key, str) or _NUMBER.fullmatch(key)):
        index = to_integer(key)
        return base[index] if 0 <= index < len(base) else None
    raise ExpressionError(f"{describe(base)} has no property named by {describe(key)}")


_SYMBOLS: dict[str, Binary] = {
    "+": _arithmetic(operator.add, _EXACT.add),
    "-": _arithmetic(operator.sub, _EXACT.subtract),
    "*": _arithmetic(operator.mul, _EXACT.multiply),
    "/ div": _arithmetic(_divide, _divide),
    "% mod": _arithmetic(lambda left, right: int(_remainder(left, right)), _remainder),
    "== eq": _equal,
    "!= ne": lambda left, right: not _equal(left, right),
    "< lt": _ordering(operator.lt),
    "> gt": _ordering(operator.gt),
    "<= le": _ordering(operator.le),
    ">= ge": _ordering(operator.ge),
}
BINARY = {symbol: apply for symbols, apply in _SYMBOLS.items() for symbol in symbols.split()}
UNARY: dict[str, Callable[[Any], Any]] = {
    "-": lambda value: BINARY["-"](0, value),
    "!": lambda value: not to_boolean(value),
    "not": lambda value: not to_boolean(value),
    "empty": is_empty,
}


def not_null(argument: Any) -> str:
    """An argument of a method of Java's String. Read as empty text, null would match everything."""
    if argument is None:
        raise ExpressionError("a method of a text cannot take null")
    return to_text(argument)
