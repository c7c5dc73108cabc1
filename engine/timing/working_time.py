"""Counts working days and hours. Every moment here is in UTC."""

from bisect import bisect_right
from collections.abc import Iterator
from datetime import MAXYEAR, date, datetime, time, timedelta
from functools import lru_cache
from typing import NamedTuple

from amends.engine.timing.places import Place

MAX_YEARS = 100


class _Shift(NamedTuple):
    day: date
    opens: datetime
    closes: datetime


@lru_cache(maxsize=512)
def _year(place: Place, year: int) -> list[_Shift]:
    assert place.calendar
    hours = place.calendar.shifts()
    ordinals = range(date(year, 1, 1).toordinal(), date(year + 1, 1, 1).toordinal())
    return [
        _Shift(day, *(place.instant(datetime.combine(day, time()) + edge) for edge in edges))
        for day in map(date.fromordinal, ordinals)
        if place.calendar.is_working_day(day)
        for edges in hours
    ]


def _shifts(moment: datetime, place: Place) -> Iterator[_Shift]:
    """The shifts that are not over at that moment."""
    first = place.local(moment).year
    for year in range(first, min(first + MAX_YEARS + 1, MAXYEAR)):
        shifts = _year(place, year)
        yield from shifts[bisect_right(shifts, moment, key=lambda shift: shift.closes) :]
    raise OverflowError


def opening(moment: datetime, place: Place) -> datetime:
    """The moment itself if it is working time, else the start of the next shift."""
    return max(moment, next(_shifts(moment, place)).opens)


def add_days(moment: datetime, days: int, place: Place) -> datetime:
    moment = opening(moment, place)
    local = place.local(moment)
    day, shifts = local.date(), _shifts(moment, place)
    for _ in range(days):
        day = next(shift.day for shift in shifts if shift.day > day)
    return place.instant(datetime.combine(day, local.time())) if days else moment


def add_time(moment: datetime, left: timedelta, place: Place) -> datetime:
    shifts = _shifts(moment, place)
    while True:
        shift = next(shifts)
        begins = max(moment, shift.opens)
        if left <= shift.closes - begins:
            return begins + left
        left -= shift.closes - begins


def between(start: datetime, end: datetime, place: Place) -> timedelta:
    total, shifts = timedelta(), _shifts(start, place)
    while (shift := next(shifts)).opens < end:
        total += min(end, shift.closes) - max(start, shift.opens)
    return total
