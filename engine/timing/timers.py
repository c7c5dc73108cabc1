"""When a timer or a due date falls."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Literal, Protocol

from amends.engine.timing.cron import parse_cron
from amends.engine.timing.cycles import parse_cycle
from amends.engine.timing.dates import parse_date
from amends.engine.timing.durations import is_duration, parse_duration
from amends.engine.timing.errors import trimmed
from amends.engine.timing.places import Place


class Schedule(Protocol):
    def first(self, start: datetime, place: Place) -> datetime | None:
        """None only for a cycle that has no occurrence left."""

    def following(self, start: datetime, after: datetime, place: Place) -> datetime | None:
        """The first repetition strictly after `after`, in the rhythm counted from `start`."""


@dataclass(frozen=True, slots=True)
class _Once:
    due: Callable[[datetime, Place], datetime]

    def first(self, start: datetime, place: Place) -> datetime:
        return self.due(start, place)

    def following(self, start: datetime, after: datetime, place: Place) -> None:
        return None


@lru_cache(maxsize=4096)
def parse_timer(kind: Literal["date", "duration", "cycle"], text: str) -> Schedule:
    text = trimmed(text)
    if kind == "cycle":
        return parse_cycle(text) if text.startswith("R") else parse_cron(text)
    if kind == "duration":
        return _Once(parse_duration(text).after)
    date = parse_date(text)
    return _Once(lambda _, place: date.at(place))


def parse_moment(text: str, start: datetime, place: Place) -> datetime:
    """A date, or a duration from `start`."""
    text = trimmed(text)
    if is_duration(text):
        return parse_duration(text).after(start, place)
    return parse_date(text).at(place)
