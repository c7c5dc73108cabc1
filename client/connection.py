"""Requests to /api/v1, sent again under one Idempotency-Key until the server answers."""

import os
import random
import secrets
import time
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import cache
from typing import Any

import httpx
import msgspec

from amends.client.errors import ApiError, Unreachable
from amends.client.shapes import Problem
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


@cache
def _decoder(shape: Any) -> Callable[[bytes], Any]:
    return msgspec.json.Decoder(shape, float_hook=Decimal).decode


class Connection:
    def __init__(self, url: str, token: Token | None, options: dict[str, Any]) -> None:
        if not url.startswith(("http://", "https://")):
            raise ValueError("The server's URL must begin with http:// or https://.")
        self._token = token or os.environ.get("AMENDS_TOKEN", "")
        if not self._token:
            raise ValueError("There is no token. Set AMENDS_TOKEN.")
        options.setdefault("timeout", 30)
        self._http = httpx.Client(base_url=f"{url.rstrip('/')}/api/v1", **options)

    def close(self) -> None:
        self._http.close()

    def send(
        self, method: str, path: str, shape: Any, body: Any = None, key: str = "", **more: Any
    ) -> Any:
        """One try. `shape` is the type of the answer."""
        token = (self._token if isinstance(self._token, str) else self._token()).strip()
        if not (token.isascii() and token.isprintable()):  # Or httpx would quote it in its error.
            raise ValueError("The token holds a character that no token has.")
        headers = {"Authorization": f"Bearer {token}"}
        if key:
            headers["Idempotency-Key"] = key
        if body is not None:
            headers["Content-Type"], more["content"] = "application/json", encode(body)
        try:
            response = self._http.request(method, path, headers=headers, **more)
        except httpx.TransportError as error:
            was_sent = not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
            raise Unreachable(
                f"{type(error).__name__}: {error}", may_have_arrived=was_sent
            ) from None
        if response.status_code in _TRY_AGAIN:
            raise Unreachable(str(_error(response)), may_have_arrived=True)
        if not response.is_success:
            raise _error(response)
        try:
            return _decoder(shape)(response.content or b"null")
        except msgspec.DecodeError as error:  # A proxy may end a long poll in mid-answer.
            raise Unreachable(
                f"The answer is not the API's: {error}", may_have_arrived=True
            ) from None

    def insist(self, seconds: float, *request: Any, **more: Any) -> Any:
        """Sends again for up to `seconds`."""
        deadline, may_have_arrived, waits = time.monotonic() + seconds, False, pauses()
        while True:
            try:
                return self.send(*request, **more)
            except Unreachable as error:
                may_have_arrived = error.may_have_arrived = (
                    may_have_arrived or error.may_have_arrived
                )
                if time.monotonic() >= deadline:
                    raise
            time.sleep(next(waits))


def _error(response: httpx.Response) -> ApiError:
    try:
        return msgspec.json.decode(response.content, type=Problem).error()
    except msgspec.DecodeError:
        return ApiError(response.status_code, f"{response.status_code} {response.reason_phrase}")
