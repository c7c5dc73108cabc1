"""amends case erase, and its record."""

import click

from amends.cli.support.arguments import find_case
from amends.cli.support.environment import open_engine, operator
from amends.cli.support.output import as_json, print_json, print_table, say
from amends.engine.retention.removal import erase_case
from amends.models.cases import removals


@click.command()
@click.argument("case")
@click.option("--reason", required=True, help="Why. It is kept, so name no person in it.")
@click.confirmation_option(prompt="The case can then be neither read nor undone. Erase it?")
def erase(case: str, reason: str) -> None:
    """Remove a finished case with all its data, for good."""
    with open_engine() as engine:
        case_id = find_case(engine, case)
        erase_case(engine, case_id, operator(), reason)
    say(f"Case {case_id} is erased.")


@click.command()
@as_json
def erasures(as_json: bool) -> None:
    """List the cases that were erased on request."""
    with open_engine() as engine, engine.reading() as reader:
        rows = removals.all_erasures(reader.connection)
    if as_json:
        print_json([row._asdict() for row in rows])
    else:
        print_table(("Id", "Process", "When", "By", "Why"), rows, "No case has been erased.")
