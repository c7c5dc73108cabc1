"""FEEL's operators. Operands that do not fit give null."""

import operator
from collections.abc import Callable, Iterable
from datetime import tzinfo
from decimal import Decimal
from fractions import Fraction
from typing import Any

from amends.engine.expressions.feel import temporal
from amends.engine.expressions.feel.run import current, fault, make_room, step
from amends.engine.expressions.feel.temporal import Date, DateTime, Months, Span, Time
from amends.engine.expressions.feel.values import DECIMAL128, KINDS, Range, described

NUMBERS = (int, Decimal)
ORDERS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_ARITHMETIC: dict[str, Callable[[Any, Any], Decimal]] = {
    "+": DECIMAL128.add,
    "-": DECIMAL128.subtract,
    "*": DECIMAL128.multiply,
    "/": DECIMAL128.divide,
    "**": DECIMAL128.power,
}
_MOMENTS = (Date, Time, DateTime)
_LONGEST = 10**30
"""Of a duration, in its smallest unit."""


def place(value: Any) -> tuple[str, Any]:
    """The family of values that this one can be compared with, and its place among them.

    The standard compares times to the second.
    """
    kind = type(value)
    if kind is Date or kind is DateTime:
        return "date and time", value.instant // temporal.SECOND
    if kind is Time:
        return "time", value.instant // temporal.SECOND
    if kind is Span:
        return KINDS[kind], value.nanos
    return KINDS[kind], value.count if kind is Months else value


def is_local(value: Any) -> bool | None:
    """Whether it has no zone. None for a value that is no date or time."""
    kind = type(value)
    return True if kind is Date else value.zone is None if kind in (Time, DateTime) else None


def clock_zone() -> tzinfo | None:
    """The zone of `now()`. None for UTC, in which a value with no zone is placed anyway."""
    now = current().now
    return None if now is None or now.tzname() == "UTC" else now.tzinfo


def _in_one_zone(left: Any, right: Any) -> tuple[Any, Any]:
    """Beside a value with a zone, one without is in the zone of `now()`."""
    if type(left) not in _MOMENTS or type(right) not in _MOMENTS:
        return left, right
    if is_local(left) == is_local(right) or (zone := clock_zone()) is None:
        return left, right
    if is_local(left):
        return temporal.placed(left, zone, current().now), right
    return left, temporal.placed(right, zone, current().now)


def is_ordered(family: str) -> bool:
    return family not in ("null", "boolean", "list", "context", "range", "function")


