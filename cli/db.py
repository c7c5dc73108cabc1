"""amends db"""

import click

from amends.cli.environment import describe, open_database
from amends.cli.output import say

command = click.Group()


@command.command()
def upgrade() -> None:
    """Bring the schema up to this release, or create it."""
    with open_database(create=True, upgrade=True) as database:
        say(f"The schema of {describe(database)} is up to date.")
