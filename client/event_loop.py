"""Where async handlers run: each is a task, and all share one event loop."""

import asyncio
import threading
from collections.abc import Callable, Coroutine, Iterable
from contextlib import suppress
from typing import Any

from amends.client.handlers import Terms

_DEFAULT_TASKS = 1024


def most_tasks(terms: Iterable[Terms]) -> int:
    """How many jobs these async handlers may have at once, together."""
    return max(_DEFAULT_TASKS, sum(each.concurrency or 0 for each in terms))


class Tasks:
    """Runs on the application's loop if one is given, and else on a thread of its own."""

    def __init__(self, loop: asyncio.AbstractEventLoop | None = None) -> None:
        self._loop = loop or asyncio.new_event_loop()
        self._running: set[asyncio.Task[Any]] = set()
        """A loop holds its tasks only weakly."""
        self._owns_loop, self._is_closed = loop is None, False
        if self._owns_loop:
            threading.Thread(target=self._serve, name="amends-async", daemon=True).start()

    def start(self, work: Callable[..., Coroutine[Any, Any, Any]], *arguments: Any) -> None:
        """From any thread."""
        self._soon(self._begin, work, arguments)

    def close(self) -> None:
        """Cancels what still runs, and does not wait for it."""
        self._soon(self._end)

    def _soon(self, call: Callable[..., None], *arguments: Any) -> None:
        with suppress(RuntimeError):  # The loop is closed. A job's lease will run out.
            self._loop.call_soon_threadsafe(call, *arguments)

    def _begin(self, work: Callable[..., Coroutine[Any, Any, Any]], arguments: Any) -> None:
        task = self._loop.create_task(work(*arguments))
        self._running.add(task)
        task.add_done_callback(self._running.discard)

    def _end(self) -> None:
        self._is_closed = True
        if self._owns_loop:
            self._loop.stop()  # Its runner cancels the tasks.
        else:
            for task in self._running:
                task.cancel()

    def _serve(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop):
            asyncio.set_event_loop(self._loop)
            while not self._is_closed:
                # These two leave the loop if a task that a handler has started raises them.
                with suppress(SystemExit, KeyboardInterrupt):
                    self._loop.run_forever()
