"""The [retention] settings. Whatever has no period is kept for ever."""

from datetime import UTC, datetime

import msgspec

from amends.engine.timing import Place, parse_duration

_ZERO = datetime(2000, 1, 1, tzinfo=UTC)


class Retention(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    cases: dict[str, str] = {}
    """By process, from the end of the case."""
    events: str | None = None
    request_ids: str | None = None
    expired_messages: str | None = None

    def __post_init__(self) -> None:
        for period in (*self.cases.values(), self.events, self.request_ids, self.expired_messages):
            if period is not None and parse_duration(period).after(_ZERO, Place()).year > 2200:
                raise ValueError(f"The period {period} is over 200 years. Leave it out instead")

    def kept_until(self, process_key: str, ended_at: datetime | None) -> datetime | None:
        """When a finished case is removed, and so can no longer be undone."""
        if ended_at is None or process_key not in self.cases:
            return None
        return parse_duration(self.cases[process_key]).after(ended_at, Place())


def cutoff(period: str, now: datetime) -> datetime:
    """What is older than this has outlived the period."""
    return parse_duration(period).repeated(-1, now, Place())
