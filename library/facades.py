"""`Amends` and `AsyncAmends`. Their calls are those of the clients, in `client/calls.py`."""

import asyncio
import atexit
import os
import threading
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, Self, TypeVar, cast

from flask import Flask

from amends.client import Handler, handlers_in
from amends.client.calls import Calls
from amends.client.signatures import prepare_all
from amends.client.twins import Async, Blocking, Request, decode
from amends.engine.background.runner import DEFAULT_THREADS
from amends.engine.settings import named_settings, read_settings
from amends.engine.views.terms import checked_name
from amends.library.node import Node, Options
from amends.models.db import joining
from amends.models.db.database import checked_schema, named_schema
from amends.webapp.hosts.people import Mounted, SignIn

T = TypeVar("T")
Handlers = Iterable[str | ModuleType] | Mapping[str, Handler]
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
        threads: int = DEFAULT_THREADS,
        schema: str | None = None,
        settings: Path | str | None = None,
        name: str = "application",
    ) -> None:
        """It connects when it is started, or first used.

        `handlers` are modules or their names, or functions by topic. Without `background`, timers
        and jobs are left to another process. The history records each call under `name`.
        """
        if not (url := database_url or os.environ.get("AMENDS_DATABASE_URL")):
            raise ValueError("Give a database's URL, or set AMENDS_DATABASE_URL.")
        if handlers and not background:
            raise ValueError("Handlers run only with background=True.")
        if threads < 1:
            raise ValueError(f"threads takes a whole number from 1, not {threads!r}.")
        self._options = Options(
            url,
            checked_schema(schema) if schema else named_schema(),
            read_settings(Path(settings)) if settings else named_settings(),
            checked_name("The name", name),
            _by_topic(handlers),
            threads,
        )
        prepare_all(self._options.handlers)  # So that one that cannot be used is refused now.
        self._has_background, self._is_closed = background, False
        self._loop: asyncio.AbstractEventLoop | None = None
        # A parent's stay here untouched: to close its connections would close them for it too.
        self._processes: dict[int, _Process] = {}

    def mount_flask(
        self, app: Flask, prefix: str, *, sign_in: SignIn | None = None, sign_in_url: str = ""
    ) -> None:
        """Serves the pages and APIs under `prefix`. `sign_in(request)` gives a Person, or None."""
        from amends.webapp.hosts.in_flask import mount

        mount(app, Mounted(self._app, prefix, sign_in, sign_in_url))

    def mount_fastapi(
        self, app: Any, prefix: str, *, sign_in: SignIn | None = None, sign_in_url: str = ""
    ) -> None:
        """As `mount_flask`, for FastAPI or Starlette. `sign_in` may be async."""
        from amends.webapp.hosts.in_starlette import mount

        mount(app, Mounted(self._app, prefix, sign_in, sign_in_url))

    def django_path(
        self, prefix: str, *, sign_in: SignIn | None = None, sign_in_url: str = ""
    ) -> Any:
        """As `mount_flask`. It gives an entry for Django's `urlpatterns`."""
        from amends.webapp.hosts.in_django import url_pattern

        return url_pattern(Mounted(self._app, prefix, sign_in, sign_in_url))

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
                here.node = Node(self._options)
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
        answer, steps = self._node().answer(request)
        if request.within is not None:
            joining.run(request.within, steps)
        return cast("T", decode(answer, request.shape))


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
        answer, steps = await self._in_a_thread(lambda: self._node().answer(request))
        if request.within is not None:
            await joining.run_async(request.within, steps)
        return cast("T", decode(answer, request.shape))

    async def _in_a_thread(self, work: Callable[[], T]) -> T:
        self._loop = asyncio.get_running_loop()
        return await self._loop.run_in_executor(self._here().callers, work)


def _by_topic(handlers: Handlers) -> Mapping[str, Handler]:
    if isinstance(handlers, Mapping):
        return dict(handlers)
    if isinstance(handlers, str | ModuleType):
        raise TypeError('handlers takes a list of modules, such as ["billing"].')
    modules = [import_module(each) if isinstance(each, str) else each for each in handlers]
    for module in modules:
        if not (isinstance(module, ModuleType) and handlers_in(module)):
            raise ValueError(f"{module!r} is no module with a function that @handler has marked.")
    return handlers_in(*modules)
