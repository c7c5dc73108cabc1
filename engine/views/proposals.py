"""Changes that wait for a second lead."""

from datetime import datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from amends.client.values import decode
from amends.engine.access.principals import Permission
from amends.engine.access.visibility import Viewer
from amends.engine.commands.four_eyes import is_own
from amends.engine.door import Door, needs
from amends.engine.runtime.resolution import Action
from amends.engine.views.rows import Paged, Position, from_row, paged
from amends.models.cases import proposals
from amends.models.db.schema import Record


class Proposal(Struct):
    id: str
    kind: Literal["correction", "resolution", "move", "migration"]
    process: str
    version_id: int
    reason: str | None
    proposed_by: str
    at: datetime
    is_own: Annotated[bool, Meta(description="If so, the caller cannot confirm it.")]
    case_id: str | None = None
    business_key: str | None = None
    step: int | None = None
    element: str | None = None
    variables: dict[str, Any] = {}
    seen: Annotated[dict[str, Any], Meta(description="What the variables were.")] = {}
    sent: Annotated[dict[str, str], Meta(description="Jobs that keep their old input.")] = {}
    action: Action | None = None
    error_code: str | None = None
    confirmed: Annotated[bool, Meta(description="It may send a `never` step again.")] = False
    to: Annotated[str | None, Meta(description="The element that the case would move to.")] = None
    source: int | None = None
    target: int | None = None
    steps: dict[str, str] = {}
    cases: Annotated[list[str] | None, Meta(description="Null for all on the source.")] = None


@needs(Permission.OVERSEE)
def find(door: Door, position: Position) -> Paged[Proposal]:
    """Oldest first."""
    with door.reading() as viewer:
        page = proposals.waiting(viewer.connection, viewer.limit, None, position)
        return paged(viewer, page, (_proposal(viewer, row) for row in page.rows))


def of_case(viewer: Viewer, case_id: str) -> list[Proposal]:
    return [
        _proposal(viewer, row)
        for row in proposals.waiting(viewer.connection, None, case_id, 1).rows
    ]


def _proposal(viewer: Viewer, row: Record) -> Proposal:
    change = decode(row.change) | {"seen": decode(row.seen), "process": row.process_key}
    if row.case_id is None:
        change["version_id"] = viewer.model(row.process_key, change["source"]).version_id
    return from_row(Proposal, row, **change, is_own=is_own(row, viewer.by))
