"""Passes the news of other nodes on to this node's waiting loops."""

import msgspec

from amends.engine.loop import Loop
from amends.engine.wakeups import News

_BEHIND_A_POOLER_SECONDS = 60


class Listener(Loop):
    def round(self) -> float:
        database = self.engine.database
        database.dialect.listen(database.pool, self._heard, lambda: not self.stopped.is_set())
        return _BEHIND_A_POOLER_SECONDS

    def _heard(self, payload: str) -> None:
        news = msgspec.json.decode(payload, type=News)
        if news.node != self.engine.writer.node:
            self.engine.wakeups.announce(news)
