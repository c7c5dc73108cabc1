"""amends db"""

from contextlib import closing

import click

from amends.cli.support.environment import checked_database, describe, open_database
from amends.cli.support.output import say
from amends.migrations import UnfitDatabase, to_postgres, upgrades
from amends.models.db.database import Database

command = click.Group()


@command.command()
@click.option("--finish", is_flag=True, help="Once all nodes are new: shut out the older release.")
def upgrade(finish: bool) -> None:
    """Bring the schema up to this release, or create it."""

    def prepare(database: Database) -> None:
        upgrades.upgrade(database, say)
        if finish:
            upgrades.finish(database, say)

    with open_database(create=True, prepare=prepare) as database:
        say(f"The schema of {describe(database)} is up to date.")
        if not upgrades.is_finished(database):
            say("Replace the nodes one by one, and then run: amends db upgrade --finish")


@command.command()
@click.argument("url")
def move(url: str) -> None:
    """Move everything from SQLite to the empty PostgreSQL database at URL. Stop all nodes first."""
    with open_database() as source, closing(checked_database(url, "URL")) as target:
        if not source.is_sqlite or target.is_sqlite:
            raise click.ClickException(
                "This moves the SQLite file in AMENDS_DATABASE_URL to a postgresql:// URL."
            )
        try:
            counts = to_postgres.move(source, target)
        except (ValueError, UnfitDatabase) as error:
            raise click.ClickException(str(error)) from None
        say(f"Moved to {describe(target)}. Cases: {counts['cases']:,}.")
        say("Set AMENDS_DATABASE_URL to it, and start the nodes.")
