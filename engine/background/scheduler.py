"""Fires what is due, and sleeps until the next thing is."""

import time

from amends.engine.commands.holds import GiveSignOfLife
from amends.engine.loop import Loop
from amends.engine.wakeups import News
from amends.engine.writing.saving import POLL_SECONDS
from amends.models.work import heartbeat

_WHILE_ANOTHER_NODE_HAS_IT = 0.05


class Scheduler(Loop):
    _next_beat = 0.0

    def hear(self, news: News) -> None:
        if news.agenda:
            self.woken.set()

    def round(self) -> float:
        began = self.engine.clock.now()
        done, next_due = self.engine.sweep()
        self._beat()
        if done:
            return 0
        if next_due is None:
            return POLL_SECONDS
        if next_due <= began:
            return _WHILE_ANOTHER_NODE_HAS_IT
        return min(POLL_SECONDS, (next_due - self.engine.clock.now()).total_seconds())

    def _beat(self) -> None:
        """Records a heartbeat, from which the pages know that a scheduler is running."""
        if time.monotonic() >= self._next_beat:
            self.engine.execute(GiveSignOfLife())
            database = self.engine.database
            with database.write() as connection:
                heartbeat.beat(connection, database.dialect)
            self._next_beat = time.monotonic() + heartbeat.BEAT_SECONDS
