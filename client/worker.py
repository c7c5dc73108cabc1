"""Runs handlers in a process of your own, on jobs that it claims over HTTP."""

import os
import signal
import socket
import threading
import time
from asyncio import AbstractEventLoop
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from amends.client.connection import Connection, Token
from amends.client.handlers import Handler
from amends.client.lanes import AsyncLane, Lane
from amends.client.signatures import by_kind


class Worker:
    """Plain handlers run on `threads`. Async ones run on `loop`, by default one of its own.

    Other keywords go to `httpx.Client`.
    """

    def __init__(
        self,
        url: str,
        handlers: Mapping[str, Handler],
        token: Token | None = None,
        *,
        threads: int = 32,
        name: str | None = None,
        lease: timedelta = timedelta(minutes=1),
        drain: timedelta = timedelta(seconds=30),
        loop: AbstractEventLoop | None = None,
        **options: Any,
    ) -> None:
        if not handlers or threads < 1:
            raise ValueError("A worker needs at least one handler and one thread.")
        self.name = name or f"{socket.gethostname()}:{os.getpid()}"
        plain, awaited = by_kind(handlers)
        for topic, each in (plain | awaited).items():
            if each.terms.transaction:
                raise ValueError(
                    f"The handler of '{topic}' has a transaction, so it must run in a node: "
                    "over HTTP its answer could not commit with its writes."
                )
        self._connection = Connection(url, token, options)
        self._drain = drain.total_seconds()
        self._lanes: list[Lane] = []
        if plain:
            self._lanes.append(Lane(self._connection, self.name, plain, lease, self.stop, threads))
        if awaited:
            name = f"{self.name}:async"
            self._lanes.append(AsyncLane(self._connection, name, awaited, lease, self.stop, loop))

    def run(self) -> None:
        """Until `stop`, or in the main thread SIGTERM or Ctrl-C; then it lets its jobs finish.

        Raises ApiError if the server refuses the worker, and TimeoutError if the jobs are not
        done and acknowledged within `drain`.
        """
        is_main = threading.current_thread() is threading.main_thread()
        numbers = (signal.SIGTERM, signal.SIGINT) if is_main else ()
        before = {number: signal.signal(number, lambda *_: self.stop()) for number in numbers}
        for lane in self._lanes:
            lane.start()
        self._lanes[0].wait_for_stop()
        deadline = time.monotonic() + self._drain
        drained = [lane.finish(deadline - time.monotonic()) for lane in self._lanes]
        for number, previous in before.items():
            signal.signal(number, previous)
        self._connection.close()
        for lane in self._lanes:
            if lane.error is not None:
                raise lane.error
        if not all(drained):
            raise TimeoutError("The worker has stopped with work open. Its leases will run out.")

    def stop(self) -> None:
        for lane in self._lanes:
            lane.stop()

    @property
    def is_stuck(self) -> bool:
        """True while handlers that do not return leave no topic any room. For a health check."""
        return all(lane.is_stuck for lane in self._lanes)
