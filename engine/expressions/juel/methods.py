"""The Java, Joda and Spin methods that JUEL may call on a value. None changes its receiver."""

import inspect
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from amends.engine.expressions.base import ExpressionError
from amends.engine.expressions.juel import dates, patterns
from amends.engine.expressions.juel.operators import BINARY, not_null, same, to_integer, to_number
from amends.engine.expressions.values import check_length, describe, to_text

Method = Callable[..., Any]

_CONTROL_AND_SPACE = "".join(map(chr, range(33)))


def _substring(text: str, start: Any, end: Any = None) -> str:
    start, end = to_integer(start), len(text) if end is None else to_integer(end)
    if not 0 <= start <= end <= len(text):
        raise ExpressionError(f"positions {start} to {end} lie outside {describe(text)}")
    return text[start:end]


def _replace(text: str, old: Any, new: Any) -> str:
    old, new = not_null(old), not_null(new)
    check_length(len(text) + text.count(old) * (len(new) - len(old)))
    return text.replace(old, new)


def _item(items: list[Any], index: Any) -> Any:
    index = to_integer(index)
    if not 0 <= index < len(items):
        raise ExpressionError(f"a list of {len(items)} has no item {index}")
    return items[index]


def _position(items: list[Any], wanted: Any) -> int:
    return next((index for index, item in enumerate(items) if same(item, wanted)), -1)


def _single(items: list[Any]) -> Any:
    if len(items) > 1:
        raise ExpressionError(f"one result is expected, but there are {len(items)}")
    return next(iter(items), None)


def _row(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict | None):
        raise ExpressionError(f"{describe(value)} is not a result of a decision")
    return value or {}


def _prop(entries: dict[str, Any], name: Any) -> Any:
    if to_text(name) not in entries:
        raise ExpressionError(f"the map has no property named by {describe(name)}")
    return entries[to_text(name)]


def _compare(left: Any, right: Any) -> int:
    return int(BINARY[">"](left, right) - BINARY["<"](left, right))


def _is_before(text: Any, other: Any) -> bool:
    return dates.instant(to_text(text)) < dates.instant(to_text(other))


def _is_after(text: str, other: Any) -> bool:
    return _is_before(other, text)


def _itself(value: Any) -> Any:
    return value


def _shifting(unit: str, sign: int) -> Method:
    return lambda text, amount: dates.shift(text, unit, sign * to_integer(amount))


def _setting(unit: str) -> Method:
    return lambda text, value: dates.with_part(text, unit, to_integer(value))


