"""Accounts and tokens."""

from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import asdict

from amends.engine.access.principals import Account, Role
from amends.engine.operations import accounts, tokens
from amends.engine.views import people
from amends.engine.views.terms import MAX_PASSWORD_LENGTH, MIN_PASSWORD_LENGTH
from amends.webapp.api.routing import Routes
from amends.webapp.api.shapes import Input, Items, Listing, Name
from amends.webapp.context import door

routes = Routes("users")
Password = Annotated[str, Meta(min_length=MIN_PASSWORD_LENGTH, max_length=MAX_PASSWORD_LENGTH)]


class NewAccount(Input):
    name: Name
    roles: Items[Role]
    groups: list[Name] = []
    processes: Annotated[list[Name], Meta(description="By default, all of them.")] = []
    password: Password | None = None


class AccountChange(Input):
    roles: Items[Role] | None = None
    groups: list[Name] | None = None
    processes: Annotated[list[Name] | None, Meta(description="Empty lifts the limit.")] = None
    disabled: bool | None = None
    password: Password | None = None


class NewToken(Input):
    name: Name
    role: Role
    topics: Annotated[Items[Name] | None, Meta(description="By default, all of them.")] = None
    processes: Annotated[Items[Name] | None, Meta(description="By default, all of them.")] = None
    acts_as: Annotated[Name | None, Meta(description="The account as which it does tasks.")] = None

    task_list: Annotated[bool, Meta(description="It may do tasks under any name.")] = False


class AccountName(Input):
    name: Name


class ResetLink(Struct):
    path: Annotated[str | None, Meta(description="Null in a repeated answer: it is not kept.")]


class TokenSecret(Struct):
    name: str
    secret: Annotated[str | None, Meta(description="Null in a repeated answer: it is not kept.")]


@routes.get("/users", people.list_accounts)
def index() -> Listing[Account]:
    """List the accounts."""
    return Listing(people.list_accounts(door()))


@routes.post("/users", accounts.create, status=201)
def create(body: NewAccount) -> Account:
    """Create an account."""
    return accounts.create(door(), **asdict(body))


@routes.route("PATCH", "/users/<path:name>", accounts.change)
def change(name: str, body: AccountChange) -> Account:
    """Change an account. What is not given stays. Tasks that it may not keep go back."""
    wanted = accounts.AccountChange(body.roles, body.groups, body.processes, body.disabled)
    return accounts.change(door(), name, wanted, body.password)[0]


@routes.get("/tokens", people.list_tokens)
def list_tokens() -> Listing[people.Token]:
    """List the tokens."""
    return Listing(people.list_tokens(door()))


@routes.post("/tokens", tokens.create, status=201)
def create_token(body: NewToken) -> TokenSecret:
    """Create a token."""
    secret = tokens.create(
        door(),
        body.name,
        body.role,
        topics=body.topics or (),
        processes=body.processes or (),
        acts_as=body.acts_as,
        task_list=body.task_list,
    )
    return TokenSecret(body.name.strip(), secret)


@routes.route("DELETE", "/tokens/<path:name>", tokens.revoke)
def revoke_token(name: str) -> None:
    """Revoke a token. It stops working at once."""
    tokens.revoke(door(), name)


@routes.post("/reset-links", accounts.make_reset_link, status=201)
def reset_link(body: AccountName) -> ResetLink:
    """Make a link that sets an account's password: once, within 24 hours."""
    return ResetLink(accounts.make_reset_link(door(), body.name))
