"""The cases that are on hold since the database was restored or copied."""

from datetime import datetime

from msgspec import Struct

from amends.engine.access.principals import Permission
from amends.engine.commands import LookForRestore
from amends.engine.door import Door, needs
from amends.engine.errors import Phrase
from amends.engine.runtime.work import CaseState
from amends.engine.transactions.holds import WHAT_HAPPENED, Cause
from amends.engine.views.rows import Paged, Position, named, paged
from amends.models.cases import holds


class Restore(Struct):
    noticed_at: datetime
    cause: Cause

    @property
    def what_happened(self) -> Phrase:
        return WHAT_HAPPENED[self.cause]


class HeldCase(Struct):
    case_id: str
    business_key: str | None
    process: str
    version_id: int
    state: CaseState
    held_jobs: int
    """Each is an incident. Later ones are held when the case gets to them."""


@needs(Permission.OVERSEE)
def last_restore(door: Door) -> Restore | None:
    """None once no case is on hold."""
    with door.reading() as viewer:
        known = holds.state(viewer.connection)
    return Restore(known.noticed_at, Cause(known.cause)) if known and known.holds_cases else None


@needs(Permission.OVERSEE)
def find(door: Door, position: Position) -> Paged[HeldCase]:
    """Newest first."""
    door.engine.execute(LookForRestore())
    with door.reading() as viewer:
        page = holds.newest(viewer.connection, position, viewer.limit)
        return paged(viewer, page, (named(HeldCase, viewer, row) for row in page.rows))
