"""CSV that a spreadsheet opens as it is meant, sent while it is still being read."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime
from decimal import Decimal
from itertools import chain
from typing import TypeAlias
from zoneinfo import ZoneInfo

from babel.numbers import get_decimal_symbol
from flask import Response, stream_with_context
from werkzeug.utils import secure_filename

from amends.webapp.presenting import formats

_CHUNK_CHARACTERS = 64 * 1024
_EXACT_DIGITS = 15
_LIKE_A_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r\n']")
_LIKE_A_NUMBER_OR_DATE = re.compile(r"\s*[.,(]?\d[\d\s.,:/%)eE+-]*")
_SHOWN_AS_TYPED = re.compile(r"0|[1-9][0-9]{0,10}")

Cell: TypeAlias = str | int | Decimal | date | None


def download(name: str, header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> Response:
    point, zone = get_decimal_symbol(formats.number_locale()), formats.zone()

    def chunks() -> Iterator[str]:
        # Without the mark, Excel reads the file in the code page of Windows.
        text = io.StringIO()
        text.write("\N{ZERO WIDTH NO-BREAK SPACE}")
        # Where the comma is the decimal mark, spreadsheets expect semicolons.
        writer = csv.writer(text, delimiter=";" if point == "," else ",", quoting=csv.QUOTE_ALL)
        for row in chain([header], rows):
            writer.writerow(_written(cell, point, zone) for cell in row)
            if text.tell() > _CHUNK_CHARACTERS:
                yield text.getvalue()
                text.seek(0)
                text.truncate()
        yield text.getvalue()

    response = Response(stream_with_context(chunks()), mimetype="text/csv")
    response.headers.set(
        "Content-Disposition", "attachment", filename=secure_filename(f"{name}.csv")
    )
    return response


def _written(cell: Cell, point: str, zone: ZoneInfo) -> str:
    match cell:
        case None:
            return ""
        case datetime():
            return f"{cell.astimezone(zone):%Y-%m-%d %H:%M:%S}"
        case date():
            return cell.isoformat()
        case int() | Decimal() if len(Decimal(cell).normalize().as_tuple().digits) > _EXACT_DIGITS:
            return f"'{cell}"  # As a number, it would be rounded.
        case int() | Decimal():
            return format(Decimal(cell), "f").replace(".", point)
    would_change = _LIKE_A_NUMBER_OR_DATE.fullmatch(cell) and not _SHOWN_AS_TYPED.fullmatch(cell)
    return f"'{cell}" if would_change or _LIKE_A_FORMULA.match(cell) else cell
