"""amends message"""

from typing import Any

import click

from amends.cli.support.environment import open_door
from amends.cli.support.output import as_json, print_json, say
from amends.cli.support.variables import with_variables
from amends.engine.operations import messages

_OUTCOMES = {
    "delivered": "The message has reached case {}.",
    "started": "The message has started case {}.",
    "kept": "No case waits for this message yet, so it is kept.",
    "repeated": "A message with this id was sent before, so nothing has changed.",
}

command = click.Group()


@command.command()
@click.argument("name")
@click.option("--key", help="The business key, or the model's correlation key.")
@click.option("--id", "message_id", help="A second message with this id has no effect.")
@as_json
@with_variables
def send(
    name: str, key: str | None, message_id: str | None, as_json: bool, variables: dict[str, Any]
) -> None:
    """Send a message."""
    with open_door() as door:
        receipt = messages.send(door, name, key, variables, message_id)
    if as_json:
        print_json({"outcome": receipt.outcome, "case_id": receipt.case_id})
    else:
        say(_OUTCOMES[receipt.outcome].format(receipt.case_id))
