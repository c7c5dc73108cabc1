"""Groups and grants."""

from typing import Annotated, Literal

from msgspec import Meta

from amends.engine.operations import groups
from amends.engine.views import people
from amends.engine.views.terms import Grant, Group
from amends.webapp.api.routing import Routes
from amends.webapp.api.shapes import Input, Listing, Name
from amends.webapp.context import door

routes = Routes("groups")


class Members(Input):
    group: Name
    members: list[Name]
    seen: Annotated[
        list[Name] | None,
        Meta(description="If given, only those who differ from it join or leave."),
    ] = None


class GrantGiven(Input):
    kind: Literal["user", "group"]
    name: Name
    process: Name


@routes.get("/groups", people.list_groups)
def index() -> Listing[Group]:
    """List the groups that accounts, models or grants name."""
    return Listing(people.list_groups(door()))


@routes.post("/groups/members", groups.set_members)
def set_members(body: Members) -> None:
    """Say which local accounts are in a group. Tasks that a leaver took through it go back."""
    groups.set_members(door(), body.group, body.members, seen=body.seen)


@routes.get("/grants", people.list_grants)
def list_grants() -> Listing[Grant]:
    """List the grants."""
    return Listing(people.list_grants(door()))


@routes.post("/grants", groups.give)
def give(body: GrantGiven) -> None:
    """Open a process to a user or a group."""
    groups.give(door(), Grant(body.kind, body.name, body.process))


@routes.post("/grants/withdraw", groups.withdraw)
def withdraw(body: GrantGiven) -> None:
    """Withdraw a grant."""
    groups.withdraw(door(), Grant(body.kind, body.name, body.process))
