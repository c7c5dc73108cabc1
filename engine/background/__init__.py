"""A node's background work: timers, messages, and the jobs of its own handlers."""

from asyncio import AbstractEventLoop
from collections.abc import Mapping
from typing import Self

from amends.client import Handler
from amends.client.signatures import by_kind
from amends.engine.background.async_runner import AsyncRunner
from amends.engine.background.atomic import in_their_transactions
from amends.engine.background.cleaner import Cleaner
from amends.engine.background.listener import Listener
from amends.engine.background.preloader import Preloader
from amends.engine.background.publishers import publishers, service_loops
from amends.engine.background.runner import DEFAULT_THREADS, JobRunner
from amends.engine.background.scheduler import Scheduler
from amends.engine.background.statistician import Statistician
from amends.engine.engine import Engine
from amends.engine.loop import Loop


class Background:
    def __init__(
        self,
        engine: Engine,
        handlers: Mapping[str, Handler] | None = None,
        *,
        threads: int = DEFAULT_THREADS,
        loop: AbstractEventLoop | None = None,
    ) -> None:
        """Async handlers run on `loop`, by default one of their own. Never stop on its thread."""
        plain, awaited = (in_their_transactions(each, engine) for each in by_kind(handlers or {}))
        self._loops: list[Loop] = [Scheduler(engine), Statistician(engine), *publishers(engine)]
        self._loops += [Cleaner(engine), Preloader(engine)]
        if engine.database.dialect.can_listen:
            self._loops.append(Listener(engine))
        self._loops += service_loops(engine)
        if plain:
            self._loops.append(JobRunner(engine, plain, threads))
        if awaited:
            self._loops.append(AsyncRunner(engine, awaited, loop))

    def start(self) -> Self:
        for loop in self._loops:
            loop.start()
        return self

    def stop(self) -> None:
        """Takes no more jobs, and waits for those that are running to be answered."""
        for loop in reversed(self._loops):
            loop.stop()

    __enter__ = start

    def __exit__(self, *_error: object) -> None:
        self.stop()
