"""Keeps the answer to a whole request, which may run many operations, for when it is repeated."""

from amends.engine.access.principals import Permission
from amends.engine.access.visibility import Viewer
from amends.engine.door import Door, needs
from amends.engine.transactions.batch import KEEP_REPLAYS
from amends.models.cases import replays

UNANSWERED = b""


@needs(Permission.USE_PAGES)
def claim(door: Door, digest: str) -> bytes | None:
    """The earlier answer. None for the first request, which must then `keep` or `release` it."""

    def save(viewer: Viewer) -> bytes | None:
        found = replays.find_and_forget(viewer.connection, viewer.now - KEEP_REPLAYS, [digest])
        if digest in found:
            return found[digest][0].result
        _save(viewer, digest, UNANSWERED)
        return None

    return door.write(save, lock=f"replays.{digest}")


@needs(Permission.USE_PAGES)
def keep(door: Door, digest: str, answer: bytes) -> None:
    door.write(lambda viewer: _save(viewer, digest, answer))


@needs(Permission.USE_PAGES)
def release(door: Door, digest: str) -> None:
    """For a request that has changed nothing, and so may run again."""
    door.write(lambda viewer: replays.forget(viewer.connection, digest))


@needs(Permission.USE_PAGES)
def kept(door: Door, digest: str) -> bytes | None:
    with door.reading() as viewer:
        return replays.result_of(viewer.connection, digest)


def _save(viewer: Viewer, digest: str, answer: bytes) -> None:
    row = replays.ReplayRow(digest, 0, "", answer, viewer.now)
    viewer.database.dialect.write(viewer.connection, [(replays.SAVE, [row])])
