"""The time zone and calendar in which a process counts time."""

from dataclasses import dataclass
from datetime import UTC, datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from amends.engine.timing.calendars import WorkingCalendar
from amends.engine.timing.errors import TimeError, trimmed


@dataclass(frozen=True, slots=True)
class Place:
    zone: str = "UTC"
    calendar: WorkingCalendar | None = None

    def __post_init__(self) -> None:
        try:
            ZoneInfo(self.zone)
        except (ZoneInfoNotFoundError, ValueError, OSError, TypeError, RecursionError):
            raise TimeError(
                f"{trimmed(self.zone)!r} is not a time zone; use an IANA name such as Europe/Berlin"
            ) from None

    def local(self, moment: datetime) -> datetime:
        return moment.astimezone(ZoneInfo(self.zone))

    def instant(self, wall: datetime) -> datetime:
        """A local time as UTC. A skipped time moves later; a repeated one means the first."""
        return wall.replace(tzinfo=ZoneInfo(self.zone), fold=0).astimezone(UTC)
