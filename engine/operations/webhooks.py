"""Deciding on the events that a webhook did not take: one by its number, or all of them."""

from amends.engine.access.principals import Permission
from amends.engine.access.visibility import Viewer
from amends.engine.door import Door, needs
from amends.engine.errors import Conflict, NotFound
from amends.engine.runtime.names import checked_name
from amends.models.feed import deliveries


@needs(Permission.STEER, unlimited=True)
def send_again(door: Door, webhook: str, number: int | None = None) -> int:
    """With a full set of attempts. Gives how many."""
    if webhook not in door.engine.settings.webhooks:
        raise Conflict(
            f"The webhook {webhook!r:.80} is not in the settings, so nothing would send."
        )

    def revive(viewer: Viewer) -> int:
        return _at_least_one(
            deliveries.revive(viewer.connection, webhook, number, viewer.now), webhook, number
        )

    count = door.write(revive, int)
    door.engine.wake()
    return count


@needs(Permission.STEER, unlimited=True)
def discard(door: Door, webhook: str, number: int | None = None) -> int:
    """The events stay in the feed."""
    name = checked_name("A webhook's name", webhook)
    return door.write(
        lambda viewer: _at_least_one(
            deliveries.discard(viewer.connection, name, number), name, number
        ),
        int,
    )


def _at_least_one(count: int, webhook: str, number: int | None) -> int:
    if not count:
        which = "" if number is None else f" {number}"
        raise NotFound(
            f"The webhook {webhook!r:.80} has no dead letter{which}. Someone may have been first."
        )
    return count
