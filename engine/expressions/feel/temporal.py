"""FEEL's dates, times and durations. Python's own lack nanoseconds and years past 1 to 9999."""

import re
from calendar import monthrange
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo

SECOND = 10**9
MINUTE, HOUR, DAY = 60 * SECOND, 3600 * SECOND, 86400 * SECOND
MAX_YEAR = 999_999_999
MAX_OFFSET = 18 * 3600
_CYCLE_DAYS = 146_097  # The calendar repeats every 400 years, weekdays included.
_EPOCH = date(1970, 1, 1).toordinal()
_CYCLE_START = date(2000, 1, 1).toordinal()

_DATE = re.compile(r"(-?(?:[1-9]\d{4,8}|\d{4}))-(\d\d)-(\d\d)", re.ASCII)
# Beyond the standard: no seconds, as forms write it, and Camunda's +0100 and +01:00[Europe/Rome].
_TIME = re.compile(
    r"(\d\d):(\d\d)(?::(\d\d)(?:\.(\d{1,30}))?)?"
    r"(?:(?:([Zz])|([-+])(\d\d):?([0-5]\d)(?::([0-5]\d))?)(?:\[([-+\w/]+)\])?|@([-+\w/]+))?",
    re.ASCII,
)
_MONTHS = re.compile(r"(-?)P(?=.)(?:(\d{1,18})Y)?(?:(\d{1,18})M)?", re.ASCII)
_SPAN = re.compile(
    r"(-?)P(?=.)(?:(\d{1,18})D)?"
    r"(?:T(?=.)(?:(\d{1,18})H)?(?:(\d{1,18})M)?(?:(\d{1,18})(?:\.(\d{0,30}))?S)?)?",
    re.ASCII,
)

Zone = int | str | None
"""Seconds ahead of UTC, the name of a zone, or nothing for a local time."""


@dataclass(frozen=True, slots=True)
class Months:
    """A years and months duration."""

    count: int

    def __str__(self) -> str:
        years, months = divmod(abs(self.count), 12)
        return f"{'-' * (self.count < 0)}P{_unit(years, 'Y') + _unit(months, 'M') or '0M'}"


