"""Groups, grants, and links that reset a password."""

from functools import partial
from typing import Annotated

from msgspec import Meta, Struct

from amends.webapp.accounts import groups, links
from amends.webapp.api.routing import Routes
from amends.webapp.api.shapes import Input, Listing, Name, listing
from amends.webapp.api.writes import write_outside_cases
from amends.webapp.context import engine
from amends.webapp.permissions import Permission

routes = Routes("groups")


class Members(Input):
    group: Name
    members: list[Name]


class GrantGiven(Input):
    kind: groups.Holder
    name: Name
    process: Name

    @property
    def grant(self) -> groups.Grant:
        return groups.Grant(self.kind, self.name, self.process)


class AccountName(Input):
    name: Name


class ResetLink(Struct):
    path: Annotated[str | None, Meta(description="Null in a repeated answer: it is not kept.")]


@routes.get("/groups", Permission.SEE_USERS)
def index() -> Listing[groups.Group]:
    """List the groups that accounts, models or grants name."""
    with engine().reading() as reader:
        return listing(groups.list_groups(reader))


@routes.post("/groups/members", Permission.MANAGE_USERS)
def set_members(body: Members) -> None:
    """Say which local accounts are in a group."""
    write_outside_cases(partial(groups.set_members, engine().database, body.group, body.members))


@routes.get("/grants", Permission.SEE_USERS)
def list_grants() -> Listing[groups.Grant]:
    """List the grants."""
    with engine().reading() as reader:
        return listing(groups.list_grants(reader))


@routes.post("/grants", Permission.MANAGE_USERS)
def give(body: GrantGiven) -> None:
    """Open a process to a user or a group."""
    write_outside_cases(partial(groups.give, engine().database, body.grant))


@routes.post("/grants/withdraw", Permission.MANAGE_USERS)
def withdraw(body: GrantGiven) -> None:
    """Withdraw a grant."""
    write_outside_cases(partial(groups.withdraw, engine().database, body.grant))


@routes.post("/reset-links", Permission.MANAGE_USERS, status=201)
def reset_link(body: AccountName) -> ResetLink:
    """Make a link that sets an account's password: once, within 24 hours."""
    make = partial(links.reset_path, engine().database, body.name, engine().clock.now())
    return write_outside_cases(lambda: ResetLink(make()), ResetLink, lambda _: ResetLink(None))
