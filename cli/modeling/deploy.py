"""amends deploy"""

from pathlib import Path

import click

from amends.cli.modeling import model_files
from amends.cli.support.environment import open_door
from amends.cli.support.output import as_json, print_json
from amends.engine.operations import versions
from amends.engine.views.terms import ModelRefused, Verdict


@click.command()
@model_files.paths
@model_files.mark_executable
@as_json
def command(paths: tuple[Path, ...], mark_executable: bool, as_json: bool) -> None:
    """Deploy models, decisions, forms, folders and zip files: all of them, or none.

    A changed file makes a new version.
    """
    try:
        with open_door(create=True) as door:
            files, on_skip = model_files.read(paths), model_files.print_skipped
            deployment = versions.deploy(
                door, files, mark_executable=mark_executable, on_skip=on_skip
            )
    except ModelRefused as refused:
        model_files.print_verdict(Verdict.of(refused.findings), as_json=as_json, err=True)
        raise SystemExit(1) from None
    if as_json:
        print_json(deployment)
    else:
        model_files.print_deployment(deployment)
