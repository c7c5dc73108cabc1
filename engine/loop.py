"""A thread that works in rounds, and outlives any one round's failure."""

import logging
import threading

from sqlalchemy.exc import OperationalError

from amends.engine.engine import Engine
from amends.engine.errors import Unavailable
from amends.engine.wakeups import News
from amends.engine.writing.saving import POLL_SECONDS

log = logging.getLogger("amends.engine")


class Loop:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.woken = threading.Event()
        self.stopped = threading.Event()
        name = f"amends-{type(self).__name__.lower()}"
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def round(self) -> float:
        """Do some work, and give the seconds until there may be more."""
        raise NotImplementedError

    def hear(self, news: News) -> None:
        """Set `woken` if the news concerns this loop."""

    def start(self) -> None:
        self.engine.wakeups.subscribe(self.hear)
        self._thread.start()

    def stop(self) -> None:
        self.engine.wakeups.unsubscribe(self.hear)
        self.stopped.set()
        self.woken.set()
        self._thread.join()

    def _run(self) -> None:
        while True:
            self.woken.clear()
            if self.stopped.is_set():
                return
            try:
                self.woken.wait(self.round())
            except (Unavailable, OperationalError) as error:
                log.warning(
                    "%s waits for the database: %s",
                    self._thread.name,
                    getattr(error, "orig", error),
                )
                self.stopped.wait(POLL_SECONDS)
            except Exception:
                log.exception("%s failed, and will try again.", self._thread.name)
                self.stopped.wait(POLL_SECONDS)
