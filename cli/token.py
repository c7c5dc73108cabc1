"""amends token"""

from typing import Any

import click

from amends.cli.support.environment import open_door
from amends.cli.support.output import as_json, print_json, print_table, say
from amends.engine.access.principals import Role
from amends.engine.operations import tokens
from amends.engine.views import people

command = click.Group()


@command.command()
@click.argument("name")
@click.option("--role", required=True, type=click.Choice([role.value for role in Role]))
@click.option("--topic", "topics", multiple=True, help="Only these topics' jobs. May be repeated.")
@click.option("--process", "processes", multiple=True, help="Only these. May be repeated.")
@click.option("--user", "acts_as", help="Act as this account, with no more than its rights.")
@click.option("--task-list", is_flag=True, help="For a task list: it may do tasks under any name.")
def create(name: str, role: str, **options: Any) -> None:
    """Create a token, and print it. It cannot be shown again."""
    with open_door(create=True) as door:
        say(tokens.create(door, name, role, **options) or "")


@command.command("list")
@as_json
def list_tokens(as_json: bool) -> None:
    """List the tokens."""
    with open_door() as door:
        found = people.list_tokens(door)
    if as_json:
        print_json(found)
        return
    print_table(
        ("Name", "Role", "Topics", "Processes", "Acts as", "Created"),
        [
            (
                t.name,
                t.role,
                t.topics or "all",
                t.processes or "all",
                "anyone, as a task list" if t.task_list else t.acts_as,
                t.created_at,
            )
            for t in found
        ],
        "There are no tokens.",
    )


@command.command()
@click.argument("name")
def revoke(name: str) -> None:
    """Revoke a token. It stops working at once."""
    with open_door() as door:
        tokens.revoke(door, name)
    say(f"{name} is revoked.")
