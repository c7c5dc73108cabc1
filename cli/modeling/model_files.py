"""What the commands for models share: reading and saving files, and printing what is found."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from amends.cli.support.output import print_json, printable, say
from amends.engine.views.checks import MAX_UNPACKED_BYTES, File, Finding, Verdict, is_deployable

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
_COPIES = ("node_modules", "target", "build")
"""Build tools fill these folders with second copies of the models."""
mark_executable = click.option(
    "--mark-executable", is_flag=True, help="Run the processes of a file that marks none."
)


def read(paths: Sequence[Path]) -> Iterator[File]:
    """A file goes by its name, unless another has the same."""
    paths = [file for path in paths for file in (_below(path) if path.is_dir() else [path])]
    names = Counter(path.name for path in paths)
    for path in paths:
        with path.open("rb") as stream:
            name = click.format_filename(path, shorten=names[path.name] == 1)
            yield File(name, stream.read(MAX_UNPACKED_BYTES + 1))


def _below(folder: Path) -> list[Path]:
    """Its models, decisions and forms, but not those of installed packages."""
    found: list[Path] = []
    for here, folders, names in os.walk(folder):
        folders[:] = sorted(
            name
            for name in folders
            if not (name.startswith(".") or name in _COPIES)
            and not Path(here, name, "pyvenv.cfg").exists()
        )
        found += (Path(here, name) for name in sorted(names) if is_deployable(name))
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
