"""Arguments that the commands for daily work share."""

from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import IO, Any

import click
import msgspec

from amends.cli.support.output import say
from amends.client.values import decode
from amends.engine.engine import Engine
from amends.engine.errors import Conflict, Invalid, NotFound
from amends.engine.runtime.names import checked_name
from amends.models.cases import case_lookup
from amends.models.db.paging import Cursor, Page
from amends.models.db.schema import Record

reason = click.option("--reason", required=True, help="Why, for the history.")
limit = click.option("--limit", default=50, show_default=True, type=click.IntRange(1))


def variables(function: Callable[..., None]) -> Callable[..., None]:
    """Gives the command `variables`, from NAME=TEXT and NAME:=JSON arguments and from a file."""

    @click.argument("assignments", nargs=-1, metavar="[NAME=TEXT | NAME:=JSON]...")
    @click.option("--variables", "file", type=click.File("rb"), help="A JSON object; - is stdin.")
    @wraps(function)
    def with_variables(assignments: tuple[str, ...], file: IO[bytes] | None, **others: Any) -> None:
        values = _json("--variables", file.read()) if file else {}
        if not isinstance(values, dict):
            raise Invalid('--variables takes a JSON object, such as {"amount": 800}.')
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


def _json(what: str, content: bytes) -> Any:
    try:
        return decode(content.decode("utf-8-sig"))
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Invalid(f"{what} is not JSON in UTF-8: {error}") from None


def find_case(engine: Engine, id_or_key: str) -> str:
    return find_cases(engine, [id_or_key])[0]


def find_cases(engine: Engine, ids_or_keys: Iterable[str]) -> list[str]:
    names = [checked_name("A case's id or key", each) for each in ids_or_keys]
    with engine.reading() as reader:
        ids = case_lookup.existing(reader.connection, names)
        by_key = case_lookup.with_keys(reader.connection, set(names) - ids)
    return [name if name in ids else _only_one(name, by_key.get(name, [])) for name in names]


def _only_one(key: str, found: Sequence[Record]) -> str:
    if not found:
        raise NotFound(f"No case has the id or key '{key}'.")
    if len(found) > 1:
        choices = "".join(f"\n  {row.id}  {row.process_key}, {row.state}" for row in found[:20])
        raise Conflict(f"Several cases have the key '{key}'. Name one by its id:{choices}")
    return str(found[0].id)


def first_rows(read_page: Callable[[Cursor], Page], most: int) -> Sequence[Record]:
    page = read_page(Cursor("", min(most, 2**30)))
    if page.has_more:
        say(f"There are more than {most}. Raise --limit to see them.", err=True)
    return page.rows
