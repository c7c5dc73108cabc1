"""JSON values as both languages see them: their limits, their names and their text."""

import decimal
from decimal import Decimal
from typing import Any

import msgspec

from amends.engine.expressions.base import ExpressionError

MAX_CODE = 10_000
MAX_SCRIPT = 100_000
MAX_DEPTH = 100
MAX_TEXT = 4_000_000
MAX_ITEMS = 1_000_000
MAX_DIGITS = 100

Number = int | Decimal

_TOO_LARGE = 10**MAX_DIGITS
_ENCODER = msgspec.json.Encoder(decimal_format="number")


def is_number(value: Any) -> bool:
    return isinstance(value, int | Decimal) and not isinstance(value, bool)


def bounded(number: Number) -> Number:
    if isinstance(number, int):
        fits = abs(number) < _TOO_LARGE
    elif number.is_finite():
        fits = -MAX_DIGITS <= number.adjusted() < MAX_DIGITS
    else:
        raise ExpressionError(f"{number} is not a finite number")
    if not fits:
        raise ExpressionError(f"a number needs more than {MAX_DIGITS} digits")
    return number


def parse_decimal(text: str) -> Number:
    try:
        return bounded(Decimal(text))
    except decimal.InvalidOperation:
        raise ExpressionError(f"a number needs more than {MAX_DIGITS} digits") from None


def check_length(length: int) -> None:
    if length > MAX_TEXT:
        raise ExpressionError(f"the text would be longer than {MAX_TEXT:,} characters")


def excerpt(text: str) -> str:
    return repr(text if len(text) <= 80 else text[:80] + "...")


def describe(value: Any) -> str:
    """A value as an error message names it."""
    if value is None:
        return "null"
    if isinstance(value, str):
        return f"the text {excerpt(value)}"
    if isinstance(value, bool):
        return f"the boolean {to_text(value)}"
    if is_number(value):
        return f"the number {to_text(value)[:80]}"
    return "a list" if isinstance(value, list) else "a map"


def to_text(value: Any) -> str:
    """JUEL's coercion to text, in which null is empty. Lists and maps become JSON."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if is_number(value):
        return format(Decimal(bounded(value)), "f")
    try:
        text = _ENCODER.encode(value).decode()
    except (RecursionError, ValueError) as error:
        raise ExpressionError(f"{describe(value)} cannot be written as text: {error}") from None
    check_length(len(text))
    return text
