"""Cron lines: Unix's five fields, or the six of Quartz and Spring, with the seconds first."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from cronsim import CronSim, CronSimError

from amends.engine.timing.errors import TimeError, within_range
from amends.engine.timing.places import Place

_WEEK = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
_DAY_NUMBER = re.compile(r"(?<![/#0-9])[0-9]+")
_ANY_TIME = datetime(2000, 1, 1, tzinfo=UTC)
_NICKNAMES = {
    "@HOURLY": "0 * * * *",
    "@DAILY": "0 0 * * *",
    "@MIDNIGHT": "0 0 * * *",
    "@WEEKLY": "0 0 * * 0",
    "@MONTHLY": "0 0 1 * *",
    "@YEARLY": "0 0 1 1 *",
    "@ANNUALLY": "0 0 1 1 *",
}


@dataclass(frozen=True, slots=True)
class Cron:
    # The seconds are handled here, as cronsim fires a six-field line twice when clocks go back.
    seconds: tuple[int, ...]
    five_fields: str

    def first(self, start: datetime, place: Place) -> datetime | None:
        return self.following(start, start, place)

    def following(self, start: datetime, after: datetime, place: Place) -> datetime | None:
        after = after.astimezone(UTC)
        with within_range():
            for minute in CronSim(self.five_fields, place.local(after - timedelta(minutes=1))):
                for second in self.seconds:
                    if (due := minute.astimezone(UTC) + timedelta(seconds=second)) > after:
                        return due
        return None


def parse_cron(text: str) -> Cron:
    try:
        return _parse(_NICKNAMES.get(text.upper(), text.upper()).split())
    except CronSimError as error:
        raise TimeError(
            f"{text!r} is not a cycle ({str(error).lower()}); write an ISO 8601 cycle such as "
            "R3/PT1H, or five or six cron fields such as '0 9 * * MON-FRI'"
        ) from None


def _parse(fields: list[str]) -> Cron:
    is_unix = len(fields) == 5
    if is_unix:
        fields = ["0", *fields]
    elif fields[6:] == ["*"]:  # Quartz's "every year"
        fields = fields[:6]
    if len(fields) != 6:
        raise CronSimError("wrong number of fields")
    second, minute, hour, day, month, weekday = fields
    if not is_unix and day == "?":
        weekday = "SAT" if weekday == "L" else _DAY_NUMBER.sub(_from_quartz, weekday)
        # Quartz's steps end on Saturday; cronsim's would go on to 7, its second Sunday.
        weekday = re.sub(r"(^|,)(\w+)/", r"\1\2-6/", weekday)
    day, weekday = ("*" if field == "?" else field for field in (day, weekday))
    if not is_unix and "*" not in (day, weekday):
        raise CronSimError("both a day of the month and a day of the week")
    if hour != "*":
        # Without a star, cronsim takes these for times of day, each of which fires once.
        minute, hour = minute.replace("*", "0-59"), hour.replace("*", "0-23")
    five_fields = " ".join((minute, hour, day, month, _weekdays(weekday)))
    return Cron(tuple(sorted(CronSim(f"{second} {five_fields}", _ANY_TIME).seconds)), five_fields)


def _from_quartz(number: re.Match[str]) -> str:
    if not 1 <= int(number[0]) <= 7:
        raise CronSimError("after ?, days of the week count from 1 for sunday to 7")
    return str(int(number[0]) - 1)


def _weekdays(field: str) -> str:
    """Spells out what cronsim lacks: names before L, and ranges over the weekend (FRI-MON)."""
    for number, name in enumerate(_WEEK):
        field = field.replace(name, str(number))
    return re.sub(
        r"\b([0-6])-([0-6])(?=,|$)",
        lambda days: days[0] if days[1] <= days[2] else f"{days[1]}-6,0-{days[2]}",
        field,
    )
