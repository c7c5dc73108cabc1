"""`Amends` and `AsyncAmends`. Their calls are those of the clients, in `client/calls.py`.

The engine takes a second to load, so it is imported only when one of them is made.
"""

from __future__ import annotations

import asyncio
import atexit
import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast

from amends.client.calls import Calls
from amends.client.twins import Async, Blocking, Request, decode

if TYPE_CHECKING:
    from flask import Flask

    from amends.library.node import Node
    from amends.library.options import Handlers
    from amends.webapp.hosts.people import Mounted, SignIn

T = TypeVar("T")
_CALLS_AT_ONCE = 64
"""Of an `AsyncAmends`. Calls that wait together share a commit."""


class _Process:
    """What cannot cross a fork: threads, locks and connections."""

    def __init__(self, *, may_start_background: bool) -> None:
        self.lock = threading.Lock()
        self.node: Node | None = None
        self.may_start_background = may_start_background
        self.callers = ThreadPoolExecutor(_CALLS_AT_ONCE, "amends-caller")


class _Embedded(Calls):
    def __init__(
        self,
        database_url: str | None = None,
        *,
        handlers: Handlers = (),
        background: bool = True,
        threads: int | None = None,
        schema: str | None = None,
        settings: Path | str | None = None,
        name: str = "application",
    ) -> None:
        """It connects when it is started, or first used.

        `handlers` are modules or their names, or functions by topic. Without `background`, timers
        and jobs are left to another process. The history records each call under `name`.
        """
        from amends.library import node, options

        if handlers and not background:
            raise ValueError("Handlers run only with background=True.")
        given = options.checked(database_url, schema, settings, name, handlers, threads)
        self._new_node = partial(node.Node, given)
        self._has_background, self._is_closed = background, False
        self._loop: asyncio.AbstractEventLoop | None = None
        # A parent's stay here untouched: to close its connections would close them for it too.
        self._processes: dict[int, _Process] = {}

    def mount_flask(
        self, app: Flask, prefix: str, *, sign_in: SignIn | None = None, sign_in_url: str = ""
    ) -> None:
        """Serves the pages and APIs under `prefix`. `sign_in(request)` gives a Person, or None."""
        from amends.webapp.hosts.in_flask import mount

        mount(app, self._mounted(prefix, sign_in, sign_in_url))

    def mount_fastapi(
        self, app: Any, prefix: str, *, sign_in: SignIn | None = None, sign_in_url: str = ""
    ) -> None:
        """As `mount_flask`, for FastAPI or Starlette. `sign_in` may be async."""
        from amends.webapp.hosts.in_starlette import mount

        mount(app, self._mounted(prefix, sign_in, sign_in_url))

    def django_path(
        self, prefix: str, *, sign_in: SignIn | None = None, sign_in_url: str = ""
    ) -> Any:
        """As `mount_flask`. It gives an entry for Django's `urlpatterns`."""
        from amends.webapp.hosts.in_django import url_pattern

        return url_pattern(self._mounted(prefix, sign_in, sign_in_url))

    def _mounted(self, prefix: str, sign_in: SignIn | None, sign_in_url: str) -> Mounted:
        from amends.webapp.hosts.people import Mounted

        return Mounted(self._app, prefix, sign_in, sign_in_url)

    def _app(self) -> Flask:
        return self._node().app()

    def _here(self) -> _Process:
        if (here := self._processes.get(pid := os.getpid())) is None:
            # A forked helper may end at any moment, and would leave the jobs that it took in doubt.
            is_first = not any(each.node for each in self._processes.copy().values())
            here = self._processes.setdefault(pid, _Process(may_start_background=is_first))
        return here

    def _node(self) -> Node:
        here = self._here()
        with here.lock:
            if self._is_closed:
                raise RuntimeError("This Amends has been closed.")
            if here.node is None:
                here.node = self._new_node()
                atexit.register(self._close)
                if self._has_background and here.may_start_background:
                    here.node.run_background(self._loop)
            return here.node

    def _start(self) -> None:
        self._is_closed = False
        node = self._node()
        if self._has_background:
            node.run_background(self._loop)

    def _close(self) -> None:
        atexit.unregister(self._close)
        here = self._here()
        if node := here.node:
            node.stop_background()  # First, since the handlers that it waits for may make calls.
        with here.lock:
            self._is_closed, node, here.node = True, here.node, None
        if node:
            node.close()


class Amends(Blocking, _Embedded):
    """The engine in this process, with the methods of `Client`. Safe to share between threads."""

    def start(self) -> Self:
        """Connects, makes the tables if there are none, and begins the background work."""
        self._start()
        return self

    def close(self) -> None:
        """Waits for running handlers to answer."""
        self._close()

    __enter__ = start

    def __exit__(self, *_error: object) -> None:
        self.close()

    def request(self, method: str, path: str, shape: type[T], body: Any = None, **more: Any) -> T:
        """Any route that answers JSON, by its path under /api/v1. It takes `params` too."""
        return self._send(Request(method, path, shape, body, **more))

    def _send(self, request: Request[T]) -> T:
        return cast("T", decode(self._node().answer(request), request.shape))


class AsyncAmends(Async, _Embedded):
    """`Amends` for asyncio. Async handlers run on the loop on which it is started."""

    async def start(self) -> Self:
        await self._in_a_thread(self._start)
        return self

    async def close(self) -> None:
        await self._in_a_thread(self._close)

    __aenter__ = start

    async def __aexit__(self, *_error: object) -> None:
        await self.close()

    async def request(
        self, method: str, path: str, shape: type[T], body: Any = None, **more: Any
    ) -> T:
        """Any route that answers JSON, by its path under /api/v1. It takes `params` too."""
        return await self._send(Request(method, path, shape, body, **more))

    async def _send(self, request: Request[T]) -> T:
        if request.within is None:
            answer = await self._in_a_thread(lambda: self._node().answer(request))
        else:
            from amends.models.db import joining

            answer, steps = await self._in_a_thread(lambda: self._node().promise(request))
            await joining.run_async(request.within, steps)
        return cast("T", decode(answer, request.shape))

    async def _in_a_thread(self, work: Callable[[], T]) -> T:
        self._loop = asyncio.get_running_loop()
        return await self._loop.run_in_executor(self._here().callers, work)
