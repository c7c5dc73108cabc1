"""amends test"""

import os
import traceback
from pathlib import Path

import click

from amends.cli.support.environment import checked_database, database_errors_in_plain_words
from amends.cli.support.output import say
from amends.engine.testing.coverage import Coverage
from amends.engine.testing.databases import throwaway_database
from amends.engine.testing.runner import Runner, ScenarioFailed
from amends.engine.testing.scenario import scenario_files


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--coverage", is_flag=True, help="List the elements that no scenario reaches.")
@click.option("--postgres", metavar="URL", help="Run in a throw-away database on this server.")
def command(paths: tuple[Path, ...], coverage: bool, postgres: str | None) -> None:
    """Run every scenario.yaml below each path, on a throw-away database and a virtual clock."""
    if postgres is not None and not checked_database(postgres, "--postgres").dialect.can_listen:
        raise click.ClickException("--postgres takes a postgresql:// URL.")
    files: dict[Path, Path] = {}
    passed = failed = fruitless = 0
    for path in paths:
        if not (found := {file.resolve(): file for file in scenario_files(path)}):
            fruitless += 1
            say(f"There is no scenario.yaml at or below {path}.")
        files |= found
    with database_errors_in_plain_words(), throwaway_database(postgres) as database:
        runner = Runner(database)
        for file in files.values():
            try:
                runner.run(file)
                passed += 1
            except ScenarioFailed as failure:
                failed += 1
                say(f"FAILED {failure}\n")
            except Exception:  # A fault in Amends itself must not hide the other results.
                failed += 1
                say(f"FAILED {file}\n{traceback.format_exc()}")
    if coverage:
        _report(runner.coverage)
    say(f"{passed} passed, {failed} failed")
    if failed or fruitless:
        raise click.exceptions.Exit(1)


def _report(coverage: Coverage) -> None:
    for (file, key), covered in sorted(coverage.items()):
        total = len(covered.labels)
        say(f"{key} ({os.path.relpath(file)}): {total - len(covered.missed)} of {total} elements")
        for name, label in covered.missed.items():
            say(f"  not reached: {name}" + (f" ({label})" if label != name else ""))
