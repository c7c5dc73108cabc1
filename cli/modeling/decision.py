"""amends decision"""

from pathlib import Path
from typing import Any

import click

from amends.cli.modeling import model_files
from amends.cli.support.environment import open_door
from amends.cli.support.output import as_json, picked, print_json, print_rows, say
from amends.cli.support.variables import with_variables
from amends.engine.operations import decisions as choosing
from amends.engine.views import decision_replays, decisions

command = click.Group()
_decision = click.argument("decision")


@command.command("list")
@as_json
def list_decisions(as_json: bool) -> None:
    """List the decisions, each in its current version."""
    with open_door() as door:
        rows = [
            picked(e, "decision", "name", "version", "file_name") for e in decisions.current(door)
        ]
    headings = ("Decision", "Name", "Version", "File")
    print_rows(rows, headings, "No decision is deployed.", as_json=as_json)


@command.command()
@_decision
@as_json
def versions(decision: str, as_json: bool) -> None:
    """List a decision's versions."""
    with open_door() as door:
        rows = [
            picked(each, "version", "tag", "deployed_at", "deployed_by")
            | {"status": "current" if each.is_current else None}
            for each in decisions.versions(door, decision)
        ]
    print_rows(rows, ("Version", "Tag", "Deployed", "By", ""), "", as_json=as_json)


@command.command()
@_decision
@click.argument("old", type=int)
@click.argument("new", type=int)
@as_json
def diff(decision: str, old: int, new: int, as_json: bool) -> None:
    """Show what differs between two versions."""
    with open_door() as door:
        model_files.print_differences(decisions.compare(door, decision, old, new), as_json=as_json)


@command.command()
@_decision
@click.argument("version", type=int, required=False)
@click.option("--to", "folder", default=".", type=click.Path(file_okay=False, path_type=Path))
def download(decision: str, version: int | None, folder: Path) -> None:
    """Save a version's file and those that it imports. No file is overwritten."""
    with open_door() as door:
        model_files.save(decisions.files(door, decision, version), folder)


@command.command("make-current")
@_decision
@click.argument("version", type=int)
def make_current(decision: str, version: int) -> None:
    """Have cases use this version, running ones too."""
    with open_door() as door:
        choosing.make_current(door, decision, version)
        dependents = decisions.dependents(door, decision)
    say(f"Cases now use version {version} of {decision}.")
    if dependents:
        say(f"These hold their own copy of it, and are unchanged: {', '.join(dependents)}")


@command.command()
@_decision
@with_variables
@click.option("--version", type=int, help="By default, the current one.")
def evaluate(decision: str, variables: dict[str, Any], version: int | None) -> None:
    """Evaluate a deployed decision outside any case, and print the outcome as JSON."""
    with open_door() as door:
        print_json(decisions.evaluate(door, decision, variables, version))


@command.command()
@_decision
@click.argument("paths", metavar="[FILE]...", nargs=-1, type=model_files.EXISTING)
@click.option("--version", type=int, help="A deployed version, in place of files.")
@click.option("--last", default=decision_replays.DEFAULT_REPLAYED, show_default=True)
@as_json
def replay(
    decision: str, paths: tuple[Path, ...], version: int | None, last: int, as_json: bool
) -> None:
    """See which of the latest real evaluations would come out differently. Nothing is changed."""
    if bool(paths) == (version is not None):
        raise click.UsageError("Give either files or --version.")
    with open_door() as door:
        if version is None:
            found = decision_replays.of_files(door, decision, model_files.read(paths), last)
        else:
            found = decision_replays.of_version(door, decision, version, last)
    if as_json:
        print_json(found)
        return
    say(f"{found.different} of {found.replayed} results differ, and {found.failed} would fail.")
    for each in found.causes:
        before, after = (
            ", ".join(map(str, n)) or "none" for n in (each.rules_before, each.rules_after)
        )
        why = f"{each.table}: rule {before} in version {each.version}, now rule {after}"
        say(f"{each.count:>7}  {why if each.table else 'a formula, a type or a hit policy'}")
    if found.read_from_cases:
        say(f"Read from the cases as they are now: {', '.join(found.read_from_cases)}")
    if found.is_cut_short:
        say("Time ran out before the older ones were replayed.")
