"""Variables that a lead types in without a form: a name, a kind and a value in each row."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any, NamedTuple

import msgspec
from flask import request
from flask_babel import gettext as _

from amends.client.values import decode, encode
from amends.engine.errors import Invalid
from amends.webapp.presenting import formats


class Row(NamedTuple):
    name: str = ""
    kind: str = ""
    """Empty for the kind that the variable has now."""
    text: str = ""


def row_for(name: str, value: Any) -> Row:
    kind = _kind_of(value)
    if kind == "number":
        return Row(name, kind, formats.typed_number(value))
    return Row(name, kind, (value or "") if kind == "text" else encode(value).decode())


def typed_rows(otherwise: Row | None = None) -> list[Row]:
    columns = (request.form.getlist(f"variable.{part}") for part in Row._fields)
    return [Row(*cells) for cells in zip(*columns, strict=False)] or [otherwise or Row()]


def read(current: Mapping[str, Any]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for row in typed_rows():
        name, text = row.name.strip(), row.text.replace("\r\n", "\n")
        if not name and text.strip():
            raise Invalid(_("Name the variable that is to be “%(value)s”.", value=text[:80]))
        if name in values:
            raise Invalid(_("“%(name)s” is given twice.", name=name))
        if name:
            try:
                values[name] = _value(row.kind or _kind_of(current.get(name)), text)
            except Invalid as fault:
                raise Invalid(f"{name}: {fault}") from None
    return values


def _kind_of(value: Any) -> str:
    if isinstance(value, bool | list | dict):
        return "json"
    return "number" if isinstance(value, int | Decimal) else "text"


def _value(kind: str, text: str) -> Any:
    if kind == "number":
        return formats.read_number(text.strip())
    if kind != "json":
        return text
    try:
        return decode(text)
    except (msgspec.DecodeError, ArithmeticError, RecursionError):
        raise Invalid(_('Write JSON, such as true, null, [1, 2] or {"a": "b"}.')) from None
