"""What `check` and `deploy` share: the files that they are given, and how findings are printed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from amends.cli.support.output import print_json, printable, say
from amends.engine.views.checks import MAX_UNPACKED_BYTES, File, Finding, Verdict

paths = click.argument(
    "paths",
    metavar="FILE...",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
)
mark_executable = click.option(
    "--mark-executable", is_flag=True, help="Run the processes of a file that marks none."
)


def read(paths: Sequence[Path]) -> Iterator[File]:
    """A file goes by its name, unless another has the same."""
    names = Counter(path.name for path in paths)
    for path in paths:
        with path.open("rb") as stream:
            name = click.format_filename(path, shorten=names[path.name] == 1)
            yield File(name, stream.read(MAX_UNPACKED_BYTES + 1))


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


def print_skipped(name: str) -> None:
    say(printable(f"Skipped {name}: it is no model or form."), err=True)
