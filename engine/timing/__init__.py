"""Timers, durations and working time. Reads no clock; takes aware datetimes and returns UTC."""

from amends.engine.timing.calendars import WorkingCalendar
from amends.engine.timing.durations import Duration, parse_duration
from amends.engine.timing.errors import TimeError
from amends.engine.timing.places import Place
from amends.engine.timing.retries import parse_retry
from amends.engine.timing.timers import Schedule, parse_moment, parse_timer
from amends.engine.timing.warn_at import WarnAt, parse_warning

__all__ = [
    "Duration",
    "Place",
    "Schedule",
    "TimeError",
    "WarnAt",
    "WorkingCalendar",
    "parse_duration",
    "parse_moment",
    "parse_retry",
    "parse_timer",
    "parse_warning",
]
