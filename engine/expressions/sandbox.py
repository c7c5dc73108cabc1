"""Runs Python in Monty's worker processes, which reach no file, network, clock or environment."""

import atexit
import os
import re
import threading
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cache
from typing import TYPE_CHECKING, Any

from amends.engine.expressions.base import ExpressionError, UndefinedVariable

if TYPE_CHECKING:
    from pydantic_monty import Monty, MontyRuntimeError

MAX_SECONDS = 2.0
MAX_MEGABYTES = 128

# A time-out for what Monty's limit misses: a worker that hangs, or a pool with none free.
_PATIENCE_SECONDS = 30.0
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_UNDEFINED = re.compile(r"name ('[^']+') is not defined")
_starting = threading.Lock()


@cache
def _pool(owner: int) -> "Monty":
    """One pool per process id: a forked child must not talk to its parent's workers."""
    from pydantic_monty import Monty

    pool = Monty(checkout_timeout=_PATIENCE_SECONDS, request_timeout=_PATIENCE_SECONDS).__enter__()

    @atexit.register
    def close() -> None:
        if os.getpid() == owner:
            pool.__exit__(None, None, None)

    return pool


def run(
    code: str,
    inputs: dict[str, Any],
    *,
    prelude: str = "",
    now: datetime = _EPOCH,
    lines: Mapping[int, int] | None = None,
    functions: dict[str, Any] | None = None,
) -> Any:
    """The value of the code's last line. `lines` maps its line numbers to the author's."""
    import pydantic_monty as monty

    try:
        with _starting:
            pool = _pool(os.getpid())
        with pool.checkout(
            limits={
                "max_feed_duration_secs": MAX_SECONDS,
                "max_memory": MAX_MEGABYTES * 2**20,
                "max_total_sleep_secs": 0,
            },
            os_policy={"datetime": now},
        ) as session:
            if prelude:
                session.feed_run(prelude)
            return session.feed_run(
                code, inputs=inputs, external_lookup=functions, print_callback=lambda *_: None
            )
    except monty.MontyRuntimeError as error:
        raise _explained(error, lines or {}) from None
    except (monty.MontyError, OSError, RuntimeError, ValueError) as error:
        raise ExpressionError(f"the sandbox could not run the code: {error}") from None


def _explained(error: "MontyRuntimeError", lines: Mapping[int, int]) -> ExpressionError:
    cause = error.exception()
    line = next((lines.get(frame.line) for frame in error.traceback()), None)
    where = f" (line {line})" if line else ""
    if isinstance(cause, NameError) and (missing := _UNDEFINED.match(str(cause))):
        return UndefinedVariable(f"there is no variable {missing[1]}{where}")
    if isinstance(cause, TimeoutError):
        return ExpressionError(f"the code slept, or ran for more than {MAX_SECONDS:g} seconds")
    if isinstance(cause, MemoryError):
        return ExpressionError(f"the code needs more than {MAX_MEGABYTES} MB of memory")
    if isinstance(cause, ZeroDivisionError):
        return ExpressionError(f"division by zero{where}")
    return ExpressionError(error.display("type-msg")[:500] + where)
