"""amends proposal"""

from functools import partial

import click

from amends.cli.support import arguments, bulk
from amends.cli.support.environment import open_door
from amends.cli.support.output import as_json, print_json, print_table
from amends.client.values import encode
from amends.engine.operations.proposals import confirm, decline
from amends.engine.views import proposals

command = click.Group()
_ids = click.argument("ids", metavar="ID...", nargs=-1, required=True)


@command.command("list")
@arguments.limit
@as_json
def list_proposals(limit: int, as_json: bool) -> None:
    """List the changes that wait for a second lead, oldest first."""
    with open_door() as door:
        found = arguments.first_rows(partial(proposals.find, door), limit)
    if as_json:
        print_json(found)
        return
    rows = [
        (each.id, each.process, each.business_key, _what(each), each.proposed_by, each.reason)
        for each in found
    ]
    print_table(("Id", "Process", "Key", "Change", "By", "Why"), rows, "No change waits.")


@command.command("confirm")
@_ids
@as_json
def confirm_changes(ids: tuple[str, ...], as_json: bool) -> None:
    """Make these changes."""
    with open_door() as door:
        outcomes = bulk.execute({each: each for each in ids}, partial(confirm, door))
    bulk.report("confirmed", outcomes, as_json=as_json)


@command.command("decline")
@_ids
@click.option("--reason", help="Why, for the history.")
@as_json
def decline_changes(ids: tuple[str, ...], reason: str | None, as_json: bool) -> None:
    """Decline these changes."""
    with open_door() as door:
        outcomes = bulk.execute(
            {each: each for each in ids}, lambda some: decline(door, some, reason)
        )
    bulk.report("declined", outcomes, as_json=as_json)


def _what(change: proposals.Proposal) -> str:
    acts = {
        "correction": "correct",
        "resolution": f"{change.action} {change.element}",
        "move": f"move from {change.element} to {change.to}",
        "migration": f"migrate from version {change.source} to {change.target}",
    }
    values = (
        f"{name}: {encode(change.seen.get(name)).decode()} -> {encode(value).decode():.200}"
        for name, value in change.variables.items()
    )
    return " ".join([acts[change.kind], *values])
