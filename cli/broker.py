"""amends broker"""

import sys
from functools import partial

import click

from amends.cli.support import arguments
from amends.cli.support.environment import open_door
from amends.cli.support.output import as_json, print_json, print_table, say
from amends.engine.operations import broker_letters
from amends.engine.views.broker_letters import dead_letters, letter_body

command = click.Group()


@command.command()
@arguments.limit
@as_json
def dead(limit: int, as_json: bool) -> None:
    """List the replies and inbox messages that could not be taken, oldest first."""
    with open_door() as door:
        found = arguments.first_rows(partial(dead_letters, door), limit)
    if as_json:
        print_json(found)
    else:
        print_table(
            ("Number", "Kind", "From", "Case", "Came", "Why"),
            [(d.number, d.kind, d.source, d.case_id, d.at, d.cause) for d in found],
            "There are no dead letters.",
        )


@command.command()
@click.argument("number", type=click.IntRange(1, 2**63 - 1))
def body(number: int) -> None:
    """Print a dead letter's body. Into a file or a pipe, it goes byte for byte."""
    with open_door() as door:
        content = letter_body(door, number).content
    if sys.stdout.isatty():
        say(content.decode(errors="replace"))
    else:
        click.echo(content, nl=False)


@command.command("send-again")
@arguments.letter_number
@arguments.all_letters
def send_again(number: int | None, is_all: bool) -> None:
    """Take a dead letter again, as if it had just arrived. Exits with 1 if one is refused."""
    arguments.require_number_or_all(number, is_all)
    with open_door() as door:
        sent = broker_letters.send_again(door, number)
    say(f"Taken: {sent.taken}. Refused again: {sent.refused}.")
    if sent.refused:
        raise SystemExit(1)


@command.command()
@arguments.letter_number
@arguments.all_letters
def discard(number: int | None, is_all: bool) -> None:
    """Delete a dead letter for good."""
    arguments.require_number_or_all(number, is_all)
    with open_door() as door:
        say(f"Discarded: {broker_letters.discard(door, number)}")
