"""What the commands for models share: reading and saving files, and printing what is found."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from amends.cli.support.output import print_json, printable, say
from amends.engine.views.checks import File, Finding, Verdict, files_below, names_for, read_file

if TYPE_CHECKING:
    from amends.engine.views.terms import Deployment, Difference

EXISTING = click.Path(exists=True, dir_okay=False, path_type=Path)
paths = click.argument(
    "paths",
    metavar="PATH...",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, path_type=Path),
)
mark_executable = click.option(
    "--mark-executable", is_flag=True, help="Run the processes of a file that marks none."
)


def read(paths: Sequence[Path]) -> Iterator[File]:
    found = [file for path in paths for file in (_below(path) if path.is_dir() else [path])]
    for name, path in zip(names_for(found), found, strict=True):
        yield File(click.format_filename(name), read_file(path))


def _below(folder: Path) -> list[Path]:
    found = files_below(folder)
    if not found:
        raise click.ClickException(f"There is no .bpmn, .dmn or .form file in {str(folder)!r}.")
    return found


def print_findings(findings: Sequence[Finding], *, err: bool) -> None:
    for each in findings:
        say(printable(f"{each.severity.capitalize()}: {each.place}: {each.cause}"), err=err)
        if each.mend:
            say(printable(f"  {each.mend}"), err=err)


def print_verdict(verdict: Verdict, *, as_json: bool, err: bool = False) -> None:
    if as_json:
        print_json(verdict)
        return
    print_findings(verdict.findings, err=err)
    counts = Counter(each.severity for each in verdict.findings)
    found = ", ".join(f"{n} {kind}{'s' * (n > 1)}" for kind, n in sorted(counts.items()))
    outcome = "It would deploy" if verdict.would_deploy else "Nothing can be deployed"
    say(f"{outcome}: {found or 'no findings'}.", err=err)


def print_deployment(deployment: "Deployment") -> None:
    print_findings(deployment.warnings, err=True)
    for kind, versions_made in (("", deployment.processes), ("decision ", deployment.decisions)):
        for each in versions_made:
            outcome = "is deployed" if each.is_new else "is unchanged"
            outcome = "is no longer retired" if each.is_revived else outcome
            say(f"{kind}{each.key}: version {each.number} {outcome}")


def print_skipped(name: str) -> None:
    say(printable(f"Skipped {name}: it is no model or form."), err=True)


def print_differences(found: "Sequence[Difference]", *, as_json: bool) -> None:
    if as_json:
        print_json(found)
        return
    for each in found:
        say(f"{each.change} {each.kind} {each.element}: {each.label}")
        for setting, before, after in each.settings:
            say(f"    {setting}: {before or '(none)'} -> {after or '(none)'}")
    if not found:
        say("These versions run alike. At most their layout differs.")


def save(files: Sequence[File], folder: Path) -> None:
    contents = {folder / Path(each.name).name: each.content for each in files}
    for path in contents:
        if path.exists():
            raise click.ClickException(f"{str(path)!r} exists. Name another folder with --to.")
    folder.mkdir(parents=True, exist_ok=True)
    for path, content in contents.items():
        path.write_bytes(content)
        say(str(path))
