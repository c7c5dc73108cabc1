"""Messages that have found no case."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from amends.engine.access.principals import Permission, Requirement
from amends.engine.door import Door, needs
from amends.engine.views.rows import Paged, Position, from_row, paged
from amends.models.cases import message_lists


class KeptMessage(Struct):
    id: int
    name: str
    key: str | None
    state: Literal["kept", "expired", "refused"]
    sent_at: datetime
    sent_by: str | None
    expires_at: datetime | None
    refusal: str | None


@needs(Permission.OVERSEE)
def find(door: Door, position: Position) -> Paged[KeptMessage]:
    """Newest first. A limited person sees the names that only their processes await."""
    Requirement(Permission.OVERSEE, unlimited=door.by.account is None).check(door.by)
    with door.reading() as viewer:
        page = message_lists.newest(viewer.connection, position, viewer.message_names())
        return paged(viewer, page, (from_row(KeptMessage, row) for row in page.rows))
