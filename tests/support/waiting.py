"""Waiting on a condition instead of sleeping."""

import inspect
import time

POLL_SECONDS = 0.02


def wait_until(condition, *, timeout=30):
    """Call `condition` until it returns something true, and return that."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            waited_for = (
                inspect.getsource(condition) if inspect.isfunction(condition) else condition
            )
            raise AssertionError(f"Still {result!r} after {timeout} s:\n{waited_for}")
        time.sleep(POLL_SECONDS)
    return result
