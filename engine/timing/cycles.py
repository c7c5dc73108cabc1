"""ISO 8601 repeating intervals."""

import re
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from amends.engine.timing.dates import Date, parse_date
from amends.engine.timing.durations import Duration, is_duration, parse_duration
from amends.engine.timing.errors import TimeError
from amends.engine.timing.places import Place

_REPEAT = re.compile(r"R(?:([0-9]{1,18})|-1)?")
_SLASH = re.compile(r"/(?![^\[]*\])")  # Not the one in [Europe/Berlin].
_NEVER = datetime.max.replace(tzinfo=UTC)
_ALWAYS = datetime.min.replace(tzinfo=UTC)


@dataclass(frozen=True, slots=True)
class Cycle:
    times: int | None
    period: Duration
    begins: Date | None = None
    ends: Date | None = None

    def first(self, start: datetime, place: Place) -> datetime | None:
        # A stated date counts even when it is this very moment.
        return self.following(start, start - timedelta.resolution, place)

    def following(self, start: datetime, after: datetime, place: Place) -> datetime | None:
        anchor = self.begins or self.ends
        if anchor and anchor.own_place:
            place = Place(anchor.own_place.zone, place.calendar)
        after = after.astimezone(UTC)
        if self.ends and not self.begins:
            return self._counting_back(self.ends.at(place), after, Place(place.zone))
        origin, lowest = (self.begins.at(place), 0) if self.begins else (start, 1)

        def occurrence(index: int) -> datetime:
            return self._stride(lowest + index, origin, place)

        index = _first_where(lambda index: occurrence(index) > after)
        due = occurrence(index)
        if due == _NEVER or self._is_spent(index) or (self.ends and due > self.ends.at(place)):
            return None
        return due

    def _counting_back(self, end: datetime, after: datetime, place: Place) -> datetime | None:
        left = _first_where(
            lambda count: self._is_spent(count) or self._stride(-count, end, place) <= after
        )
        return self._stride(1 - left, end, place) if left else None

    def _is_spent(self, count: int) -> bool:
        return self.times is not None and count >= self.times

    def _stride(self, count: int, origin: datetime, place: Place) -> datetime:
        try:
            return self.period.repeated(count, origin, place)
        except OverflowError:
            return _NEVER if count > 0 else _ALWAYS


def _first_where(holds: Callable[[int], bool]) -> int:
    """The lowest count for which `holds` is true. Bisects, as an outage can skip very many."""
    limit = 1
    while not holds(limit):
        limit *= 2
    return bisect_left(range(limit), True, limit // 2, key=holds)


def parse_cycle(text: str) -> Cycle:
    head, *parts = _SLASH.split(text)
    repeat = _REPEAT.fullmatch(head)
    times = int(repeat[1]) if repeat and repeat[1] else None
    match [parse_duration(p) if is_duration(p) else parse_date(p) for p in parts if repeat]:
        case [Duration() as period]:
            cycle = Cycle(times, period)
        case [Date() as begins, Duration() as period]:
            cycle = Cycle(times, period, begins)
        case [Duration() as period, Date() as ends]:
            cycle = Cycle(times, period, None, ends)
        case [Date() as begins, Duration() as period, Date() as ends]:
            cycle = Cycle(times, period, begins, ends)
        case [Date() as begins, Date() as second]:
            gap = second.at(Place()) - begins.at(Place())
            cycle = Cycle(times, Duration(elapsed=max(gap, timedelta())), begins)
        case _:
            raise TimeError(
                f"{text!r} is not an ISO 8601 cycle such as R/PT1H, R3/P1D "
                "or R3/2030-03-01T09:00/P1D"
            )
    if not cycle.period:
        raise TimeError(f"the period of {text!r} must be longer than zero, as in R/PT1M")
    return cycle
