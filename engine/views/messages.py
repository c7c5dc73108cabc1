"""Messages that have found no case."""

from datetime import datetime, timedelta
from typing import Annotated, Literal

from msgspec import Meta, Struct

from amends.engine.access.principals import Permission, Requirement
from amends.engine.access.visibility import Viewer
from amends.engine.door import Door, needs
from amends.engine.views.rows import Paged, Position, from_row, paged
from amends.models.cases import message_lists

_RECENT = timedelta(days=7)


class KeptMessage(Struct):
    id: int
    name: str
    key: str | None
    state: Literal["kept", "expired", "refused"]
    sent_at: datetime
    sent_by: str | None
    expires_at: datetime | None
    refusal: str | None
    kind: Annotated[
        Literal["start", "message", "task"] | None,
        Meta(description="Set if it was refused after an application had committed it."),
    ] = None


@needs(Permission.OVERSEE)
def find(door: Door, position: Position) -> Paged[KeptMessage]:
    """Newest first. A limited person sees the names that only their processes await."""
    Requirement(Permission.OVERSEE, unlimited=door.by.account is None).check(door.by)
    with door.reading() as viewer:
        names = viewer.message_names()
        page = message_lists.newest(viewer.connection, position, names, viewer.limit)
        return paged(viewer, page, (from_row(KeptMessage, row) for row in page.rows))


def refused_promises(viewer: Viewer) -> int:
    """How much that applications have committed was refused in the last week."""
    since, names = viewer.now - _RECENT, viewer.message_names()
    return message_lists.refused_promises(viewer.connection, since, names, viewer.limit)
