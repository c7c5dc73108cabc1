"""Variables on the command line."""

import os
from collections.abc import Callable
from functools import wraps
from typing import IO, Any

import click
import msgspec

from amends.client.values import decode
from amends.engine.errors import Invalid


def with_variables(function: Callable[..., None]) -> Callable[..., None]:
    """Gives the command `variables`, from NAME=TEXT, NAME:=JSON, a JSON object, or its file."""

    @click.argument("assignments", nargs=-1, metavar="[NAME=TEXT | NAME:=JSON]...")
    @click.option("--variables", "file", type=click.File("rb"), help="A JSON object; - is stdin.")
    @wraps(function)
    def run(assignments: tuple[str, ...], file: IO[bytes] | None, **others: Any) -> None:
        values = json_object("--variables", file.read()) if file else {}
        for each in assignments:
            values |= _assigned(each)
        function(variables=values, **others)

    return run


def _assigned(text: str) -> dict[str, Any]:
    if text.lstrip().startswith("{"):
        return json_object("The argument", text.encode(errors="surrogateescape"))
    if text == "-" or ("=" not in text and os.path.isfile(text)):  # noqa: PTH113 (a long text is no error)
        with click.open_file(text, "rb") as stream:
            return json_object(text, stream.read())
    name, equals, value = text.partition("=")
    if not equals:
        raise Invalid(f"Write a variable as NAME=TEXT or NAME:=JSON, not {text!r:.80}.")
    if name.endswith(":"):
        content = value.encode(errors="surrogateescape")
        return {name[:-1]: _json(f"The value of '{name[:-1]}'", content)}
    return {name: value}


def json_object(option: str, content: bytes) -> dict[str, Any]:
    if not isinstance(values := _json(option, content), dict):
        raise Invalid(f'{option} takes a JSON object, such as {{"amount": 800}}.')
    return values


def _json(what: str, content: bytes) -> Any:
    try:
        return decode(content.decode("utf-8-sig"))
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise Invalid(f"{what} is not JSON in UTF-8: {error}") from None
