"""FEEL's values: JSON with exact numbers, and temporal values, ranges and functions."""

import decimal
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from amends.engine.expressions.base import ExpressionError
from amends.engine.expressions.feel.run import make_room, step
from amends.engine.expressions.feel.temporal import Date, DateTime, Months, Span, Time
from amends.engine.expressions.values import MAX_DEPTH, bounded

if TYPE_CHECKING:
    from amends.engine.expressions.feel.types import Type

DECIMAL128 = decimal.Context(prec=34, Emin=-6143, Emax=6144, rounding=decimal.ROUND_HALF_EVEN)
YEARS_AND_MONTHS, DAYS_AND_TIME = "years and months duration", "days and time duration"


@dataclass(frozen=True, slots=True)
class Range:
    start: Any
    end: Any
    has_start: bool
    has_end: bool
    sign: str = ""
    """Of a comparison such as `< 10`, whose other side is open rather than null."""

    @classmethod
    def comparing(cls, sign: str, bound: Any) -> "Range":
        if sign in ("=", "!="):
            return cls(bound, bound, sign == "=", sign == "=", sign)
        if sign[0] == "<":
            return cls(None, bound, False, sign == "<=", sign)
        return cls(bound, None, sign == ">=", False, sign)

    @property
    def bound(self) -> Any:
        return self.end if self.start is None else self.start


@dataclass(frozen=True, slots=True, eq=False)
class Function:
    call: Callable[[Sequence[Any]], Any]
    call_by_name: Callable[[Mapping[str, Any]], Any]
    parameters: Mapping[str, "Type"] = field(default_factory=dict)
    """Empty for a built-in function, which may have several signatures."""


KINDS: dict[type, str] = {
    type(None): "null",
    bool: "boolean",
    int: "number",
    Decimal: "number",
    str: "string",
    list: "list",
    dict: "context",
    Date: "date",
    Time: "time",
    DateTime: "date and time",
    Months: YEARS_AND_MONTHS,
    Span: DAYS_AND_TIME,
    Range: "range",
    Function: "function",
}
TEMPORAL_KINDS = ("date", "time", "date and time", YEARS_AND_MONTHS, DAYS_AND_TIME)


def kind_of(value: Any) -> str:
    return KINDS[type(value)]


def described(value: Any) -> str:
    """A value as an error message names it."""
    kind = kind_of(value)
    if kind in ("list", "context", "range", "function"):
        return f"a {kind}"
    return "null" if value is None else f"the {kind} {_scalar(value, quoted=True)[:80]}"


def as_text(value: Any, *, quoted: bool = False) -> str:
    """What `string()` gives. Texts inside a list or a context are always quoted."""
    if isinstance(value, list):
        text = f"[{', '.join(as_text(each, quoted=True) for each in value)}]"
    elif isinstance(value, dict):
        entries = (
            f"{name if name.replace(' ', '_').isidentifier() else _scalar(name, quoted=True)}: "
            + as_text(each, quoted=True)
            for name, each in value.items()
        )
        text = f"{{{', '.join(entries)}}}"
    elif isinstance(value, Range) and value.sign:
        text = f"{value.sign} {as_text(value.bound, quoted=True)}"
    elif isinstance(value, Range):
        ends = "..".join(as_text(each, quoted=True) for each in (value.start, value.end))
        text = f"{'[' if value.has_start else '('}{ends}{']' if value.has_end else ')'}"
    else:
        text = _scalar(value, quoted=quoted)
    make_room(str, len(text))
    return text


def _scalar(value: Any, *, quoted: bool) -> str:
    if isinstance(value, str) and not quoted:
        return value
    if value is None or isinstance(value, str | bool):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, int | Decimal):
        return format(Decimal(value) if value else Decimal(value).copy_abs(), "f")
    return "function" if isinstance(value, Function) else str(value)


def to_json(value: Any, depth: int = 0) -> Any:
    """As a case can hold it: temporal values become ISO 8601 text, and a range its FEEL."""
    kind = type(value)
    if kind is Decimal:
        whole = value.to_integral_value()
        is_whole = whole.same_quantum(value)
        return int(bounded(whole)) if is_whole else bounded(value) if value else 0
    if kind is str:
        if depth and len(value) > 1000:
            make_room(str, len(value))
        return value
    if value is None or kind is bool or kind is int:
        return value
    if kind is list or kind is dict:
        if depth == MAX_DEPTH:
            raise ExpressionError(f"a value is nested more than {MAX_DEPTH} levels deep")
        step(len(value))
        if kind is list:
            return [to_json(each, depth + 1) for each in value]
        return {name: to_json(each, depth + 1) for name, each in value.items()}
    if kind is Function:
        raise ExpressionError("the result is a function, which no variable can hold")
    if kind is DateTime and isinstance(value.zone, str):
        value = DateTime(value.date, Time(value.time.nanos, value.offset))
    return as_text(value)


def from_python(value: Any) -> Any:
    if isinstance(value, float | Decimal):
        if not (number := Decimal(str(value))).is_finite():
            raise ExpressionError(f"{value} is not a finite number")
        return number
    if isinstance(value, Mapping):
        return {str(name): from_python(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [from_python(each) for each in value]
    if type(value) in KINDS:
        return value
    if isinstance(value, datetime):
        return DateTime.from_python(value)
    if isinstance(value, date):
        return Date.of(value.year, value.month, value.day)
    if isinstance(value, time):
        return DateTime.from_python(datetime.combine(date(2000, 1, 1), value)).time
    if isinstance(value, timedelta):
        return Span(value // timedelta(microseconds=1) * 1000)
    if isinstance(value, str):
        return str.__str__(value)
    raise ExpressionError(f"FEEL has no value like a {type(value).__name__}")
