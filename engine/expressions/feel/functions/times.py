"""Functions that make dates, times and durations, or ask about them."""

from datetime import UTC, datetime
from typing import Any

from amends.engine.expressions.feel import temporal
from amends.engine.expressions.feel.functions.signatures import Defined
from amends.engine.expressions.feel.run import current
from amends.engine.expressions.feel.temporal import SECOND, Date, DateTime, Months, Span, Time
from amends.engine.expressions.feel.values import DAYS_AND_TIME, DECIMAL128, YEARS_AND_MONTHS

_DAY = "date|date and time"
_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_MONTHS = "January February March April May June July August September October November December"


def _day(value: Date | DateTime) -> Date:
    return temporal.start_of(value).date


def _whole(*numbers: Any) -> list[int]:
    if any(each != int(each) for each in numbers):
        raise ValueError("its parts must be whole numbers")
    return list(map(int, numbers))


def _time(hour: Any, minute: Any, second: Any, offset: Span | None = None) -> Time:
    hours, minutes = _whole(hour, minute)
    zone = None if offset is None else offset.nanos // SECOND
    if not (0 <= hours < 24 and 0 <= minutes < 60 and 0 <= second < 60):
        raise ValueError("there is no such time of day")
    if abs(zone or 0) > temporal.MAX_OFFSET:
        raise ValueError("an offset is at most 18 hours")
    return Time(
        (hours * 60 + minutes) * 60 * SECOND + int(DECIMAL128.multiply(second, SECOND)), zone
    )


def _time_of(text: str) -> Time:
    has_date = text[4:5] == "-" and text[10:11] == "T"
    return temporal.parse_date_time(text).time if has_date else temporal.parse_time(text)


def _in_zone(moment: DateTime, name: str) -> DateTime:
    is_offset = name == "Z" or name.startswith(("+", "-"))
    zone = temporal.parse_time(f"00:00{name}").zone if is_offset else temporal.known_zone(name)
    if moment.zone is None:
        return DateTime(moment.date, Time(moment.time.nanos, zone))
    return DateTime.at(moment.instant, zone)


def _months_between(start: Date | DateTime, end: Date | DateTime) -> Months:
    first, last = _day(start), _day(end)
    months = (last.year - first.year) * 12 + last.twin.month - first.twin.month
    days = last.twin.day - first.twin.day
    return Months(months - (months > 0 > days) + (months < 0 < days))


def _last_day(value: Date | DateTime) -> Date:
    day = _day(value)
    return Date(Date(day.days - day.twin.day + 1).plus(Months(1)).days - 1)


def _now() -> DateTime:
    run = current()
    run.now = run.now or datetime.now(UTC)
    return DateTime.from_python(run.now)


DEFINED: Defined = {
    # A case holds a moment as text, so the text of a date and time is taken too.
    "date(from: string)": lambda text: temporal.parse_date_time(text).date,
    f"date(from: {_DAY})": _day,
    "date(year: number, month: number, day: number)": lambda *parts: Date.of(*_whole(*parts)),
    "date and time(from: string)": temporal.parse_date_time,
    "date and time(from: date and time)": lambda moment: moment,
    f"date and time(date: {_DAY}, time: time)": lambda day, time: DateTime(_day(day), time),
    "date and time(date: date and time, timezone: string)": _in_zone,
    "time(from: string)": _time_of,
    "time(from: time)": lambda time: time,
    f"time(from: {_DAY})": lambda day: temporal.start_of(day).time,
    f"time(hour: number, minute: number, second: number, offset?: {DAYS_AND_TIME}|null)": _time,
    "duration(from: string)": temporal.parse_duration,
    f"duration(from: {DAYS_AND_TIME}|{YEARS_AND_MONTHS})": lambda length: length,
    f"{YEARS_AND_MONTHS}(from: {_DAY}, to: {_DAY})": _months_between,
    f"day of year(date: {_DAY})": lambda day: _day(day).twin.timetuple().tm_yday,
    f"day of week(date: {_DAY})": lambda day: _WEEKDAYS.split()[_day(day).twin.weekday()],
    f"month of year(date: {_DAY})": lambda day: _MONTHS.split()[_day(day).twin.month - 1],
    f"week of year(date: {_DAY})": lambda day: _day(day).twin.isocalendar().week,
    f"last day of month(date: {_DAY})": _last_day,
    "now()": _now,
    "today()": lambda: _now().date,
}
