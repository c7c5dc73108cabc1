"""Tables for people, JSON for scripts. Users' text is never markup or a terminal's escape."""

import re
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

import click
import msgspec

from amends.engine.runtime.values import encode

as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")

_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str, *, lines: bool = False) -> str:
    """Control characters are shown as JSON escapes them. With `lines`, line breaks stay."""
    return _UNSAFE.sub(lambda c: c[0] if lines and c[0] == "\n" else f"\\u{ord(c[0]):04x}", text)


def say(text: str, *, err: bool = False) -> None:
    click.echo(printable(text, lines=True), err=err)


def print_json(value: Any) -> None:
    # As bytes: JSON is UTF-8, whatever the terminal's encoding.
    click.echo(printable(msgspec.json.format(encode(value)).decode(), lines=True).encode())


def print_table(headings: Sequence[str], rows: Iterable[Sequence[Any]], empty: str = "") -> None:
    """Without headings, each row is a name and its value."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    if not (cells := [[Text(_cell(value)) for value in row] for row in rows]):
        say(empty)
        return
    names = headings or ("", "")
    # An id must stay in one piece, to be copied.
    columns = (Column(name, overflow="fold", no_wrap=name == "Id") for name in names)
    table = Table(*columns, box=None, pad_edge=False, show_header=bool(headings))
    for row in cells:
        table.add_row(*row)
    Console(width=None if sys.stdout.isatty() else 10_000).print(table)


def format_time(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M %Z}"


def _cell(value: Any) -> str:
    if isinstance(value, datetime):
        return format_time(value)
    if isinstance(value, list | tuple):
        return ", ".join(map(_cell, value))
    return "" if value is None else printable(str(value))
