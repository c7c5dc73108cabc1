"""amends check"""

from pathlib import Path

import click

from amends.cli.modeling import model_files
from amends.cli.support.output import as_json
from amends.engine.settings import named_settings
from amends.engine.views import move_plan
from amends.engine.views.checks import Verdict, checked_offline, preview_of


@click.command()
@model_files.paths
@model_files.mark_executable
@click.option(
    "--report",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write an HTML page: what runs, which workers are needed, and what must be redrawn.",
)
@as_json
def command(
    paths: tuple[Path, ...], mark_executable: bool, report: Path | None, as_json: bool
) -> None:
    """Check models, decisions, forms, folders and zip files as one deployment, with no database.

    The exit code is 0 if they would deploy, and 1 if not.
    """
    checked, skipped = checked_offline(
        model_files.read(paths), named_settings(), mark_executable=mark_executable
    )
    preview = preview_of(checked, skipped)
    if report is not None:
        from amends.cli.modeling import move_report  # Slow to import, and seldom wanted.

        move_report.write(move_plan.of(checked), report)
    for name in preview.skipped:
        model_files.print_skipped(name)
    verdict = Verdict.of(preview.findings)
    model_files.print_verdict(verdict, as_json=as_json)
    if not verdict.would_deploy:
        raise SystemExit(1)
