"""amends webhook"""

from functools import partial

import click
from msgspec.structs import astuple

from amends.cli.support import arguments
from amends.cli.support.environment import open_door
from amends.cli.support.output import as_json, print_json, print_table, say
from amends.engine.operations import webhooks
from amends.engine.views.webhooks import backlogs, dead_letters

command = click.Group()


@command.command("list")
@as_json
def list_webhooks(as_json: bool) -> None:
    """List the webhooks, with how many events wait and how many are dead letters."""
    with open_door() as door:
        found = backlogs(door)
    if as_json:
        print_json(found)
    else:
        headings = "Webhook", "In the settings", "Waiting", "Dead letters"
        print_table(headings, map(astuple, found), "The settings name no webhook.")


@command.command()
@click.argument("webhook", required=False)
@arguments.limit
@as_json
def dead(webhook: str | None, limit: int, as_json: bool) -> None:
    """List the events that have used up their attempts, oldest first."""
    with open_door() as door:
        found = arguments.first_rows(partial(dead_letters, door, webhook), limit)
    if as_json:
        print_json(found)
    else:
        print_table(
            ("Webhook", "Number", "Type", "Case", "Step", "Failed", "Why"),
            [
                (d.webhook, d.number, d.type, d.case_id, d.element_name, d.failed_at, d.cause)
                for d in found
            ],
            "There are no dead letters.",
        )


@command.command("send-again")
@click.argument("webhook")
@arguments.letter_number
@arguments.all_letters
def send_again(webhook: str, number: int | None, is_all: bool) -> None:
    """Give a dead letter a new set of attempts. A running node sends it."""
    arguments.require_number_or_all(number, is_all)
    with open_door() as door:
        say(f"To be sent again: {webhooks.send_again(door, webhook, number)}")


@command.command()
@click.argument("webhook")
@arguments.letter_number
@arguments.all_letters
def discard(webhook: str, number: int | None, is_all: bool) -> None:
    """Never send a dead letter. Its event stays in the feed."""
    arguments.require_number_or_all(number, is_all)
    with open_door() as door:
        say(f"Discarded: {webhooks.discard(door, webhook, number)}")
