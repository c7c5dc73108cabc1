"""Fires what is due, and sleeps until the next thing is."""

from amends.engine.background.loop import Loop
from amends.engine.bell import News
from amends.engine.writing.saving import POLL_SECONDS

_WHILE_ANOTHER_NODE_HAS_IT = 0.05


class Scheduler(Loop):
    def hear(self, news: News) -> None:
        if news.agenda:
            self.woken.set()

    def round(self) -> float:
        began = self.engine.clock.now()
        done, next_due = self.engine.sweep()
        if done:
            return 0
        if next_due is None:
            return POLL_SECONDS
        if next_due <= began:
            return _WHILE_ANOTHER_NODE_HAS_IT
        return min(POLL_SECONDS, (next_due - self.engine.clock.now()).total_seconds())
