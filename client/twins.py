"""Makes a blocking method and an async one from a function that only describes a request."""

from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cache, wraps
from types import NoneType
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar, overload

import msgspec

from amends.client.shapes import Page, Result, Results

P = ParamSpec("P")
T = TypeVar("T")
BlockingT = TypeVar("BlockingT")
AsyncT = TypeVar("AsyncT")
BATCH = 250


@dataclass(slots=True)
class Request(Generic[T]):
    method: str
    path: str
    """Under /api/v1."""
    shape: type[T]
    """The type as which the answer is read. With NoneType it is dropped."""
    body: Any = None
    params: Mapping[str, Any] = field(default_factory=dict)
    files: Sequence[tuple[str, bytes]] = ()
    within: object = None
    """The caller's database transaction."""


def decode(content: bytes, shape: Any) -> Any:
    return _decoder(shape)(content)


@cache
def _decoder(shape: Any) -> Callable[[bytes], Any]:
    if shape is NoneType:
        return _dropped
    return msgspec.json.Decoder(shape, float_hook=Decimal).decode


def _dropped(content: bytes) -> None:
    msgspec.json.decode(content)  # A proxy's own page must not pass for an answer.


class Blocking:
    def _send(self, request: Request[T]) -> T:
        raise NotImplementedError


class Async:
    async def _send(self, request: Request[T]) -> T:
        raise NotImplementedError


class Twins(Generic[BlockingT, AsyncT]):
    """A method that blocks in a `Blocking` class, and is a coroutine in an `Async` one."""

    def __init__(self, described: Any, blocking: Any, awaited: Any) -> None:
        self._blocking, self._awaited = wraps(described)(blocking), wraps(described)(awaited)

    @overload
    def __get__(self, instance: Blocking, owner: type) -> BlockingT: ...
    @overload
    def __get__(self, instance: Async, owner: type) -> AsyncT: ...
    def __get__(self, instance: object, owner: type) -> Any:
        method = self._awaited if issubclass(owner, Async) else self._blocking
        return method.__get__(instance, owner)


def single(
    describe: Callable[Concatenate[Any, P], Request[T]],
) -> Twins[Callable[P, T], Callable[P, Coroutine[Any, Any, T]]]:
    def blocking(self: Blocking, /, *arguments: P.args, **options: P.kwargs) -> T:
        return self._send(describe(self, *arguments, **options))

    async def awaited(self: Async, /, *arguments: P.args, **options: P.kwargs) -> T:
        return await self._send(describe(self, *arguments, **options))

    return Twins(describe, blocking, awaited)


def batched(
    describe: Callable[Concatenate[Any, P], Iterator[Request[Results[T]]]],
) -> Twins[Callable[P, list[Result[T]]], Callable[P, Coroutine[Any, Any, list[Result[T]]]]]:
    """Sends one batch after the other, and joins their results."""

    def blocking(self: Blocking, /, *arguments: P.args, **options: P.kwargs) -> list[Result[T]]:
        batches = describe(self, *arguments, **options)
        return [result for each in batches for result in self._send(each).results]

    async def awaited(self: Async, /, *arguments: P.args, **options: P.kwargs) -> list[Result[T]]:
        batches = describe(self, *arguments, **options)
        return [result for each in batches for result in (await self._send(each)).results]

    return Twins(describe, blocking, awaited)


def paged(
    describe: Callable[Concatenate[Any, P], Request[Page[T]]],
) -> Twins[Callable[P, Iterator[T]], Callable[P, AsyncIterator[T]]]:
    """Reads each page when its first item is wanted."""

    def blocking(self: Blocking, /, *arguments: P.args, **options: P.kwargs) -> Iterator[T]:
        request, page = describe(self, *arguments, **options), Page[T]([], "")
        while page.next is not None:
            page = self._send(_after(request, page.next))
            yield from page.items

    async def awaited(self: Async, /, *arguments: P.args, **options: P.kwargs) -> AsyncIterator[T]:
        request, page = describe(self, *arguments, **options), Page[T]([], "")
        while page.next is not None:
            page = await self._send(_after(request, page.next))
            for item in page.items:
                yield item

    return Twins(describe, blocking, awaited)


def _after(request: Request[T], cursor: str) -> Request[T]:
    filters = {name: value for name, value in request.params.items() if value is not None}
    return replace(request, params=filters | {"after": cursor, "limit": BATCH})
