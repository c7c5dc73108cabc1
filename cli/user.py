"""amends user"""

import sys

import click

from amends.cli.support.environment import open_door
from amends.cli.support.output import as_json, picked, print_json, print_table, say
from amends.engine.access.principals import ACCOUNT_ROLES
from amends.engine.operations import accounts
from amends.engine.views import people

command = click.Group()

_roles = click.option(
    "--role",
    "roles",
    multiple=True,
    type=click.Choice([role.value for role in ACCOUNT_ROLES]),
    help="May be repeated.",
)
_groups = click.option("--group", "groups", multiple=True, help="May be repeated.")


@command.command()
@click.argument("name")
@_roles
@_groups
@click.option("--no-password", is_flag=True, help="The account cannot sign in with a password.")
def add(name: str, roles: tuple[str, ...], groups: tuple[str, ...], no_password: bool) -> None:
    """Create an account. Its password is asked for, or read from standard input."""
    if not roles:
        raise click.UsageError("Give at least one --role.")
    with open_door(create=True) as door:
        secret = None if no_password else _read_password()
        user = accounts.create(door, name, roles, groups, password=secret)
    say(f"{user.name} is added.")


@command.command("list")
@as_json
def list_users(as_json: bool) -> None:
    """List the accounts."""
    with open_door() as door:
        users = people.list_accounts(door)
    if as_json:
        fields = "name", "roles", "groups", "disabled", "has_password"
        print_json([picked(user, *fields) for user in users])
        return
    rows = [(u.name, u.roles, u.groups, "disabled" if u.disabled else "active") for u in users]
    print_table(("Name", "Roles", "Groups", "State"), rows, "There are no accounts.")


@command.command()
@click.argument("name")
def password(name: str) -> None:
    """Set a password, which is asked for or read from standard input. Ends the user's sessions."""
    with open_door() as door:
        user, _returned = accounts.change(door, name, accounts.AccountChange(), _read_password())
    say(f"The password of {user.name} is set.")


@command.command()
@click.argument("name")
@_roles
@_groups
@click.option("--no-groups", is_flag=True, help="Take the user out of all groups.")
@click.option("--disable/--enable", "disabled", default=None)
def change(
    name: str,
    roles: tuple[str, ...],
    groups: tuple[str, ...],
    no_groups: bool,
    disabled: bool | None,
) -> None:
    """Replace an account's roles or groups, or disable it. What is not given stays."""
    if groups and no_groups:
        raise click.UsageError("Give --group or --no-groups, not both.")
    if not (roles or groups or no_groups) and disabled is None:
        raise click.UsageError("Say what to change.")
    wanted = accounts.AccountChange(
        roles or None, () if no_groups else groups or None, None, disabled
    )
    with open_door() as door:
        user, returned = accounts.change(door, name, wanted)
    say(f"{user.name} is changed.")
    if returned:
        say(f"Tasks that went back to their groups: {returned}")


def _read_password() -> str:
    if sys.stdin.isatty():
        return str(click.prompt("Password", hide_input=True, confirmation_prompt=True))
    return sys.stdin.readline().rstrip("\r\n")
