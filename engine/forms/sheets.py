"""Reads CSV as spreadsheets save it, and gives each cell the type of its field in a form."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from decimal import Decimal
from itertools import islice
from typing import Any, Literal, NamedTuple

from amends.engine.errors import Invalid
from amends.engine.forms.fields import Field, Form

MAX_BYTES = 32 * 2**20

_OWN_COLUMNS = ("key", "id")
_ROWS_ABOVE_HEADER = 20
_BOOLEANS = dict.fromkeys(("true", "yes", "wahr", "ja", "1", "x"), True)
_BOOLEANS |= dict.fromkeys(("false", "no", "falsch", "nein", "0"), False)
_TOTALS = re.compile(r"((grand|sub)-?)?totals?|sum|(gesamt|zwischen|end)?summe|gesamt(ergebnis)?")
# What a spreadsheet saves for a formula that failed, and for a long number such as an account's.
_FORMULA_ERROR = re.compile(
    r"#(N/A|NV|(REF|BEZUG|VALUE|WERT|DIV/0|NUM|ZAHL|NULL|SPILL)!|NAME\?|#{2,})|(Err|Fehler):5\d\d"
)
_ROUNDED = re.compile(r"[0-9]([.,][0-9]+)?E\+[0-9]{2,3}")
_GROUPING = r"\s'\u2019"
_DATE = re.compile(r"(\d{1,4})([-./])(\d{1,2})\2(\d{1,4})(?:[ T]0?0:00(?::00)?)?")


class Spelling(NamedTuple):
    """What a file cannot say about itself."""

    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    dates: Literal["dmy", "mdy"] | None = None


class Row(NamedTuple):
    line: int
    key: str | None
    id: str | None
    values: dict[str, Any]


def read_sheet(content: bytes, form: Form | None, spelling: Spelling) -> Iterator[Row]:
    """Without a form, every column is a variable of text. Empty cells are left out."""
    text = _decoded(content, spelling.encoding)
    fields = [each for each in (form.fields if form else ()) if not each.readonly]
    known = {*_OWN_COLUMNS, *(_folded(name) for each in fields for name in (each.id, each.label))}
    delimiter, header_line, header = _header(text, known, has_form=form is not None)
    columns = [_column(name, fields if form else None) if name else None for name in header]
    for name, column in zip(header, columns, strict=True):
        if column and columns.count(column) > 1:
            raise Invalid(f"Line {header_line}: the column {name!r:.80} is there twice.")
    lines_by_id: dict[str, int] = {}
    for line, cells in _rows(text, delimiter):
        if line <= header_line:
            continue
        if list(filter(None, cells)) == list(filter(None, header)):
            raise Invalid(f"Line {line} repeats the header. Remove it.")
        row = _row(line, cells, columns, spelling)
        # The second would count as a repeat of the first, and start nothing.
        if row.id and (first := lines_by_id.setdefault(row.id, line)) != line:
            raise Invalid(f"Line {line}: the id {row.id!r:.80} is also that of line {first}.")
        yield row


def _decoded(content: bytes, encoding: str | None) -> str:
    if len(content) > MAX_BYTES:
        raise Invalid(f"The file is larger than {MAX_BYTES // 2**20} MB. Split it.")
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = content.decode(encoding or ("utf-16" if is_wide else "utf-8"))
    except (UnicodeError, LookupError) as error:
        cure = "Save it as CSV UTF-8, or name its encoding, such as --encoding cp1252."
        raise Invalid(f"The file cannot be read: {error}. {cure}") from None
    return text.removeprefix("\ufeff")


def _rows(text: str, delimiter: str, *, strict: bool = True) -> Iterator[tuple[int, list[str]]]:
    stream = io.StringIO(text, newline="")
    reader = csv.reader(stream, delimiter=delimiter, skipinitialspace=True, strict=strict)
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                yield reader.line_num, cells
    except csv.Error as error:
        raise Invalid(f"Line {reader.line_num}: {error}. Check its quotes.") from None


def _header(text: str, known: set[str], *, has_form: bool) -> tuple[str, int, list[str]]:
    """The first row, with any delimiter, that names the most columns. A title may be above it."""
    candidates = [
        (delimiter, line, cells)
        for delimiter in ",;\t|"
        for line, cells in islice(_rows(text, delimiter, strict=False), _ROWS_ABOVE_HEADER)
        if not cells[0].startswith("sep=")
    ]
    if not candidates:
        raise Invalid("The file is empty.")

    def rank(candidate: tuple[str, int, list[str]]) -> tuple[int, int, int]:
        _, line, cells = candidate
        return sum(_folded(cell) in known for cell in cells) * has_form, -line, len(cells)

    return max(candidates, key=rank)


def _column(name: str, fields: list[Field] | None) -> Field | str:
    """`fields` is None where there is no form."""
    by_id = {each.id: each for each in fields or ()}
    meant = _meant(name, {each.id: each.label for each in by_id.values()})
    if len(meant) > 1:
        raise Invalid(f"The column {name!r:.80} could be {' or '.join(meant)}. Name it by its id.")
    if meant:
        return by_id[meant[0]]
    if _folded(name) in _OWN_COLUMNS:
        return _folded(name)
    if fields is None:
        return Field(name, name, "string")
    names = ", ".join(dict.fromkeys((*_OWN_COLUMNS, *by_id)))
    raise Invalid(f"The start form has no field {name!r:.80}. Columns may be: {names}.")


def _meant(text: str, labels: dict[str, str]) -> list[str]:
    """The ids that the text could stand for, of fields or of choices."""
    if text in labels:
        return [text]
    folded = _folded(text)
    return [each for each, label in labels.items() if label == text] or [
        each for each, label in labels.items() if folded in (_folded(each), _folded(label))
    ]


def _row(line: int, cells: list[str], columns: list[Field | str | None], spelling: Spelling) -> Row:
    if _TOTALS.fullmatch(_folded(first := next(filter(None, cells))).rstrip(":")):
        raise Invalid(f"Line {line}: {first!r} looks like a row of totals. Remove it.")
    own: dict[str, str] = {}
    values: dict[str, Any] = {}
    for place, cell in enumerate(cells):
        column = columns[place] if place < len(columns) else None
        if not cell:
            continue
        if column is None:
            raise Invalid(f"Line {line}: {cell!r:.80} is in a column without a name.")
        if _FORMULA_ERROR.fullmatch(cell):
            raise Invalid(f"Line {line}: {cell!r:.80} is a spreadsheet's error, not a value.")
        if _ROUNDED.fullmatch(cell):
            cure = "Format its column so that all digits show, and check them."
            raise Invalid(f"Line {line}: {cell!r:.80} was rounded by the spreadsheet. {cure}")
        if isinstance(column, str):
            own[column] = cell
            continue
        holder = values
        for name in column.path[:-1]:
            holder = holder.setdefault(name, {})
        try:
            holder[column.path[-1]] = _typed(column, cell, spelling)
        except Invalid as fault:
            raise Invalid(f"Line {line}, {column.label}: {cell!r:.80} {fault}") from None
    return Row(line, own.get("key"), own.get("id"), values)


def _typed(field: Field, cell: str, spelling: Spelling) -> Any:
    match field.type:
        case "long" | "decimal":
            return _number(cell, spelling.decimal)
        case "date":
            return _date(cell, spelling.dates)
        case "boolean":
            if cell.casefold() not in _BOOLEANS:
                raise Invalid("is neither true nor false.")
            return _BOOLEANS[cell.casefold()]
        case "enum":
            return _choice(field, cell)
        case "list":
            return [_choice(field, each.strip()) for each in re.split("[,;]", cell)]
    return cell.replace("\r\n", "\n")


def _choice(field: Field, cell: str) -> str:
    if len(meant := _meant(cell, field.choices)) > 1:
        raise Invalid(f"could be {' or '.join(meant)}. Write the value, not its label.")
    return meant[0] if meant else cell


def _number(cell: str, decimal: str | None) -> Decimal:
    text, readings = cell.replace("\N{MINUS SIGN}", "-"), set()
    for mark in decimal or ".,":
        group = f"[{_GROUPING}{',' if mark == '.' else '.'}]"
        whole = rf"[0-9]{{1,40}}|[1-9][0-9]{{0,2}}({group}[0-9]{{3}}){{1,12}}"
        if re.fullmatch(rf"[-+]?({whole})([{mark}][0-9]{{1,40}})?", text):
            readings.add(Decimal(re.sub(group, "", text).replace(",", ".")))
    if len(readings) > 1:
        raise Invalid("can be read in two ways. Name the decimal mark: --decimal . or --decimal ,")
    if not readings:
        raise Invalid(f"is not a plain number, such as 1234{decimal or '.'}50.")
    return readings.pop()


def _date(cell: str, order: str | None) -> str:
    readings = set()
    if found := _DATE.fullmatch(cell):
        first, mark, second, third = found.groups()
        orders = {"dmy": (third, second, first), "mdy": (third, first, second)}
        likely = [order] if order else ["dmy"] if mark == "." else list(orders)
        for parts in (
            [(first, second, third)] if len(first) == 4 else map(orders.__getitem__, likely)
        ):
            with suppress(ValueError):
                if len(parts[0]) == 4:
                    readings.add(date(*map(int, parts)))
    if len(readings) > 1:
        raise Invalid("can be read in two ways. Name the order: --dates dmy or --dates mdy")
    if not readings:
        raise Invalid("is not a date with a year of four digits, such as 2030-12-24.")
    return readings.pop().isoformat()


def _folded(name: str) -> str:
    return "".join(name.casefold().replace("_", " ").split())
