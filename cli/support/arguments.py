"""Arguments that the commands for daily work share."""

from collections.abc import Callable, Collection
from functools import wraps
from typing import IO, Any, TypeVar

import click
import msgspec

from amends.cli.support.output import say
from amends.client.values import decode
from amends.engine.door import Door
from amends.engine.errors import Conflict, Invalid
from amends.engine.views import cases
from amends.engine.views.rows import Cursor, Paged
from amends.engine.views.steps import Step
from amends.engine.views.terms import StepKind

reason = click.option("--reason", required=True, help="Why, for the history.")
limit = click.option("--limit", default=50, show_default=True, type=click.IntRange(1))


T = TypeVar("T")


def variables(function: Callable[..., None]) -> Callable[..., None]:
    """Gives the command `variables`, from NAME=TEXT and NAME:=JSON arguments and from a file."""

    @click.argument("assignments", nargs=-1, metavar="[NAME=TEXT | NAME:=JSON]...")
    @click.option("--variables", "file", type=click.File("rb"), help="A JSON object; - is stdin.")
    @wraps(function)
    def with_variables(assignments: tuple[str, ...], file: IO[bytes] | None, **others: Any) -> None:
        values = json_object("--variables", file.read()) if file else {}
        function(variables=values | dict(map(_assignment, assignments)), **others)

    return with_variables


def _assignment(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise Invalid(f"Write a variable as NAME=TEXT or NAME:=JSON, not {text!r:.80}.")
    if name.endswith(":"):
        return name[:-1], _json(
            f"The value of '{name[:-1]}'", value.encode(errors="surrogateescape")
        )
    return name, value


def json_object(option: str, content: bytes) -> dict[str, Any]:
    if not isinstance(values := _json(option, content), dict):
        raise Invalid(f'{option} takes a JSON object, such as {{"amount": 800}}.')
    return values


def _json(what: str, content: bytes) -> Any:
    try:
        return decode(content.decode("utf-8-sig"))
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Invalid(f"{what} is not JSON in UTF-8: {error}") from None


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