def equals(left: Any, right: Any) -> bool | None:
    """None if the two cannot be compared."""
    if left is None or right is None:
        return left is right
    (family, one), (other_family, other) = map(place, _in_one_zone(left, right))
    if family != other_family:
        if family == "list" and len(left) == 1:
            return equals(left[0], right)
        return equals(left, right[0]) if other_family == "list" and len(right) == 1 else None
    if family == "list":
        step(len(left))
        return len(left) == len(right) and all(map(same, left, right))
    if family == "context":
        step(len(left))
        return left.keys() == right.keys() and all(same(left[key], right[key]) for key in left)
    if family == "range":
        return same(*([r.sign, r.has_start, r.has_end, r.start, r.end] for r in (left, right)))
    if family == "string":
        step(len(left) // 10_000)
    return bool(one == other)


def same(left: Any, right: Any) -> bool:
    """Equality of items, where a list of one item is not that item."""
    return (type(left) is list) == (type(right) is list) and equals(left, right) is True


def compare(left: Any, sign: str, right: Any) -> bool | None:
    if sign not in ORDERS:
        if (equal := equals(left, right)) is not None:
            return equal == (sign == "=")
    elif left is None or right is None:
        return None
    else:
        (family, one), (other_family, other) = map(place, _in_one_zone(left, right))
        if family == other_family and is_ordered(family):
            return ORDERS[sign](one, other)
    fault(f"{described(left)} cannot be compared with {described(right)}")
    return None


def decide(values: Iterable[Any], decisive: bool) -> bool | None:
    """`or` is decided by one true, and `and` by one false."""
    result: bool | None = not decisive
    for value in values:
        if type(value) is not bool:
            result = None
        elif value is decisive:
            return decisive
    return result


def within(value: Any, span: Range) -> bool | None:
    if span.sign:
        return compare(value, span.sign, span.bound)
    above = compare(value, ">=" if span.has_start else ">", span.start)
    below = compare(value, "<=" if span.has_end else "<", span.end)
    return None if above is None or below is None else above and below


def passes(value: Any, test: Any) -> bool | None:
    """`value in test`."""
    if type(test) is Range and type(value) is not Range:
        return within(value, test)
    if type(test) is list:
        step(len(test))
        return same(value, test) or any(
            passes(value, each) if type(each) is Range else same(value, each) for each in test
        )
    return compare(value, "=", test)


def calculate(left: Any, sign: str, right: Any) -> Any:
    if left is None or right is None:
        return None
    try:
        if type(left) in NUMBERS and type(right) in NUMBERS:
            result = Decimal(1) if sign == "**" and not right else _ARITHMETIC[sign](left, right)
            if result.is_finite():
                return result
            raise ZeroDivisionError
        if sign == "+" and type(left) is str and type(right) is str:
            make_room(str, len(left) + len(right))
            return left + right
        if (moved := _calculate_in_time(left, sign, right)) is not None:
            return moved
        cause = "makes no sense"
    except (ArithmeticError, ValueError):
        cause = "is a division by zero" if sign == "/" and not right else "is out of range"
    fault(f"{described(left)} {sign} {described(right)} {cause}")
    return None


def _calculate_in_time(left: Any, sign: str, right: Any) -> Any:
    match left, sign, right:
        case (Months(one), "+", Months(other)) | (Span(one), "+", Span(other)):
            return type(left)(one + other)
        case (Months(one), "/", Months(other)) | (Span(one), "/", Span(other)):
            return DECIMAL128.divide(one, other)
        case (Months(one) | Span(one), "*" | "/", _) if type(right) in NUMBERS:
            scaled = int(one * Fraction(right) if sign == "*" else one / Fraction(right))
            if abs(scaled) > _LONGEST:
                raise OverflowError
            return type(left)(scaled)
        case (_, "*", Months() | Span()) if type(left) in NUMBERS:
            return _calculate_in_time(right, sign, left)
        case (Date() | DateTime(), "+", Months() | Span()) | (Time(), "+", Span()):
            return left.plus(right)
        case (Months() | Span(), "+", Date() | DateTime() | Time()):
            return _calculate_in_time(right, sign, left)
        case (_, "-", Months() | Span()):
            return _calculate_in_time(left, "+", negative(right))
        case (Date(), "-", Date() | DateTime()) | (DateTime(), "-", Date()):
            left, right = map(temporal.start_of, _in_one_zone(left, right))
            return _calculate_in_time(left, sign, right)
        case (DateTime(), "-", DateTime()) | (Time(), "-", Time()):
            if (left.zone is None) == (right.zone is None):
                return Span(left.instant - right.instant)
    return None


def negative(value: Any) -> Any:
    if type(value) in NUMBERS:
        return -value if type(value) is int else value.copy_negate() if value else value
    return calculate(value, "*", -1)


def member(holder: Any, name: str) -> Any:
    if type(holder) is dict and name in holder:
        return holder[name]
    if type(holder) is list:
        make_room(list, len(holder))
        step(len(holder))
        return [member(item, name) for item in holder]
    properties = _properties(holder)
    if name not in properties and holder is not None:
        fault(f"{described(holder)} has no '{name}'")
    return properties.get(name)


def _properties(value: Any) -> dict[str, Any]:
    match value:
        case Date(twin=day):
            calendar = {"year": value.year, "month": day.month, "day": day.day}
            return calendar | {"weekday": day.isoweekday()}
        case Time(nanos, zone):
            clock = _parts(nanos, hour=temporal.HOUR, minute=temporal.MINUTE)
            return clock | {
                "second": DECIMAL128.divide(nanos % temporal.MINUTE, temporal.SECOND),
                "time offset": _offset(value),
                "timezone": zone if isinstance(zone, str) else None,
            }
        case DateTime(day, time):
            return _properties(day) | _properties(time) | {"time offset": _offset(value)}
        case Months(count):
            return _parts(count, years=12, months=1)
        case Span(nanos):
            whole = _parts(nanos, days=temporal.DAY, hours=temporal.HOUR, minutes=temporal.MINUTE)
            rest = abs(nanos) % temporal.MINUTE * (-1 if nanos < 0 else 1)
            return whole | {"seconds": DECIMAL128.divide(rest, temporal.SECOND)}
        case Range(start, end, has_start, has_end):
            included = {"start included": has_start, "end included": has_end}
            return {"start": start, "end": end, **included}
    return {}


def _offset(value: Time | DateTime) -> Span | None:
    return None if value.offset is None else Span(value.offset * temporal.SECOND)


def _parts(amount: int, **units: int) -> dict[str, Any]:
    parts, rest = {}, abs(amount)
    for name, unit in units.items():
        count, rest = divmod(rest, unit)
        parts[name] = -count if amount < 0 else count
    return parts
