"""Under a prefix of a FastAPI or Starlette app, behind its middleware."""

import asyncio
from collections.abc import Iterator
from inspect import iscoroutinefunction
from typing import Any

from a2wsgi import WSGIMiddleware
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from amends.engine.operations.long_polls import MAX_HELD
from amends.webapp.hosts.people import Mounted

_THREADS = MAX_HELD + 32
"""Each long poll occupies one."""


def mount(host: Starlette, mounted: Mounted) -> None:
    def wsgi_app(environ: Any, start_response: Any) -> Iterator[bytes]:
        person, request, loop = environ["asgi.scope"]["amends"]
        # Or a body that comes in chunks would count as empty.
        environ["wsgi.input_terminated"] = "CONTENT_LENGTH" not in environ
        body = mounted.serve(person, environ, start_response)
        try:
            for chunk in body:
                yield chunk
                # A held poll sends a space to learn whether its worker is still there, and an
                # ASGI server drops that without a word.
                if (
                    chunk == b" "
                    and asyncio.run_coroutine_threadsafe(request.is_disconnected(), loop).result()
                ):
                    return
        finally:
            getattr(body, "close", lambda: None)()

    adapter: Any = WSGIMiddleware(wsgi_app, workers=_THREADS)

    async def asgi_app(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            person: object = None
            if hook := mounted.hook_for(scope["path"].removeprefix(scope["root_path"])):
                asking = Request(scope)  # With no `receive`, so that it cannot use up the body.
                is_async = iscoroutinefunction(hook)
                person = await (hook(asking) if is_async else run_in_threadpool(hook, asking))  # type: ignore[misc]
            scope = {
                **scope,
                "amends": (person, Request(scope, receive), asyncio.get_running_loop()),
            }
        await adapter(scope, receive, send)

    host.mount(mounted.prefix, asgi_app)