@dataclass(frozen=True, slots=True)
class Span:
    """A days and time duration."""

    nanos: int

    def __str__(self) -> str:
        days, rest = divmod(abs(self.nanos), DAY)
        seconds = f"{rest % MINUTE // SECOND}{_fraction(rest)}S" if rest % MINUTE else ""
        clock = _unit(rest // HOUR, "H") + _unit(rest % HOUR // MINUTE, "M") + seconds
        parts = _unit(days, "D") + (clock and f"T{clock}")
        return f"{'-' * (self.nanos < 0)}P{parts or 'T0S'}"


@dataclass(frozen=True, slots=True)
class Date:
    days: int
    """Since 1970."""

    @classmethod
    def of(cls, year: int, month: int, day: int) -> "Date":
        if abs(year) > MAX_YEAR:
            raise ValueError(f"the year {year} is out of range")
        cycles, within = divmod(year - 2000, 400)
        return cls(date(2000 + within, month, day).toordinal() - _EPOCH + cycles * _CYCLE_DAYS)

    @property
    def twin(self) -> date:
        """The same day of the calendar's cycle, in a year that Python can hold."""
        return date.fromordinal(_CYCLE_START + (self.days + _EPOCH - _CYCLE_START) % _CYCLE_DAYS)

    @property
    def year(self) -> int:
        return self.twin.year + 400 * ((self.days + _EPOCH - _CYCLE_START) // _CYCLE_DAYS)

    @property
    def instant(self) -> int:
        return self.days * DAY

    def plus(self, length: Months | Span) -> "Date":
        if isinstance(length, Span):
            moved = Date(self.days + length.nanos // DAY)
            return Date.of(moved.year, moved.twin.month, moved.twin.day)
        year, month = divmod(self.year * 12 + self.twin.month - 1 + length.count, 12)
        last = monthrange(2000 + year % 400, month + 1)[1]
        return Date.of(year, month + 1, min(self.twin.day, last))

    def __str__(self) -> str:
        return f"{'-' * (self.year < 0)}{abs(self.year):04}-{self.twin:%m-%d}"


@dataclass(frozen=True, slots=True)
class Time:
    nanos: int
    """Since midnight."""
    zone: Zone = None

    @property
    def offset(self) -> int | None:
        """A named zone has no offset without a day, so the first day of 2000 stands in."""
        return DateTime(Date(_CYCLE_START - _EPOCH), self).offset

    @property
    def instant(self) -> int:
        return self.nanos - (self.offset or 0) * SECOND

    def plus(self, length: Span) -> "Time":
        return Time((self.nanos + length.nanos) % DAY, self.zone)

    def __str__(self) -> str:
        return _clock(self.nanos // SECOND) + _fraction(self.nanos) + _zone_text(self.zone)


@dataclass(frozen=True, slots=True)
class DateTime:
    date: Date
    time: Time

    @classmethod
    def at(cls, instant: int, zone: Zone) -> "DateTime":
        offset = zone
        if isinstance(offset, str):
            there = _in_python(instant).replace(tzinfo=UTC).astimezone(ZoneInfo(offset))
            offset = _seconds(there.utcoffset())
        days, nanos = divmod(instant + (offset or 0) * SECOND, DAY)
        return cls(Date(days).plus(Span(0)), Time(nanos, zone))

    @classmethod
    def from_python(cls, moment: datetime) -> "DateTime":
        seconds = moment.hour * 3600 + moment.minute * 60 + moment.second
        zone = None if moment.tzinfo is None else _seconds(moment.utcoffset())
        clock = Time(seconds * SECOND + moment.microsecond * 1000, zone)
        return cls(Date(moment.toordinal() - _EPOCH), clock)

    @property
    def zone(self) -> Zone:
        return self.time.zone

    @property
    def wall(self) -> int:
        return self.date.instant + self.time.nanos

    @property
    def offset(self) -> int | None:
        zone = self.zone
        if isinstance(zone, str):
            return _seconds(ZoneInfo(zone).utcoffset(_in_python(self.wall)))
        return zone

    @property
    def instant(self) -> int:
        """A local time counts as UTC."""
        return self.wall - (self.offset or 0) * SECOND

    def plus(self, length: Months | Span) -> "DateTime":
        if isinstance(length, Months):
            return replace(self, date=self.date.plus(length))
        return DateTime.at(self.instant + length.nanos, self.zone)

    def __str__(self) -> str:
        return f"{self.date}T{self.time}"


Temporal = Date | Time | DateTime | Months | Span


def start_of(day: Date | DateTime) -> DateTime:
    """A date stands for its midnight in UTC."""
    return DateTime(day, Time(0, 0)) if isinstance(day, Date) else day


def placed(local: Date | Time | DateTime, zone: tzinfo, now: datetime | None) -> Time | DateTime:
    """The same reading of the clock in that zone. A time takes the offset that holds now."""
    if isinstance(local, Time):
        return Time(local.nanos, _seconds(zone.utcoffset(now)))
    moment = start_of(local)
    offset = _seconds(zone.utcoffset(_in_python(moment.wall)))
    return DateTime(moment.date, Time(moment.time.nanos, offset))


def parse_date(text: str) -> Date:
    """Like the other parsers here, it raises ValueError."""
    if not (found := _DATE.fullmatch(text)):
        raise ValueError(f"{text!r:.80} is not a date such as 2030-12-24")
    return Date.of(*map(int, found.groups()))


def parse_time(text: str) -> Time:
    clock = _parse_clock(text.removeprefix("T"))
    return Time(clock.nanos % DAY, clock.zone)


def parse_date_time(text: str) -> DateTime:
    day, has_time, rest = text.partition("T")
    date_part, clock = parse_date(day), _parse_clock(rest) if has_time else Time(0)
    return DateTime(Date(date_part.days + clock.nanos // DAY), Time(clock.nanos % DAY, clock.zone))


def parse_duration(text: str) -> Months | Span:
    sign = -1 if text.startswith("-") else 1
    if found := _MONTHS.fullmatch(text):
        return Months(sign * (12 * int(found[2] or 0) + int(found[3] or 0)))
    if found := _SPAN.fullmatch(text):
        parts = zip(found.groups()[1:5], (DAY, HOUR, MINUTE, SECOND), strict=True)
        return Span(sign * (sum(int(n or 0) * unit for n, unit in parts) + _nanos(found[6])))
    raise ValueError(f"{text!r:.80} is not a duration such as P1Y6M or P2DT12H")


def parse_temporal(text: str) -> Temporal:
    if text.lstrip("-").startswith("P"):
        return parse_duration(text)
    if _DATE.match(text):
        return parse_date_time(text) if "T" in text else parse_date(text)
    return parse_time(text)


@lru_cache(maxsize=1024)
def known_zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise ValueError(f"there is no time zone {name!r:.80}") from None


def _parse_clock(text: str) -> Time:
    """24:00:00 is returned as a whole day."""
    if found := _TIME.fullmatch(text):
        hour, minute, second, *offset = (int(found[n] or 0) for n in (1, 2, 3, 7, 8, 9))
        nanos = hour * HOUR + minute * MINUTE + second * SECOND + _nanos(found[4])
        ahead = (offset[0] * 3600 + offset[1] * 60 + offset[2]) * (-1 if found[6] == "-" else 1)
        if nanos <= DAY and minute < 60 and second < 60 and abs(ahead) <= MAX_OFFSET:
            if name := found[10] or found[11]:
                return Time(nanos, known_zone(name))
            return Time(nanos, ahead if found[5] or found[6] else None)
    raise ValueError(f"{text!r:.80} is not a time such as 14:30:00")


def _in_python(nanos: int) -> datetime:
    """Only to look up a zone's offset, which is the same in all the years that are far away."""
    days, rest = divmod(nanos, DAY)
    day = max(days, -700_000) if days < 2_900_000 else Date(days).twin.toordinal() - _EPOCH
    return datetime.fromordinal(day + _EPOCH) + timedelta(seconds=rest // SECOND)


def _seconds(offset: timedelta | None) -> int:
    return int(offset.total_seconds()) if offset else 0


def _nanos(fraction: str | None) -> int:
    return int((fraction or "")[:9].ljust(9, "0"))


def _unit(count: int, letter: str) -> str:
    return f"{count}{letter}" if count else ""


def _fraction(nanos: int) -> str:
    return f".{nanos % SECOND:09}".rstrip("0").rstrip(".")


def _clock(seconds: int) -> str:
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def _zone_text(zone: Zone) -> str:
    if isinstance(zone, int):
        return f"{'-' if zone < 0 else '+'}{_clock(abs(zone)).removesuffix(':00')}" if zone else "Z"
    return f"@{zone}" if zone else ""
