"""Lets one caller wait for one command, at a fraction of the cost of a Future."""

from threading import Lock
from typing import Generic, TypeVar

from amends.engine.errors import Rejected

R = TypeVar("R")


class Reply(Generic[R]):
    __slots__ = ("_error", "_pending", "_result")

    def __init__(self) -> None:
        self._error: BaseException | None = None
        self._pending = Lock()
        self._pending.acquire()

    def set_result(self, result: R) -> None:
        self._result = result
        self._pending.release()

    def set_exception(self, error: BaseException) -> None:
        self._error = error
        self._pending.release()

    def wait(self) -> R:
        self._pending.acquire()
        if self._error is not None:
            raise self._error
        return self._result

    def outcome(self) -> R | Rejected:
        try:
            return self.wait()
        except Rejected as rejection:
            return rejection
