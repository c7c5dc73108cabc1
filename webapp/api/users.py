"""Accounts and tokens."""

from functools import partial
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from amends.webapp import accounts, tokens
from amends.webapp.accounts import MAX_PASSWORD_LENGTH, MIN_PASSWORD_LENGTH, Role
from amends.webapp.api.routing import Routes
from amends.webapp.api.shapes import Input, Items, Listing, Name, from_row, listing
from amends.webapp.api.writes import write_outside_cases
from amends.webapp.context import engine, user
from amends.webapp.permissions import Permission

routes = Routes("users")
Password = Annotated[str, Meta(min_length=MIN_PASSWORD_LENGTH, max_length=MAX_PASSWORD_LENGTH)]


class Account(Struct):
    name: str
    roles: list[Role]
    groups: list[str]
    disabled: bool
    has_password: bool
    is_external: Annotated[bool, Meta(description="It signs in through the identity provider.")]
    processes: Annotated[list[str] | None, Meta(description="Its limit. Null is none.")]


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


class TokenSecret(Struct):
    name: str
    secret: Annotated[str | None, Meta(description="Null in a repeated answer: it is not kept.")]


@routes.get("/users", Permission.SEE_USERS)
def index() -> Listing[Account]:
    """List the accounts."""
    return listing(from_row(Account, each) for each in accounts.list_users(engine().database))


@routes.post("/users", Permission.MANAGE_USERS, status=201)
def create(body: NewAccount) -> Account:
    """Create an account."""
    add = partial(accounts.create_user, engine().database, **asdict(body))
    return write_outside_cases(lambda: from_row(Account, add()), Account)


@routes.route("PATCH", "/users/<path:name>", Permission.MANAGE_USERS)
def change(name: str, body: AccountChange) -> Account:
    """Change an account. What is not given stays."""
    save = partial(accounts.change_user, engine().database, name, **asdict(body))
    return write_outside_cases(lambda: from_row(Account, save()), Account)


@routes.get("/tokens", Permission.SEE_USERS)
def list_tokens() -> Listing[tokens.Token]:
    """List the tokens."""
    return listing(tokens.list_tokens(engine().database))


@routes.post("/tokens", Permission.MANAGE_USERS, status=201)
def create_token(body: NewToken) -> TokenSecret:
    """Create a token."""

    def add() -> TokenSecret:
        secret = tokens.create_token(
            engine().database,
            body.name,
            body.role,
            topics=body.topics or (),
            processes=body.processes or (),
            acts_as=body.acts_as,
            by=user().name,
        )
        return TokenSecret(body.name.strip(), secret)

    return write_outside_cases(add, TokenSecret, lambda made: replace(made, secret=None))


@routes.route("DELETE", "/tokens/<path:name>", Permission.MANAGE_USERS)
def revoke_token(name: str) -> None:
    """Revoke a token. It stops working at once."""
    write_outside_cases(partial(tokens.revoke_token, engine().database, name))
