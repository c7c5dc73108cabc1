"""Many items at once, with a progress bar. Each is done or refused by itself."""

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import IO, Any, TypeVar

import click

from amends.cli.support.output import print_json, printable, say
from amends.engine.errors import Invalid, NeedsConfirmation, Rejected

R = TypeVar("R")
_BATCH = 200


T = TypeVar("T")


def lines_of(file: IO[bytes]) -> dict[int, str]:
    """By their numbers, without the empty ones."""
    try:
        lines = file.read().decode("utf-8-sig").split("\n")
    except UnicodeError as error:
        raise Invalid(f"The file is not UTF-8: {error}") from None
    return {number: line.strip() for number, line in enumerate(lines, 1) if line.strip()}


def execute(
    items: Mapping[str, T], do: Callable[[list[T]], Sequence[R | Rejected]], at_once: int = _BATCH
) -> dict[str, R | Rejected]:
    waiting, outcomes = list(items.values()), list[R | Rejected]()
    with click.progressbar(
        length=len(waiting), file=sys.stderr, show_pos=True, hidden=len(waiting) <= _BATCH
    ) as progress:
        for start in range(0, len(waiting), at_once):
            batch = waiting[start : start + at_once]
            outcomes += do(batch)
            progress.update(len(batch))
    return dict(zip(items, outcomes, strict=True))


def report(
    verb: str,
    outcomes: Mapping[str, R | Rejected],
    *,
    as_json: bool,
    cure: str = "",
    shown: Callable[[str, R], Any] = lambda name, _: name,
) -> None:
    """`cure` says how to confirm. The exit code is 1 if any was refused."""
    done = [shown(name, each) for name, each in outcomes.items() if not isinstance(each, Rejected)]
    refused = {
        name: f"{each}{cure if isinstance(each, NeedsConfirmation) else ''}"
        for name, each in outcomes.items()
        if isinstance(each, Rejected)
    }
    if as_json:
        print_json({verb: done, "refused": refused})
    else:
        for name, cause in refused.items():
            say(printable(f"{name}: {cause}"), err=True)
        say(f"{len(done)} {verb}, {len(refused)} refused")
    if refused:
        raise click.exceptions.Exit(1)
