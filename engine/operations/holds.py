"""Releasing the cases that are on hold since the database was restored or copied."""

import logging
from collections.abc import Sequence

from amends.engine.access.principals import Permission
from amends.engine.commands import EndHolds, ReleaseCase
from amends.engine.commands.base import required_reason
from amends.engine.door import Door, needs
from amends.engine.errors import Rejected
from amends.models.cases import holds

log = logging.getLogger("amends.engine")

_AT_ONCE = 200


@needs(Permission.STEER)
def release(door: Door, case_ids: Sequence[str], reason: str) -> list[Rejected | None]:
    """Their held jobs are sent, and no later one is held."""
    required_reason(reason)
    return door.run_each([ReleaseCase(each, reason, door.by.name) for each in case_ids])


@needs(Permission.STEER, unlimited=True)
def release_all(door: Door, reason: str) -> int:
    """For a planned move, after which nothing was lost. Gives the number of cases."""
    required_reason(reason)
    count = door.run(EndHolds(), int)
    log.warning("%s has released all %d cases on hold: %s", door.by.name, count, reason)
    with door.reading() as viewer:
        stopped = holds.with_held_jobs(viewer.connection)
    unkeyed = Door(door.engine, door.by)  # A repeat goes on with those that are left.
    for start in range(0, len(stopped), _AT_ONCE):
        release(unkeyed, stopped[start : start + _AT_ONCE], reason)
    return count
