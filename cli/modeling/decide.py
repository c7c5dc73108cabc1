"""amends decide"""

from pathlib import Path
from typing import Any

import click

from amends.cli.support.output import picked, print_json
from amends.cli.support.variables import with_variables
from amends.engine.views.decision_files import load


@click.command()
@click.argument(
    "path", metavar="FILE", type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@click.argument("decision")
@with_variables
@click.option(
    "--explain", is_flag=True, help="Also print what it read, and the rules that matched."
)
def command(path: Path, decision: str, variables: dict[str, Any], explain: bool) -> None:
    """Evaluate a decision in a DMN file, by its id or name, and print the result as JSON.

    The variables can also be a JSON object, or a file that holds one. No database is needed.
    """
    evaluation = load(path).evaluate(decision, variables)
    print_json(picked(evaluation, "result", "inputs", "rules") if explain else evaluation.result)
