"""ISO 8601 dates, which may leave their zone to the process."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime

from amends.engine.timing.errors import TimeError, within_range
from amends.engine.timing.places import Place

_ZONED = re.compile(r"([^\[]+)\[(.+)\]")


@dataclass(frozen=True, slots=True)
class Date:
    written: datetime
    own_place: Place | None

    def at(self, place: Place) -> datetime:
        with within_range():
            if self.written.tzinfo:
                return self.written.astimezone(UTC)
            return (self.own_place or place).instant(self.written)


def parse_date(text: str) -> Date:
    zoned = _ZONED.fullmatch(text)
    try:
        written = datetime.fromisoformat(zoned[1] if zoned else text)
    except ValueError:
        raise TimeError(
            f"{text!r} is not an ISO 8601 date such as 2030-03-01, 2030-03-01T09:00 "
            "or 2030-03-01T09:00:00+01:00"
        ) from None
    return Date(written, Place(zoned[2]) if zoned else None)
