import os
import sys
from collections import defaultdict
from itertools import product

import click

from benchmarks.features import (
    decisions,
    dialects,
    editor,
    forms,
    handlers,
    large_case,
    leading,
    library,
    many_cases,
    models,
    organisation,
    scenarios,
    spiff,
    start_up,
)
from benchmarks.features.site import DATABASES, new_site
from tests.support.postgres import temporary_postgres

AREAS = {
    "start-up": start_up,
    "models": models,
    "decisions": decisions,
    "scenarios": scenarios,
    "many-cases": many_cases,
    "large-case": large_case,
    "organisation": organisation,
    "dialects": dialects,
    "editor": editor,
    "forms": forms,
    "leading": leading,
    "handlers": handlers,
    "library": library,
    "spiff": spiff,
}


@click.command()
@click.argument("areas", nargs=-1, type=click.Choice(list(AREAS)))
@click.option("--database", "databases", multiple=True, type=click.Choice(DATABASES, False))
@click.option("--times", "factors", multiple=True, default=(1, 10), help="Of the usual size.")
def main(areas: tuple[str, ...], databases: tuple[str, ...], factors: tuple[int, ...]) -> None:
    """Prints a Markdown table, in milliseconds. The size that it names is the first of --times."""
    # An installed package has its bytecode. Without it, start-up would time the compiler.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    databases = databases or DATABASES
    scale = " / ".join(f"{times}×" for times in factors)  # noqa: RUF001
    print_row("Feature", "Interface", "Size", *(f"{each} {scale}" for each in databases))
    print_row(*["---"] * 3, *["---:"] * len(databases))
    with temporary_postgres(fsync=True) as postgres:
        for area in areas or AREAS:
            sizes, figures = {}, defaultdict(lambda: defaultdict(list))
            for database, times in product(databases, factors[: 1 if area == "start-up" else None]):
                print(f"{area}, {database}, {times} times", file=sys.stderr)
                with new_site(database, postgres) as site:
                    AREAS[area].measure(site, times)
                for *row, size, figure in site.figures:
                    sizes.setdefault(tuple(row), size)
                    figures[tuple(row)][database].append(figure)
            for row, size in sizes.items():
                print_row(*row, size, *(" / ".join(figures[row][each]) for each in databases))


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


main()
