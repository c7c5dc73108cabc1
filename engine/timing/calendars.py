"""Which days and hours are working time, as the configuration states it."""

import re
from datetime import date, timedelta
from functools import lru_cache
from itertools import pairwise

import msgspec

from amends.engine.timing.errors import TimeError

_WEEK = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_CLOCK = r"([01][0-9]|2[0-3]|24(?=:00)):([0-5][0-9])"
_HOURS = re.compile(f"{_CLOCK}-{_CLOCK}")


class WorkingCalendar(msgspec.Struct, frozen=True, forbid_unknown_fields=True, cache_hash=True):
    days: tuple[str, ...] = _WEEK[:5]
    hours: tuple[str, ...] = ("09:00-17:00",)
    country: str | None = None
    subdivision: str | None = None
    closed: tuple[date, ...] = ()

    def __post_init__(self) -> None:
        if not self.days or not set(self.days) <= set(_WEEK):
            raise TimeError(f"days is {list(self.days)}; list one or more of {', '.join(_WEEK)}")
        shifts = self.shifts()
        if not shifts or any(one[1] > other[0] for one, other in pairwise(shifts)):
            raise TimeError("hours must list one or more ranges, in order and without overlap")
        if self.subdivision and not self.country:
            raise TimeError('a subdivision needs a country, such as country = "DE"')
        _public_holidays(self.country, self.subdivision, 2000)

    def shifts(self) -> list[tuple[timedelta, timedelta]]:
        """Each range of working hours, as clock time since midnight."""
        return [_shift(text) for text in self.hours]

    def is_working_day(self, day: date) -> bool:
        return (
            _WEEK[day.weekday()] in self.days
            and day not in self.closed
            and day not in _public_holidays(self.country, self.subdivision, day.year)
        )


def _shift(text: str) -> tuple[timedelta, timedelta]:
    if found := _HOURS.fullmatch(text):
        opens, closes = (timedelta(hours=int(found[i]), minutes=int(found[i + 1])) for i in (1, 3))
        if opens < closes:
            return opens, closes
    raise TimeError(f"{text!r} is not a range of hours within one day, such as 09:00-17:00")


@lru_cache(maxsize=1024)
def _public_holidays(country: str | None, subdivision: str | None, year: int) -> frozenset[date]:
    if country is None:
        return frozenset()
    import holidays

    try:
        return frozenset(holidays.country_holidays(country, subdivision, years=year))
    except NotImplementedError as error:
        raise TimeError(
            f'no public holidays are known: {error}; use ISO 3166 codes, such as "DE" and "BY"'
        ) from None
