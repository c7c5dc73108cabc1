"""amends test"""

import os
import traceback
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import click

from amends.cli.support.environment import checked_database, database_errors_in_plain_words
from amends.cli.support.output import say
from amends.engine.testing.coverage import Coverage, RuleCoverage
from amends.engine.testing.databases import throwaway_database
from amends.engine.testing.decision_tests import decision_test_files, run_decision_tests
from amends.engine.testing.runner import Runner, ScenarioFailed
from amends.engine.testing.scenario import scenario_files


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--coverage", is_flag=True, help="List the elements and rules that no test reaches.")
@click.option("--postgres", metavar="URL", help="Run in a throw-away database on this server.")
def command(paths: tuple[Path, ...], coverage: bool, postgres: str | None) -> None:
    """Run every scenario.yaml, and every file of DMN test cases, below each path.

    Scenarios run on a throw-away database and a virtual clock.
    """
    if postgres is not None and not checked_database(postgres, "--postgres").dialect.can_listen:
        raise click.ClickException("--postgres takes a postgresql:// URL.")
    scenarios: dict[Path, Path] = {}
    decision_tests: dict[Path, Path] = {}
    fruitless = 0
    for path in paths:
        tests = {file.resolve(): file for file in decision_test_files(path)}
        is_test_file = bool(tests) and path.is_file()
        found = {} if is_test_file else {file.resolve(): file for file in scenario_files(path)}
        if not (found or tests):
            fruitless += 1
            say(f"There is no scenario.yaml at or below {path}, and no file of test cases.")
        scenarios |= found
        decision_tests |= tests
    elements: Coverage = {}
    rules = RuleCoverage()
    passed = failed = 0
    for failure in chain(
        _run_decision_tests(decision_tests.values(), rules),
        _run_scenarios(list(scenarios.values()), postgres, elements, rules),
    ):
        passed, failed = passed + (failure is None), failed + (failure is not None)
        if failure is not None:
            say(f"FAILED {failure}\n")
    if coverage:
        _report(elements, "elements")
        _report(rules.tables, "rules")
    say(f"{passed} passed, {failed} failed")
    if failed or fruitless:
        raise click.exceptions.Exit(1)


def _run_decision_tests(files: Iterable[Path], rules: RuleCoverage) -> Iterator[str | None]:
    for file in files:
        try:
            for place, failure in run_decision_tests(file, rules):
                yield failure and f"{place}: {failure}"
        except Exception:  # A fault in Amends itself must not hide the other results.
            yield f"{file}\n{traceback.format_exc()}"


def _run_scenarios(
    files: list[Path], postgres: str | None, elements: Coverage, rules: RuleCoverage
) -> Iterator[str | None]:
    if not files:
        return
    with database_errors_in_plain_words(), throwaway_database(postgres) as database:
        runner = Runner(database)
        runner.coverage, runner.rule_coverage = elements, rules
        for file in files:
            try:
                runner.run(file)
                yield None
            except ScenarioFailed as failure:
                yield str(failure)
            except Exception:
                yield f"{file}\n{traceback.format_exc()}"


def _report(coverage: Coverage, unit: str) -> None:
    for (file, key), covered in sorted(coverage.items()):
        total = len(covered.labels)
        say(f"{key} ({os.path.relpath(file)}): {total - len(covered.missed)} of {total} {unit}")
        for name, label in covered.missed.items():
            say(f"  not reached: {name}" + (f" ({label})" if label != name else ""))
