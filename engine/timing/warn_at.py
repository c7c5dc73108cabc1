"""When a deadline starts to count as at risk."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache

from amends.engine.timing import working_time
from amends.engine.timing.durations import Duration, is_duration, parse_duration
from amends.engine.timing.errors import TimeError, trimmed
from amends.engine.timing.places import Place

_PERCENTAGE = re.compile(r"([0-9]+(?:\.[0-9]+)?) ?%")


@dataclass(frozen=True, slots=True)
class WarnAt:
    point: float | Duration
    """A share of the time until the deadline, or a duration from its start."""

    def moment(self, start: datetime, due: datetime, place: Place) -> datetime:
        start, due = start.astimezone(UTC), due.astimezone(UTC)
        if due <= start:
            return due
        try:
            return min(self._from(start, due, place), due)
        except OverflowError:
            return due

    def _from(self, start: datetime, due: datetime, place: Place) -> datetime:
        if isinstance(self.point, Duration):
            return self.point.repeated(1, start, place)
        if place.calendar and (working := working_time.between(start, due, place)):
            return working_time.add_time(start, working * self.point, place)
        return start + (due - start) * self.point


@lru_cache(maxsize=1024)
def parse_warning(text: str) -> WarnAt:
    text = trimmed(text)
    if is_duration(text):
        return WarnAt(parse_duration(text))
    if (percentage := _PERCENTAGE.fullmatch(text)) and float(percentage[1]) <= 100:
        return WarnAt(float(percentage[1]) / 100)
    raise TimeError(f"{text!r} is neither a share from 0% to 100% nor a duration such as P2D")
