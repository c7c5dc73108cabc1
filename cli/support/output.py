"""Tables for people, JSON for scripts. Users' text is never markup or a terminal's escape."""

import re
import shutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from itertools import zip_longest
from typing import Any

import click
import msgspec

from amends.client.values import encode

as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")

_GAP, _NARROWEST = "  ", 4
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
    from wcwidth import ljust, width, wrap

    if not (cells := [[_cell(value) for value in row] for row in rows]):
        say(empty)
        return
    table = [headings, *cells] if headings else cells
    widths = [max(map(width, column)) for column in zip(*table, strict=True)]
    if sys.stdout.isatty():
        _narrow(widths, headings, shutil.get_terminal_size().columns)
    lines = []
    for row in table:
        pairs = zip(row, widths, strict=True)
        folded = (wrap(cell, most) if width(cell) > most else [cell] for cell, most in pairs)
        lines += [
            _GAP.join(map(ljust, parts, widths)).rstrip()
            for parts in zip_longest(*folded, fillvalue="")
        ]
    click.echo("\n".join(lines))


def _narrow(widths: list[int], headings: Sequence[str], room: int) -> None:
    """The widest columns give way. An id stays in one piece, to be copied."""
    room -= len(_GAP) * (len(widths) - 1)
    others = sorted(range(len(widths)), key=widths.__getitem__, reverse=True)
    if "Id" in headings:
        room -= widths[others.pop(others.index(headings.index("Id")))]
    while others:
        share, column = max(room // len(others), _NARROWEST), others.pop()
        widths[column] = min(widths[column], share)
        room -= widths[column]


def format_time(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M %Z}"


def _cell(value: Any) -> str:
    if isinstance(value, datetime):
        return format_time(value)
    if isinstance(value, list | tuple):
        return ", ".join(map(_cell, value))
    return "" if value is None else printable(str(value))


def print_rows(
    rows: Sequence[Mapping[str, Any]], headings: Sequence[str], empty: str, *, as_json: bool
) -> None:
    """A heading for each of a row's values, in their order."""
    if as_json:
        print_json(rows)
    else:
        print_table(headings, [list(row.values()) for row in rows], empty)


def picked(row: object, *names: str) -> dict[str, Any]:
    return {name: getattr(row, name) for name in names}
