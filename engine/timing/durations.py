"""ISO 8601 durations: calendar units on the wall clock, then elapsed time."""

from calendar import monthrange
from dataclasses import dataclass
from datetime import MAXYEAR, MINYEAR, UTC, datetime, timedelta
from functools import lru_cache

from whenever import ItemizedDelta

from amends.engine.timing import working_time
from amends.engine.timing.errors import TimeError, trimmed, within_range
from amends.engine.timing.places import Place


@dataclass(frozen=True, slots=True)
class Duration:
    months: int = 0
    weeks: int = 0
    days: int = 0
    elapsed: timedelta = timedelta()

    def __bool__(self) -> bool:
        return bool(self.months or self.weeks or self.days or self.elapsed)

    def after(self, moment: datetime, place: Place) -> datetime:
        with within_range():
            return self.repeated(1, moment, place)

    def repeated(self, times: int, moment: datetime, place: Place) -> datetime:
        """That many periods on, in one stride, so that a short month does not shift the rest.

        Raises OverflowError where that is out of range.
        """
        moment = moment.astimezone(UTC)
        months, weeks, days = self.months * times, self.weeks * times, self.days * times
        elapsed = self.elapsed * times
        if place.calendar is None or not (self and times):
            return _on_the_wall(moment, months, 7 * weeks + days, place) + elapsed
        moment = working_time.add_days(_on_the_wall(moment, months, 7 * weeks, place), days, place)
        return working_time.add_time(moment, elapsed, place)


def _on_the_wall(moment: datetime, months: int, days: int, place: Place) -> datetime:
    if not (months or days):
        return moment
    local = place.local(moment)
    year, month = divmod(local.year * 12 + local.month - 1 + months, 12)
    if not MINYEAR <= year <= MAXYEAR:
        raise OverflowError
    day = min(local.day, monthrange(year, month + 1)[1])
    return place.instant(local.replace(year, month + 1, day) + timedelta(days=days))


@lru_cache(maxsize=1024)
def parse_duration(text: str) -> Duration:
    text = trimmed(text)
    try:
        parts = ItemizedDelta.parse_iso(text)
    except ValueError:
        raise TimeError(
            f"{text!r} is not an ISO 8601 duration such as PT30M, P3D or P1M2DT12H, "
            "in which only the seconds may have a fraction"
        ) from None
    if any(amount < 0 for amount in parts.values()):
        raise TimeError(f"the duration {text!r} is negative; write it without the minus sign")
    return Duration(
        months=12 * parts.get("years", 0) + parts.get("months", 0),
        weeks=parts.get("weeks", 0),
        days=parts.get("days", 0),
        elapsed=timedelta(
            hours=parts.get("hours", 0),
            minutes=parts.get("minutes", 0),
            seconds=parts.get("seconds", 0),
            microseconds=parts.get("nanoseconds", 0) // 1000,
        ),
    )


def is_duration(text: str) -> bool:
    return text.lstrip("+-").upper().startswith("P")
