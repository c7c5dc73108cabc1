"""A throw-away database with limits on time, size and number."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from amends.engine.errors import Conflict, Phrase
from amends.engine.testing.databases import throwaway_database
from amends.engine.testing.play import ReadFile
from amends.engine.testing.runner import Runner

MAX_AT_ONCE = 2
"""On one node, which also has real cases to run."""
MAX_BYTES = 64 * 2**20
_PATIENCE_SECONDS = 2

_places = threading.BoundedSemaphore(MAX_AT_ONCE)


class OverLimit(Exception):
    """No `Rejected`, which a scenario would take for the refusal of one step."""


@contextmanager
def world(read: ReadFile, seconds: float) -> Iterator[Runner]:
    """Raises Conflict if the node is busy with others, or if `OverLimit` is not caught inside."""
    if not _places.acquire(timeout=_PATIENCE_SECONDS):
        raise Conflict(Phrase("Too many try-outs are running here. Try again in a moment."))
    try:
        with throwaway_database() as database:
            yield Runner(database, read, _watch(Path(database.url.database or "").parent, seconds))
    except OverLimit as error:
        raise Conflict(*error.args) from None
    finally:
        _places.release()


def _watch(folder: Path, seconds: float) -> Callable[[], None]:
    end = time.monotonic() + seconds

    def watch() -> None:
        if time.monotonic() > end:
            raise OverLimit(Phrase("The try-out was stopped after %(n)s seconds.", n=seconds))
        if sum(each.stat().st_size for each in folder.iterdir()) > MAX_BYTES:
            size = MAX_BYTES // 2**20
            raise OverLimit(Phrase("The try-out was stopped at %(size)s MB of data.", size=size))

    return watch
