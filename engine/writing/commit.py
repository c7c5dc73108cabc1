"""What the write path tells those who watch it."""

from collections.abc import Callable
from typing import NamedTuple

from amends.engine.transactions.batch import Batch


class Commit(NamedTuple):
    batch: Batch
    """Already committed. It is valid only during the call to the watcher."""
    commands: int
    seconds: float
    latency: float
    """How long its oldest command has taken, the wait for its turn included."""


Watcher = Callable[[Commit], None]
"""It runs on the writer's thread, so it must be quick."""
