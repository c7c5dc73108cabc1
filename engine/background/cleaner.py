"""Applies the retention periods, and leaves the database to others for most of the time."""

import logging
import time
from collections import Counter

from amends.engine.background.loop import Loop
from amends.engine.retention.sweep import sweep

log = logging.getLogger("amends.engine")

_EVERY_SECONDS = 300


class Cleaner(Loop):
    def round(self) -> float:
        if self.stopped.wait(_EVERY_SECONDS):
            return 0
        removed: Counter[str] = Counter()
        began = time.monotonic()
        for what, count in sweep(self.engine):
            removed[what] += count
            if self.stopped.wait(2 * (time.monotonic() - began)):
                break
            began = time.monotonic()
        for what, count in (+removed).items():
            log.info("Retention has removed %s: %d.", what, count)
        return 0
