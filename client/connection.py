"""Requests to /api/v1, sent again under one Idempotency-Key until the server answers."""

import asyncio
import os
import random
import secrets
import time
from collections.abc import Callable, Iterator
from typing import Any

import httpx
import msgspec

from amends.client.errors import ApiError, Unreachable
from amends.client.shapes import Problem
from amends.client.twins import decode
from amends.client.values import encode

Token = str | Callable[[], str]
"""A function is asked for each request, as for a JWT that expires."""

_TRY_AGAIN = (408, 429, 502, 503, 504)
_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 2.0


def new_key() -> str:
    return secrets.token_hex(16)


def pauses() -> Iterator[float]:
    pause = _FIRST_PAUSE
    while True:
        yield pause * random.uniform(0.5, 1)
        pause = min(2 * pause, _LONGEST_PAUSE)


class _Tries:
    """Of one request, for up to so many seconds."""

    def __init__(self, seconds: float) -> None:
        self._deadline, self._pauses = time.monotonic() + seconds, pauses()
        self._may_have_arrived = False

    def pause_after(self, error: Unreachable) -> float:
        """Raises the error once the time is up."""
        self._may_have_arrived |= error.may_have_arrived
        error.may_have_arrived = self._may_have_arrived
        if time.monotonic() >= self._deadline:
            raise error
        return next(self._pauses)


class _Endpoint:
    def __init__(self, url: str, token: Token | None, options: dict[str, Any]) -> None:
        if not url.startswith(("http://", "https://")):
            raise ValueError("The server's URL must begin with http:// or https://.")
        self._token = token or os.environ.get("AMENDS_TOKEN", "")
        if not self._token:
            raise ValueError("There is no token. Set AMENDS_TOKEN.")
        self._options: dict[str, Any] = {
            "base_url": f"{url.rstrip('/')}/api/v1",
            "timeout": 30,
        } | options

    def _headers_and_content(self, body: Any, key: str) -> dict[str, Any]:
        token = (self._token if isinstance(self._token, str) else self._token()).strip()
        if not (token.isascii() and token.isprintable()):  # Or httpx would quote it in its error.
            raise ValueError("The token holds a character that no token has.")
        headers = {"Authorization": f"Bearer {token}"}
        if key:
            headers["Idempotency-Key"] = key
        if body is None:
            return {"headers": headers}
        return {"headers": headers | {"Content-Type": "application/json"}, "content": encode(body)}


class Connection(_Endpoint):
    def __init__(self, url: str, token: Token | None, options: dict[str, Any]) -> None:
        super().__init__(url, token, options)
        self._http = httpx.Client(**self._options)

    def close(self) -> None:
        self._http.close()

    def send(
        self, method: str, path: str, shape: Any, body: Any = None, key: str = "", **more: Any
    ) -> Any:
        """One try. `shape` is the type of the answer."""
        more |= self._headers_and_content(body, key)
        try:
            return _answer(self._http.request(method, path, **more), shape)
        except httpx.TransportError as error:
            raise _unreachable(error) from None

    def insist(self, seconds: float, *request: Any, **more: Any) -> Any:
        """Sends again for up to `seconds`."""
        tries = _Tries(seconds)
        while True:
            try:
                return self.send(*request, **more)
            except Unreachable as error:
                time.sleep(tries.pause_after(error))


class AsyncConnection(_Endpoint):
    def __init__(self, url: str, token: Token | None, options: dict[str, Any]) -> None:
        super().__init__(url, token, options)
        self._http = httpx.AsyncClient(**self._options)

    async def close(self) -> None:
        await self._http.aclose()

    async def send(
        self, method: str, path: str, shape: Any, body: Any = None, key: str = "", **more: Any
    ) -> Any:
        more |= self._headers_and_content(body, key)
        try:
            return _answer(await self._http.request(method, path, **more), shape)
        except httpx.TransportError as error:
            raise _unreachable(error) from None

    async def insist(self, seconds: float, *request: Any, **more: Any) -> Any:
        tries = _Tries(seconds)
        while True:
            try:
                return await self.send(*request, **more)
            except Unreachable as error:
                await asyncio.sleep(tries.pause_after(error))


def _unreachable(error: httpx.TransportError) -> Unreachable:
    was_sent = not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
    return Unreachable(f"{type(error).__name__}: {error}", may_have_arrived=was_sent)


def _answer(response: httpx.Response, shape: Any) -> Any:
    if response.status_code in _TRY_AGAIN:
        raise Unreachable(str(_error(response)), may_have_arrived=True)
    if not response.is_success:
        raise _error(response)
    try:
        return decode(response.content or b"null", shape)
    except msgspec.DecodeError as error:  # A proxy may end a long poll in mid-answer.
        raise Unreachable(f"The answer is not the API's: {error}", may_have_arrived=True) from None


def _error(response: httpx.Response) -> ApiError:
    try:
        return msgspec.json.decode(response.content, type=Problem).error()
    except msgspec.DecodeError:
        return ApiError(response.status_code, f"{response.status_code} {response.reason_phrase}")
