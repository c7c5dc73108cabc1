"""amends test"""

import os
import traceback
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import click

from amends.cli.support.environment import checked_database, database_errors_in_plain_words
from amends.cli.support.output import printable, say
from amends.engine.testing.coverage import Coverage, RuleCoverage
from amends.engine.testing.databases import throwaway_database
from amends.engine.testing.decision_tests import Outcome, decision_test_files, run_decision_tests
from amends.engine.testing.failures import WhatIf
from amends.engine.testing.runner import Runner, ScenarioFailed
from amends.engine.testing.scenario import scenario_files
from amends.engine.testing.script_tests import run_script_tests, script_test_files


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--coverage", is_flag=True, help="List the elements and rules that no test reaches.")
@click.option("--failures", is_flag=True, help="Also fail each job, and cancel at each wait.")
@click.option("--postgres", metavar="URL", help="Run in a throw-away database on this server.")
def command(paths: tuple[Path, ...], coverage: bool, failures: bool, postgres: str | None) -> None:
    """Run every scenario.yaml, file of DMN test cases and script's unit test below each path.

    Scenarios run on a throw-away database and a virtual clock.
    """
    if postgres is not None and not checked_database(postgres, "--postgres").dialect.can_listen:
        raise click.ClickException("--postgres takes a postgresql:// URL.")
    scenarios: dict[Path, Path] = {}
    decision_tests: dict[Path, Path] = {}
    script_tests: dict[Path, Path] = {}
    fruitless = 0
    for path in paths:
        tests = {file.resolve(): file for file in decision_test_files(path)}
        scripted = {file.resolve(): file for file in script_test_files(path)}
        is_test_file = bool(tests or scripted) and path.is_file()
        found = {} if is_test_file else {file.resolve(): file for file in scenario_files(path)}
        if not (found or tests or scripted):
            fruitless += 1
            say(f"There is no scenario.yaml at or below {path}, and no file of test cases.")
        scenarios |= found
        decision_tests |= tests
        script_tests |= scripted
    elements: Coverage = {}
    rules = RuleCoverage()
    passed = failed = 0
    what_if = WhatIf() if failures else None
    for failure in chain(
        _run_files(decision_tests.values(), partial(run_decision_tests, coverage=rules)),
        _run_files(script_tests.values(), run_script_tests),
        _run_scenarios(list(scenarios.values()), postgres, elements, rules, what_if),
    ):
        passed, failed = passed + (failure is None), failed + (failure is not None)
        if failure is not None:
            say(f"FAILED {failure}\n")
    if coverage:
        _report(elements, "elements")
        _report(rules.tables, "rules")
    if what_if:
        _report_holes(what_if)
    say(f"{passed} passed, {failed} failed")
    if failed or fruitless or (what_if and what_if.holes):
        raise click.exceptions.Exit(1)


def _run_files(
    files: Iterable[Path], run: Callable[[Path], Iterable[Outcome]]
) -> Iterator[str | None]:
    for file in files:
        try:
            for place, failure in run(file):
                yield failure and f"{place}: {failure}"
        except Exception:  # A fault in Amends itself must not hide the other results.
            yield f"{file}\n{traceback.format_exc()}"


def _run_scenarios(
    files: list[Path],
    postgres: str | None,
    elements: Coverage,
    rules: RuleCoverage,
    what_if: WhatIf | None,
) -> Iterator[str | None]:
    if not files:
        return
    with database_errors_in_plain_words(), throwaway_database(postgres) as database:
        runner = Runner(database)
        runner.coverage, runner.rule_coverage = elements, rules
        for file in files:
            try:
                scenario = runner.run(file)
                if what_if:
                    what_if.explore(runner, file, scenario)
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


def _report_holes(what_if: WhatIf) -> None:
    for hole in what_if.holes.values():
        say(printable(f"HOLE {hole.process}: {hole.element}: {hole.effect}"))
        say(printable(f"  {hole.trigger} (after step {hole.after} of {hole.scenario})"))
    count = len(what_if.holes)
    say(f"{what_if.tried} failures tried, {count} hole{'s' * (count != 1)} found")
