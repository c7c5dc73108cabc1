"""Arguments that the commands for daily work share."""

from collections.abc import Callable, Collection
from typing import TypeVar

import click

from amends.cli.support.output import say
from amends.engine.door import Door
from amends.engine.errors import Conflict
from amends.engine.views import cases
from amends.engine.views.rows import Cursor, Paged
from amends.engine.views.steps import Step
from amends.engine.views.terms import StepKind

reason = click.option("--reason", required=True, help="Why, for the history.")
limit = click.option("--limit", default=50, show_default=True, type=click.IntRange(1))


T = TypeVar("T")


def find_case(door: Door, id_or_key: str) -> str:
    return cases.ids_of(door, [id_or_key])[0]


def first_rows(read_page: Callable[[Cursor], Paged[T]], most: int) -> list[T]:
    page = read_page(Cursor("", min(most, 2**30)))
    if page.has_more:
        say(f"There are more than {most}. Raise --limit to see them.", err=True)
    return page.rows


def find_step(
    door: Door, case: str, name: str | None, kinds: Collection[StepKind], how: str
) -> Step:
    """The one open step of these kinds with this element or number. `how` says how to name it."""
    rows = cases.steps(door, find_case(door, case), Cursor("", 2**30)).rows
    rows = [row for row in rows if row.kind in kinds]
    chosen = [row for row in rows if name in (None, row.element, str(row.step))]
    if len(chosen) != 1:
        choices = "".join(f"\n  {row.step}  {row.element}" for row in rows[:20])
        raise Conflict(f"Name one open step {how}:{choices}" if rows else "No such step is open.")
    return chosen[0]


letter_number = click.argument("number", required=False, type=click.IntRange(1, 2**63 - 1))
all_letters = click.option("--all", "is_all", is_flag=True, help="Every such dead letter.")


def require_number_or_all(number: int | None, is_all: bool) -> None:
    if is_all == (number is not None):
        raise click.UsageError("Give either a dead letter's number or --all.")
