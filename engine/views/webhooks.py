"""Events that a webhook did not take in all its attempts. They wait for a person."""

from datetime import datetime

from msgspec import Struct

from amends.engine.access.principals import Permission
from amends.engine.door import Door, needs
from amends.engine.feed.events import event_id
from amends.engine.runtime.event_types import event_type
from amends.engine.transactions.reader import Reader
from amends.engine.views.rows import Paged, Position, from_row, paged
from amends.models.db.schema import Record
from amends.models.feed import deliveries


class DeadLetter(Struct):
    webhook: str
    number: int
    event_id: str
    type: str
    case_id: str
    business_key: str | None
    element_name: str | None
    attempts: int
    failed_at: datetime
    cause: str


class Backlog(Struct):
    webhook: str
    is_configured: bool
    waiting: int = 0
    dead: int = 0


@needs(Permission.OVERSEE, unlimited=True)
def backlogs(door: Door) -> list[Backlog]:
    """Of each webhook that is in the settings, or that was and has left events behind."""
    found = {name: Backlog(name, True) for name in door.engine.settings.webhooks}
    with door.reading() as viewer:
        for row in deliveries.tally(viewer.connection):
            found[row.webhook] = Backlog(row.webhook, row.webhook in found, row.waiting, row.dead)
    return [found[name] for name in sorted(found)]


@needs(Permission.OVERSEE, unlimited=True)
def dead_letters(door: Door, webhook: str | None, position: Position) -> Paged[DeadLetter]:
    """Oldest first."""
    with door.reading() as viewer:
        page = deliveries.dead_letters(viewer.connection, webhook, position)
        return paged(viewer, page, (_described(viewer, row) for row in page.rows))


def _described(reader: Reader, row: Record) -> DeadLetter:
    return from_row(
        DeadLetter,
        row,
        number=row.position,
        event_id=event_id(row.case_id, row.number),
        type=event_type(row.kind),
        element_name=row.element and reader.version(row.version_id).label(row.element),
    )
