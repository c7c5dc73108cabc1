"""What came from a broker and could not be taken. It waits for a person."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from amends.engine.access.principals import Permission
from amends.engine.door import Door, needs
from amends.engine.errors import NotFound, Phrase
from amends.engine.views.rows import Paged, Position, from_row, paged
from amends.engine.views.terms import File
from amends.models.feed import broker_letters


class BrokerLetter(Struct):
    number: int
    kind: Literal["reply", "command", "inbox"]
    source: Annotated[str, Meta(description="The name of the service or the inbox.")]
    case_id: str | None
    excerpt: Annotated[str, Meta(description="The start of its body.")]
    cause: str
    at: datetime


@needs(Permission.OVERSEE, unlimited=True)
def dead_letters(door: Door, position: Position) -> Paged[BrokerLetter]:
    """Oldest first."""
    with door.reading() as viewer:
        page = broker_letters.listed(viewer.connection, position)
        return paged(viewer, page, (from_row(BrokerLetter, row) for row in page.rows))


@needs(Permission.OVERSEE, unlimited=True)
def letter_body(door: Door, number: int) -> File:
    """Byte for byte, since the broker no longer has the message."""
    with door.reading() as viewer:
        row = broker_letters.find(viewer.connection, number)
    if row is None:
        raise NotFound(Phrase("There is no such dead letter. Someone may have been first."))
    return File(f"dead-letter-{number}.txt", row.body)
