"""amends check"""

from datetime import UTC, datetime
from pathlib import Path

import click

from amends.cli.modeling import model_files
from amends.cli.support.output import as_json
from amends.engine.bpmn import ModelRefused
from amends.engine.deployment.checking import Verdict, check
from amends.engine.settings import named_settings


@click.command()
@model_files.paths
@model_files.mark_executable
@as_json
def command(paths: tuple[Path, ...], mark_executable: bool, as_json: bool) -> None:
    """Check models, forms and zip files as one deployment, without a database.

    The exit code is 0 if they would deploy, and 1 if not.
    """
    try:
        files = model_files.read(paths).files
        checked = check(files, named_settings(), datetime.now(UTC), mark_executable=mark_executable)
        verdict = Verdict.of(checked.findings)
    except ModelRefused as refused:
        verdict = Verdict.of(refused.findings)
    model_files.print_verdict(verdict, as_json=as_json)
    if not verdict.would_deploy:
        raise SystemExit(1)
