"""The broken cases and chores that background work skips for a while."""

import time

_FIRST_SECONDS, _LONGEST_SECONDS = 60.0, 600.0


class Quarantine:
    """The wait doubles with each failure, so even many broken cases take little of the time."""

    def __init__(self) -> None:
        self._terms: dict[str, tuple[float, float]] = {}

    def add(self, name: str) -> bool:
        """Skip this case or chore for a while. False if it is already being skipped."""
        now = time.monotonic()
        until, seconds = self._terms.get(name, (now, 0))
        if until > now:
            return False
        is_relapse = now - until < seconds
        seconds = min(2 * seconds, _LONGEST_SECONDS) if is_relapse else _FIRST_SECONDS
        self._terms[name] = now + seconds, seconds
        return True

    def names(self) -> list[str]:
        if not self._terms:
            return []
        now = time.monotonic()
        return [name for name, (until, _) in self._terms.copy().items() if until > now]
