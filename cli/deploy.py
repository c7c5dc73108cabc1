"""amends deploy"""

from pathlib import Path

import click

from amends.cli.environment import open_engine, operator
from amends.cli.output import as_json, print_json, printable, say
from amends.engine.deployment import File


@click.command()
@click.argument(
    "paths",
    metavar="FILE...",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
)
@as_json
def command(paths: tuple[Path, ...], as_json: bool) -> None:
    """Deploy models: all of them, or none. A changed file makes a new version."""
    files = [File(path.name, path.read_bytes()) for path in paths]
    with open_engine(create=True) as engine:
        deployment = engine.deploy(files, operator())
    if as_json:
        print_json(deployment)
        return
    for warning in deployment.warnings:
        say(printable(f"Warning: {warning}"), err=True)
    for each in deployment.processes:
        say(f"{each.key}: version {each.number} {'is deployed' if each.is_new else 'is unchanged'}")
