"""Typed clients for /api/v1. Their methods are in `calls.py`."""

from typing import Any, Self, TypeVar, cast

from amends.client.calls import Calls
from amends.client.connection import AsyncConnection, Connection, Token, new_key
from amends.client.twins import Async, Blocking, Request

T = TypeVar("T")


class Client(Blocking, Calls):
    """Safe to share between threads. A call that gets no answer is sent again for up to
    `retry_seconds`, and a write takes effect once. Other keywords go to `httpx.Client`."""

    def __init__(
        self, url: str, token: Token | None = None, *, retry_seconds: float = 30, **options: Any
    ) -> None:
        self._connection = Connection(url, token, options)
        self._retry_seconds = retry_seconds

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def request(self, method: str, path: str, shape: type[T], body: Any = None, **more: Any) -> T:
        """Any route, by its path under /api/v1. The answer is read as `shape`."""
        sent = method, path, shape, body, _key_for(method)
        return cast("T", self._connection.insist(self._retry_seconds, *sent, **more))

    def _send(self, request: Request[T]) -> T:
        more = _for_httpx(request)
        return self.request(request.method, request.path, request.shape, request.body, **more)


class AsyncClient(Async, Calls):
    """`Client` for asyncio. Other keywords go to `httpx.AsyncClient`."""

    def __init__(
        self, url: str, token: Token | None = None, *, retry_seconds: float = 30, **options: Any
    ) -> None:
        self._connection = AsyncConnection(url, token, options)
        self._retry_seconds = retry_seconds

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_error: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._connection.close()

    async def request(
        self, method: str, path: str, shape: type[T], body: Any = None, **more: Any
    ) -> T:
        """Any route, by its path under /api/v1. The answer is read as `shape`."""
        sent = method, path, shape, body, _key_for(method)
        return cast("T", await self._connection.insist(self._retry_seconds, *sent, **more))

    async def _send(self, request: Request[T]) -> T:
        more = _for_httpx(request)
        return await self.request(request.method, request.path, request.shape, request.body, **more)


def _key_for(method: str) -> str:
    return "" if method == "GET" else new_key()


def _for_httpx(request: Request[Any]) -> dict[str, Any]:
    if request.within is not None:
        raise TypeError("A call over HTTP cannot join a transaction. Use amends.Amends.")
    return {"params": request.params or None, "files": [("files", each) for each in request.files]}
