"""Brings what the sandbox returns back to JSON values."""

from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any

from amends.engine.expressions.base import ExpressionError
from amends.engine.expressions.values import MAX_DEPTH, MAX_ITEMS, MAX_TEXT, bounded


def to_json(result: Any, label: str) -> Any:
    items = characters = 0

    def convert(value: Any, depth: int) -> Any:
        nonlocal items, characters
        items += 1
        characters += len(value) if isinstance(value, str) else 0
        if items > MAX_ITEMS or characters > MAX_TEXT:
            raise ExpressionError(
                f"{label} holds more than {MAX_ITEMS:,} items or {MAX_TEXT:,} characters"
            )
        if depth > MAX_DEPTH:
            raise ExpressionError(f"{label} is nested more than {MAX_DEPTH} levels deep")
        match value:
            case None | bool() | str():
                return value
            case int() | Decimal():
                return bounded(value)
            case float():
                return bounded(Decimal(repr(value)))
            case list() | tuple():
                return [convert(item, depth + 1) for item in value]
            case dict() if all(isinstance(key, str) for key in value):
                return {convert(k, depth): convert(v, depth + 1) for k, v in value.items()}
            case dict():
                raise ExpressionError(f"{label} is not JSON: a dict's keys must be text")
            case date() | time():
                return value.isoformat().replace("+00:00", "Z")
            case timedelta():
                return iso_duration(value)
        raise ExpressionError(f"{label} is not JSON: it holds a {type(value).__name__}")

    return convert(result, 0)


def iso_duration(span: timedelta) -> str:
    sign, span = "-" if span.days < 0 else "", abs(span)
    fraction = f".{span.microseconds:06}" if span.microseconds else ""
    return f"{sign}P{span.days}DT{span.seconds}{fraction}S"


def identical(old: Any, new: Any) -> bool:
    """Stricter than `==`, to which 1, 1.0 and True are one value."""
    if type(old) is not type(new):
        return False
    if isinstance(old, list):
        return len(old) == len(new) and all(map(identical, old, new))
    if isinstance(old, dict):
        return list(old) == list(new) and all(map(identical, old.values(), new.values()))
    return bool(old.as_tuple() == new.as_tuple() if isinstance(old, Decimal) else old == new)
