"""The waits between a job's attempts."""

import re
from datetime import timedelta
from functools import lru_cache

from amends.engine.timing.durations import parse_duration
from amends.engine.timing.errors import TimeError, trimmed

MAX_ATTEMPTS = 1000
MAX_WAIT = timedelta(days=366)

_CYCLE = re.compile(r"R([0-9]*)/(.*)")


@lru_cache(maxsize=1024)
def parse_retry(text: str) -> tuple[timedelta, ...]:
    """`PT1M,PT5M` and `R3/PT5M` both mean three attempts, so two waits."""
    text = trimmed(text)
    cycle = _CYCLE.fullmatch(text)
    if not cycle:
        return tuple(_wait(part) for part in text.split(","))
    attempts = int(cycle[1] or MAX_ATTEMPTS + 1)
    if attempts > MAX_ATTEMPTS:
        raise TimeError(f"{text!r} must state at most {MAX_ATTEMPTS:,} attempts, as in R3/PT5M")
    return (_wait(cycle[2]),) * (attempts - 1)


def _wait(text: str) -> timedelta:
    duration = parse_duration(text)
    if duration.months:
        raise TimeError(f"the wait {text!r} is in months or years; five minutes are PT5M")
    wait = timedelta(weeks=duration.weeks, days=duration.days) + duration.elapsed
    if wait > MAX_WAIT:
        raise TimeError(f"the wait {text!r} is longer than {MAX_WAIT.days} days")
    return wait
