"""One request and its reply, within a time and a size, knowing whether anything was sent."""

import logging
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import anyio
import httpx
from anyio.from_thread import BlockingPortal, start_blocking_portal

from amends.engine.settings.services import Service

_IDLE_SECONDS = 1
"""Servers close an idle connection after two seconds or more, so a request rarely meets that."""

# Its debug lines hold a reply's headers, in which a service may echo a credential.
logging.getLogger("httpcore").setLevel(logging.INFO)


class NoReply(Exception):
    def __init__(self, cause: str, *, was_sent: bool) -> None:
        super().__init__(cause)
        self.was_sent = was_sent


@dataclass
class Reply:
    status: int
    headers: httpx.Headers
    body: bytes = b""
    flaw: str | None = None
    """Why the body is missing."""


class Wire:
    """Uses bare transports, which know no redirect, cookie, proxy or .netrc.

    They run on an event loop, because only there can a call be stopped at any point: a blocking
    client's time-out starts again with each byte that arrives.
    """

    def __init__(self, service: Service) -> None:
        self._service = service
        self._portal: BlockingPortal | None = None
        trusted = ssl.create_default_context()
        self._reusing, self._fresh = (
            httpx.AsyncHTTPTransport(
                trusted,
                limits=httpx.Limits(max_keepalive_connections=kept, keepalive_expiry=_IDLE_SECONDS),
            )
            for kept in (service.concurrency, 0)
        )

    @contextmanager
    def opened(self) -> Iterator[None]:
        with start_blocking_portal() as self._portal:
            yield
            self._portal.call(self._reusing.aclose)
            self._portal.call(self._fresh.aclose)

    def send(self, request: httpx.Request, *, may_reuse: bool) -> Reply:
        """A kept connection can die just as it is used, which leaves the outcome unknown."""
        assert self._portal is not None
        request.headers.update({"Accept": "application/json", "User-Agent": "Amends"})
        # A compressed body could be far larger than the limit that it passed.
        request.headers["Accept-Encoding"] = "identity"
        if not may_reuse:
            request.headers["Connection"] = "close"
        transport = self._reusing if may_reuse else self._fresh
        return self._portal.call(self._exchange, transport, request)

    async def _exchange(self, transport: httpx.AsyncHTTPTransport, request: httpx.Request) -> Reply:
        was_sent, reply, connected = False, None, None

        async def watch(event: str, details: dict[str, Any]) -> None:
            nonlocal was_sent, connected
            was_sent = was_sent or event.endswith("send_request_headers.started")
            if event.endswith("connect_tcp.complete"):
                connected = details["return_value"]

        request.extensions["trace"] = watch
        try:
            with anyio.fail_after(self._service.seconds):
                response = await transport.handle_async_request(request)
                reply = Reply(response.status_code, response.headers)
                await self._read(response, reply)
                return reply
        except TimeoutError:
            cause = f"the time-out of {self._service.seconds:g} s ran out"
            if connected is not None and not was_sent:
                await connected.aclose()  # httpcore leaves it open when a handshake is cancelled.
        except (httpx.TransportError, OSError) as error:
            cause = f"{type(error).__name__}: {error}".removesuffix(": ").removesuffix(".")
        if reply is None:
            raise NoReply(cause, was_sent=was_sent)
        reply.flaw = f"broke off ({cause})"
        return reply

    async def _read(self, response: httpx.Response, reply: Reply) -> None:
        body, limit = bytearray(), self._service.max_response_bytes
        try:
            async for chunk in response.aiter_raw():
                body += chunk
                if len(body) > limit:
                    reply.flaw = f"is larger than {limit:,} bytes"
                    return
            reply.body = bytes(body)
        finally:
            await response.aclose()
