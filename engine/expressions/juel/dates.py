"""Dates in JUEL are ISO 8601 text; this is the arithmetic behind Joda's methods on them."""

import calendar
import re
from datetime import UTC, datetime, timedelta
from typing import Any

from amends.engine.expressions.base import ExpressionError
from amends.engine.expressions.values import describe

_INSTANT = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]{5,18}(?:Z|[+-]\d\d:?\d\d)")
_MONTHS = {"months": 1, "years": 12}


def read(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        raise ExpressionError(f"{describe(text)} is not an ISO 8601 date") from None


def write(moment: datetime) -> str:
    return moment.isoformat().replace("+00:00", "Z")


def instant(text: str) -> datetime:
    moment = read(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def as_instants(left: Any, right: Any) -> tuple[datetime, datetime] | None:
    """Both as moments, if both are times with an offset: as text they would sort wrongly."""
    if not all(isinstance(side, str) and _INSTANT.fullmatch(side) for side in (left, right)):
        return None
    try:
        return read(left), read(right)
    except ExpressionError:
        return None


def shift(text: str, unit: str, amount: int) -> str:
    moment = read(text)
    try:
        if unit not in _MONTHS:
            return write(moment + timedelta(**{unit: amount}))
        year, month = divmod(moment.year * 12 + moment.month - 1 + amount * _MONTHS[unit], 12)
        day = min(moment.day, calendar.monthrange(year, month + 1)[1])
        return write(moment.replace(year, month + 1, day))
    except (OverflowError, ValueError):
        raise ExpressionError("the date would lie outside the years 1 to 9999") from None


def with_part(text: str, unit: str, value: int) -> str:
    part: dict[str, Any] = {"microsecond": value * 1000} if unit == "millisecond" else {unit: value}
    try:
        return write(read(text).replace(**part))
    except (OverflowError, ValueError):
        raise ExpressionError(f"{describe(text)} has no {unit} {value}") from None


def epoch_milliseconds(text: str) -> int:
    return (instant(text) - datetime(1970, 1, 1, tzinfo=UTC)) // timedelta(milliseconds=1)
