"""Changes that wait for a second lead."""

from amends.engine.errors import Rejected
from amends.engine.operations.proposals import confirm, decline
from amends.engine.views import proposals
from amends.webapp.api.routing import Routes
from amends.webapp.api.shapes import (
    Input,
    Items,
    Listing,
    Name,
    Paging,
    Reason,
    Results,
    listing,
    results_of,
)
from amends.webapp.context import door

routes = Routes("proposals")


class Refusal(Input):
    reason: Reason | None = None


class Confirmations(Input):
    proposals: Items[Name]


@routes.get("/proposals", proposals.find)
def index(query: Paging) -> Listing[proposals.Proposal]:
    """List the changes that wait for a second lead, oldest first."""
    return listing(proposals.find(door(), query.cursor))


@routes.post("/proposals/<proposal>/confirm", confirm)
def confirm_one(proposal: str) -> None:
    """Make a change that another lead has asked for."""
    _raise(*confirm(door(), [proposal]))


@routes.post("/proposals/confirm", confirm)
def confirm_many(body: Confirmations) -> Results[None]:
    """Make many changes. Each is made or refused by itself."""
    return results_of(confirm(door(), body.proposals))


@routes.post("/proposals/<proposal>/decline", decline)
def decline_one(proposal: str, body: Refusal) -> None:
    """Decline a change, or withdraw one's own."""
    _raise(*decline(door(), [proposal], body.reason))


def _raise(outcome: Rejected | None) -> None:
    if outcome is not None:
        raise outcome
