"""amends token"""

import click

from amends.cli.support.environment import open_database, operator
from amends.cli.support.output import as_json, print_json, print_table, say
from amends.webapp import tokens
from amends.webapp.accounts import Role

command = click.Group()


@command.command()
@click.argument("name")
@click.option("--role", required=True, type=click.Choice([role.value for role in Role]))
@click.option("--topic", "topics", multiple=True, help="Only these topics' jobs. May be repeated.")
@click.option("--process", "processes", multiple=True, help="Only these. May be repeated.")
@click.option("--user", help="Do tasks as this account.")
def create(
    name: str, role: str, topics: tuple[str, ...], processes: tuple[str, ...], user: str | None
) -> None:
    """Create a token, and print it. It cannot be shown again."""
    with open_database(create=True) as database:
        secret = tokens.create_token(
            database, name, role, topics=topics, processes=processes, acts_as=user, by=operator()
        )
    say(secret)


@command.command("list")
@as_json
def list_tokens(as_json: bool) -> None:
    """List the tokens."""
    with open_database() as database:
        found = tokens.list_tokens(database)
    if as_json:
        print_json(found)
        return
    print_table(
        ("Name", "Role", "Topics", "Processes", "Acts as", "Created"),
        [
            (t.name, t.role, t.topics or "all", t.processes or "all", t.acts_as, t.created_at)
            for t in found
        ],
        "There are no tokens.",
    )


@command.command()
@click.argument("name")
def revoke(name: str) -> None:
    """Revoke a token. It stops working at once."""
    with open_database() as database:
        tokens.revoke_token(database, name)
    say(f"{name} is revoked.")
