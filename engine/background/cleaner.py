"""Applies the retention periods, and leaves the database to others for most of the time."""

import logging
import time
from collections import Counter

from amends.engine.loop import Loop
from amends.engine.retention.sweep import sweep
from amends.engine.writing.lost_commits import KEEP_MARKS
from amends.models.cases import chains
from amends.models.db import commit_marks

log = logging.getLogger("amends.engine")

_EVERY_SECONDS = 300


class Cleaner(Loop):
    def round(self) -> float:
        if not self.stopped.wait(_EVERY_SECONDS):
            self.clean()
        return 0

    def clean(self) -> None:
        long_ago = self.engine.clock.now() - KEEP_MARKS
        with self.engine.database.write() as connection:
            commit_marks.forget_before(connection, long_ago)
            chains.forget_before(connection, long_ago)
        removed: Counter[str] = Counter()
        began = time.monotonic()
        for what, count in sweep(self.engine):
            removed[what] += count
            if self.stopped.wait(2 * (time.monotonic() - began)):
                break
            began = time.monotonic()
        for what, count in (+removed).items():
            log.info("Retention has removed %s: %d.", what, count)
