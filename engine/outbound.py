"""HTTP calls to other systems: services, webhooks and the identity provider.

Every call has a total deadline and a size limit, and checks certificates against the system's
store. Requests go straight to httpcore, the layer under httpx's client, which knows no redirects,
cookies or .netrc, and lets us put the deadline on each socket operation. httpx's own time-out
starts again with each byte, and its async client, which can be cancelled, is half as fast.
"""

import logging
import socket
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.request import getproxies, proxy_bypass

import httpcore
import httpx
from httpcore import ConnectionPool

_IDLE_SECONDS = 1
"""Shorter than servers keep an idle connection, so that few close one just as we reuse it."""
_NEXT_ADDRESS_SECONDS = 2
_WRITE_BYTES = 4096
_FAILURES = (
    httpcore.NetworkError,
    httpcore.ProtocolError,
    httpcore.ProxyError,
    httpcore.UnsupportedProtocol,
    OSError,
    ValueError,  # A malformed host name, or a proxy of an unknown kind.
    httpx.InvalidURL,
    ImportError,  # A SOCKS proxy, without the package for it.
)

# httpcore's debug lines hold a reply's headers, in which a service may echo a credential.
logging.getLogger("httpcore").setLevel(logging.INFO)


class NoReply(Exception):
    def __init__(self, cause: str, *, was_sent: bool, timed_out: bool) -> None:
        super().__init__(cause)
        self.was_sent, self.timed_out = was_sent, timed_out


@dataclass
class Reply:
    status: int
    headers: httpx.Headers
    body: bytes = b""
    flaw: str | None = None
    """Why the body is missing, in words that follow "the body"."""


class Outbound:
    """Calls to one system, from any number of threads."""

    def __init__(self, seconds: float, max_bytes: int, *, use_proxy: bool) -> None:
        self._seconds, self._max_bytes, self._use_proxy = seconds, max_bytes, use_proxy
        self._kept: dict[tuple[str, bytes], ConnectionPool] = {}

    def close(self) -> None:
        for pool in self._kept.values():
            pool.close()

    def send(self, request: httpx.Request, *, may_reuse: bool) -> Reply:
        """Raises NoReply if no status arrives.

        Reuse a connection only for a request that may be repeated: the server can close it just
        as the request goes out, which leaves the outcome unknown.
        """
        request.headers.setdefault("Accept", "application/json")
        request.headers["User-Agent"] = "Amends"
        # A compressed body could unpack to far more than the size limit.
        request.headers["Accept-Encoding"] = "identity"
        if not may_reuse:
            request.headers["Connection"] = "close"
        _call.set(call := _Call(time.monotonic() + self._seconds))
        reply, timed_out = None, False
        try:
            with self._pool(request.url, may_reuse) as pool, _stream(pool, request) as response:
                reply, body = Reply(response.status, httpx.Headers(response.headers)), bytearray()
                for chunk in response.iter_stream():
                    body += chunk
                    if len(body) > self._max_bytes:
                        reply.flaw = f"is larger than {self._max_bytes:,} bytes"
                        return reply
                reply.body = bytes(body)
                return reply
        except (httpcore.TimeoutException, TimeoutError):
            cause, timed_out = f"the time-out of {self._seconds:g} s ran out", True
        except _FAILURES as error:
            cause = f"{type(error).__name__}: {error}".removesuffix(": ").removesuffix(".")
        if reply is None:
            raise NoReply(cause, was_sent=call.was_sent, timed_out=timed_out)
        reply.flaw = f"broke off ({cause})"
        return reply

    def _pool(self, url: httpx.URL, may_reuse: bool) -> AbstractContextManager[ConnectionPool]:
        if not may_reuse:
            return self._new_pool(url)
        origin = url.scheme, url.netloc
        pool = self._kept.get(origin) or self._kept.setdefault(origin, self._new_pool(url))
        return nullcontext(pool)

    @cached_property
    def _trusted(self) -> ssl.SSLContext:
        return ssl.create_default_context()

    def _new_pool(self, url: httpx.URL) -> ConnectionPool:
        return ConnectionPool(
            self._trusted,
            self._proxy_for(url) if self._use_proxy else None,
            max_connections=None,
            keepalive_expiry=_IDLE_SECONDS,
            network_backend=_Network(),
        )

    def _proxy_for(self, url: httpx.URL) -> httpcore.Proxy | None:
        proxies = getproxies()
        address = proxies.get(url.scheme) or proxies.get("all")
        if not address or proxy_bypass(f"{url.host}:{url.port or ''}"):
            return None
        proxy = httpx.Proxy(address if "://" in address else f"http://{address}")
        trusted = self._trusted if proxy.url.scheme == "https" else None
        return httpcore.Proxy(str(proxy.url), proxy.raw_auth, ssl_context=trusted)


def _stream(
    pool: ConnectionPool, request: httpx.Request
) -> AbstractContextManager[httpcore.Response]:
    url = request.url
    target = httpcore.URL(
        scheme=url.raw_scheme, host=url.raw_host, port=url.port, target=url.raw_path
    )
    return pool.stream(request.method, target, headers=request.headers.raw, content=request.read())


@dataclass
class _Call:
    deadline: float
    was_sent: bool = False


_call: ContextVar[_Call] = ContextVar("call")
"""This thread's call. A connection serves many calls, so it cannot hold the deadline itself."""


def _seconds_left() -> float:
    if (left := _call.get().deadline - time.monotonic()) <= 0:
        raise httpcore.TimeoutException
    return left


class _Network(httpcore.SyncBackend):
    def connect_tcp(self, host: str, port: int, *_: Any, **__: Any) -> httpcore.NetworkStream:
        # A name look-up cannot be interrupted, so it runs on a thread that we can stop waiting for.
        thread = ThreadPoolExecutor(1, "amends-lookup")
        lookup = thread.submit(socket.getaddrinfo, host, port, type=socket.SOCK_STREAM)
        thread.shutdown(wait=False)
        *others, last = (str(address[0]) for *_, address in lookup.result(_seconds_left()))
        for ip in others:
            with suppress(httpcore.ConnectError, httpcore.ConnectTimeout):
                seconds = min(_seconds_left() / 2, _NEXT_ADDRESS_SECONDS)
                return _Stream(super().connect_tcp(ip, port, seconds))
        return _Stream(super().connect_tcp(last, port, _seconds_left()))


class _Stream(httpcore.NetworkStream):
    """Gives each socket operation only the time that is left of the call."""

    def __init__(self, stream: httpcore.NetworkStream) -> None:
        self._stream = stream

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return self._stream.read(max_bytes, _seconds_left())

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        # In small pieces, because httpcore starts the time-out again after each partial send.
        for start in range(0, len(buffer), _WRITE_BYTES):
            seconds = _seconds_left()
            _call.get().was_sent = True
            self._stream.write(buffer[start : start + _WRITE_BYTES], seconds)

    def start_tls(
        self,
        ssl_context: ssl.SSLContext,
        server_hostname: str | None = None,
        timeout: float | None = None,
    ) -> httpcore.NetworkStream:
        try:
            return _Stream(self._stream.start_tls(ssl_context, server_hostname, _seconds_left()))
        except httpcore.TimeoutException:
            self.close()
            raise

    def close(self) -> None:
        self._stream.close()

    def get_extra_info(self, info: str) -> Any:
        return self._stream.get_extra_info(info)
