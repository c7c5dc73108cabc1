"""amends case erase, and its record."""

import click
from msgspec.structs import asdict

from amends.cli.support.arguments import find_case
from amends.cli.support.environment import open_door
from amends.cli.support.output import as_json, print_rows, say
from amends.engine.operations import steering
from amends.engine.views import cases


@click.command()
@click.argument("case")
@click.option("--reason", required=True, help="Why. It is kept, so name no person in it.")
@click.confirmation_option(prompt="The case can then be neither read nor undone. Erase it?")
def erase(case: str, reason: str) -> None:
    """Remove a finished case with all its data, for good."""
    with open_door() as door:
        steering.erase(door, case_id := find_case(door, case), reason)
    say(f"Case {case_id} is erased.")


@click.command()
@as_json
def erasures(as_json: bool) -> None:
    """List the cases that were erased on request."""
    with open_door() as door:
        rows = list(map(asdict, cases.erasures(door)))
    print_rows(
        rows, ("Id", "Process", "When", "By", "Why"), "No case has been erased.", as_json=as_json
    )
