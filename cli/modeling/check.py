"""amends check"""

from pathlib import Path

import click

from amends.cli.modeling import model_files
from amends.cli.support.output import as_json
from amends.engine.settings import named_settings
from amends.engine.views.checks import Verdict, check_offline


@click.command()
@model_files.paths
@model_files.mark_executable
@as_json
def command(paths: tuple[Path, ...], mark_executable: bool, as_json: bool) -> None:
    """Check models, decisions, forms and zip files as one deployment, without a database.

    The exit code is 0 if they would deploy, and 1 if not.
    """
    preview = check_offline(
        model_files.read(paths), named_settings(), mark_executable=mark_executable
    )
    for name in preview.skipped:
        model_files.print_skipped(name)
    verdict = Verdict.of(preview.findings)
    model_files.print_verdict(verdict, as_json=as_json)
    if not verdict.would_deploy:
        raise SystemExit(1)
