"""One evaluation: its clock, its limits, and what went wrong in it."""

from collections.abc import Callable
from contextvars import ContextVar
from datetime import datetime
from time import thread_time
from typing import TypeVar

from amends.engine.expressions.base import ExpressionError
from amends.engine.expressions.values import MAX_ITEMS, check_length

MAX_SECONDS = 2.0
MAX_CALL_DEPTH = 100
MAX_MADE = 40_000_000
"""Characters and items, over all the texts and lists that one evaluation makes."""
TOO_SLOW = f"the evaluation ran for more than {MAX_SECONDS:g} seconds"
_STEPS_PER_LOOK_AT_CLOCK = 200

T = TypeVar("T")


class LimitReached(ExpressionError):
    """Unlike a fault, which gives null, this ends the evaluation."""


class Run:
    __slots__ = ("deadline", "depth", "fault", "made", "missing", "now", "steps")

    def __init__(self, now: datetime | None = None) -> None:
        self.now = now
        self.fault: str | None = None
        """Why something first gave null."""
        self.missing: str | None = None
        """The first variable that was read although it does not exist."""
        self.steps = self.made = self.depth = 0
        self.deadline: float | None = None

    def do(self, work: Callable[..., T], *arguments: object) -> T:
        token = _CURRENT.set(self)
        try:
            return work(*arguments)
        except RecursionError:
            raise LimitReached("calls or values are nested too deeply") from None
        finally:
            _CURRENT.reset(token)

    def seconds_left(self) -> float:
        """The clock starts at the first look, so a short evaluation never reads it."""
        now = thread_time()
        if self.deadline is None:
            self.deadline = now + MAX_SECONDS
        if now >= self.deadline:
            raise LimitReached(TOO_SLOW)
        return self.deadline - now


_CURRENT: ContextVar[Run] = ContextVar("feel_run")
current = _CURRENT.get


def fault(cause: str) -> None:
    """FEEL has no exceptions: what makes no sense is null. The cause is kept for the report."""
    run = current()
    run.fault = run.fault or cause


def step(count: int = 1) -> None:
    run = current()
    run.steps += count
    if run.steps >= _STEPS_PER_LOOK_AT_CLOCK:
        run.steps = 0
        run.seconds_left()


def make_room(kind: type, size: int) -> None:
    """Call before making a text or a list of that size."""
    if kind is str:
        check_length(size)
    elif size > MAX_ITEMS:
        raise LimitReached(f"a list would have more than {MAX_ITEMS:,} items")
    run = current()
    run.made += size
    if run.made > MAX_MADE:
        raise LimitReached(f"the evaluation makes more than {MAX_MADE:,} characters and items")
    step(1 + size // 100)
