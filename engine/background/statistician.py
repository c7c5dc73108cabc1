"""Keeps the daily figures up to date, in few and large rounds."""

from amends.engine.feed.roll_ups import roll_up
from amends.engine.loop import Loop

_EVERY_SECONDS = 60


class Statistician(Loop):
    def round(self) -> float:
        if not self.stopped.wait(_EVERY_SECONDS):
            while roll_up(self.engine) and not self.stopped.is_set():
                pass
        return 0