_TEXT: dict[str, Method] = {
    "length": len,
    "isEmpty": lambda text: not text,
    "isBlank": lambda text: not text.strip(),
    "trim": lambda text: text.strip(_CONTROL_AND_SPACE),
    "strip": lambda text: text.strip(),
    "toUpperCase": lambda text: text.upper(),
    "toLowerCase": lambda text: text.lower(),
    "equalsIgnoreCase": lambda text, other: (
        other is not None and text.lower() == to_text(other).lower()
    ),
    "contains": lambda text, part: not_null(part) in text,
    "startsWith": lambda text, part: text.startswith(not_null(part)),
    "endsWith": lambda text, part: text.endswith(not_null(part)),
    "indexOf": lambda text, part, start=0: text.find(not_null(part), max(to_integer(start), 0)),
    "lastIndexOf": lambda text, part: text.rfind(not_null(part)),
    "charAt": lambda text, index: _substring(text, index, to_integer(index) + 1),
    "substring": _substring,
    "concat": lambda text, other: text + not_null(other),
    "replace": _replace,
    "compareTo": lambda text, other: _compare(text, not_null(other)),
    "matches": patterns.matches,
    "split": patterns.split,
    "replaceAll": lambda text, pattern, new: patterns.replace(text, pattern, new, 0),
    "replaceFirst": lambda text, pattern, new: patterns.replace(text, pattern, new, 1),
    "stringValue": _itself,
}
_DATE: dict[str, Method] = {
    "toDate": lambda text: dates.write(dates.read(text)),
    "toLocalDate": lambda text: dates.read(text).date().isoformat(),
    "withTimeAtStartOfDay": lambda text: dates.write(
        dates.read(text).replace(hour=0, minute=0, second=0, microsecond=0)
    ),
    **{
        name: _setting(unit)
        for name, unit in (
            ("withHourOfDay", "hour"),
            ("withMinuteOfHour", "minute"),
            ("withSecondOfMinute", "second"),
            ("withMillisOfSecond", "millisecond"),
            ("withDayOfMonth", "day"),
        )
    },
    "getYear": lambda text: dates.read(text).year,
    "getMonthOfYear": lambda text: dates.read(text).month,
    "getDayOfMonth": lambda text: dates.read(text).day,
    "getDayOfWeek": lambda text: dates.read(text).isoweekday(),
    "getHourOfDay": lambda text: dates.read(text).hour,
    **dict.fromkeys(("getTime", "getMillis"), dates.epoch_milliseconds),
    "before": _is_before,
    "isBefore": _is_before,
    "after": _is_after,
    "isAfter": _is_after,
    **{
        verb + unit.title(): _shifting(unit, sign)
        for verb, sign in (("plus", 1), ("minus", -1))
        for unit in ("years", "months", "weeks", "days", "hours", "minutes", "seconds")
    },
}
_LIST: dict[str, Method] = {
    "size": len,
    "isEmpty": lambda items: not items,
    "get": _item,
    "contains": lambda items, wanted: _position(items, wanted) >= 0,
    "indexOf": _position,
    "elements": _itself,
    # Those of Camunda's `decisionResult`, which is a list of rows.
    "getResultList": _itself,
    "getFirstResult": lambda rows: next(iter(rows), None),
    "getSingleResult": _single,
    "getSingleEntry": lambda rows: _single([*_row(_single(rows)).values()]),
    "collectEntries": lambda rows, name: [
        row[to_text(name)] for row in map(_row, rows) if to_text(name) in row
    ],
}
_MAP: dict[str, Method] = {
    "size": len,
    "isEmpty": lambda entries: not entries,
    "get": lambda entries, key: entries.get(to_text(key)),
    "getOrDefault": lambda entries, key, default: entries.get(to_text(key), default),
    "containsValue": lambda entries, wanted: _position(list(entries.values()), wanted) >= 0,
    "values": lambda entries: list(entries.values()),
    "prop": _prop,
    "getEntry": lambda row, name: row.get(to_text(name)),
    "getFirstEntry": lambda row: next(iter(row.values()), None),
    "getSingleEntry": lambda row: _single([*row.values()]),
    **dict.fromkeys(("containsKey", "hasProp"), lambda entries, key: to_text(key) in entries),
    **dict.fromkeys(("keySet", "fieldNames"), list),
}
_NUMBER: dict[str, Method] = {
    "intValue": to_integer,
    "longValue": to_integer,
    "doubleValue": lambda number: BINARY["+"](number, Decimal("0.0")),
    "compareTo": lambda number, other: _compare(number, to_number(other)),
    "numberValue": _itself,
}
_ANY: dict[str, Method] = {
    "equals": same,
    "toString": to_text,
    "value": _itself,
    "isNull": lambda value: value is None,
}
_BY_TYPE: dict[type, dict[str, Method]] = {
    str: _ANY | _TEXT | _DATE,
    list: _ANY | _LIST,
    dict: _ANY | _MAP,
    int: _ANY | _NUMBER,
    Decimal: _ANY | _NUMBER,
    bool: _ANY | {"booleanValue": _itself, "boolValue": _itself},
    # Spin has a node for JSON's null. Any other method of null is an error, as in JUEL.
    type(None): {name: _ANY[name] for name in ("isNull", "value")},
}


def accepts(function: Method, count: int) -> bool:
    try:
        inspect.signature(function).bind(*range(count))
    except TypeError:
        return False
    return True


def find(name: str, count: int) -> Method:
    """The method of that name and number of arguments, for whichever value it is called on."""
    named = {kind: methods[name] for kind, methods in _BY_TYPE.items() if name in methods}
    if not named:
        raise ExpressionError(
            f"the method {name}() is not supported: an expression cannot call Java code. "
            "Have a service task before it put the result in a variable"
        )
    fitting = {kind: method for kind, method in named.items() if accepts(method, count + 1)}
    if not fitting:
        raise ExpressionError(f"{name}() does not take {count} argument(s)")

    def call(receiver: Any, *arguments: Any) -> Any:
        method = fitting.get(type(receiver))
        if method is None:
            raise ExpressionError(f"{describe(receiver)} has no such method {name}()")
        result = method(receiver, *arguments)
        if isinstance(result, str):
            check_length(len(result))
        return result

    return call
