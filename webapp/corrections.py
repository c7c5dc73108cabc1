"""Variables that a lead types in: the case's own under their labels, and new ones by name."""

from collections.abc import Callable
from datetime import date
from decimal import Decimal
from typing import Any, NamedTuple

import msgspec
from flask import request
from flask_babel import gettext as _

from amends.client.values import decode
from amends.engine.errors import Invalid, Rejected
from amends.engine.forms.entries import FieldFault, FormRefused, Unreadable
from amends.engine.forms.fields import Field, FieldType, Form
from amends.engine.views.case_details import Correctable
from amends.engine.views.rows import Model
from amends.engine.views.terms import to_text
from amends.webapp import forms
from amends.webapp.presenting import formats, words

_MOST_OFFERED = 200
_LONGEST_OFFERED = 4000


class Row(NamedTuple):
    """A new variable."""

    name: str = ""
    kind: str = "text"
    text: str = ""


class Corrections:
    def __init__(self, subject: Correctable, only: str | None = None) -> None:
        self.subject, held = subject, subject.context.variables
        names = (
            [only]
            if only and only in held
            else [name for name in held if not _is_large(subject, name)]
        )
        fields = (_field_for(subject.model, name, held[name]) for name in names[:_MOST_OFFERED])
        self.filling = forms.Filling(Form(tuple(fields)), subject.context, autosaves=False)
        self.is_complete = only in held or len(self.filling.inputs) == len(held)
        self.rows = typed_rows()
        self.refused: list[str] = []
        """Faults that have no input to stand at."""

    def read(self) -> dict[str, Any]:
        """Only what was changed or added."""
        values, faults = {}, {}
        for each in self.filling:
            if each.name in self.filling.typed:
                value = values[each.field.id] = self._value_of(each)
                if isinstance(value, Unreadable):
                    faults[each.field.id] = FieldFault(each.field.path, value.advice)
        if faults:
            raise FormRefused(faults)
        for row in self.rows:
            if (name := row.name.strip()) in self.subject.context.variables and self.is_complete:
                raise Invalid(_("The case has “%(name)s” already. Correct it above.", name=name))
        return read_rows(values)

    def mark_faults(self, rejection: Rejected | None) -> None:
        self.filling.mark_faults(rejection)
        if isinstance(rejection, FormRefused):
            marked = {each.field.id for each in self.filling if each.error}
            self.refused = [
                f"{name}: {formats.translated(fault.advice)}"
                for name, fault in rejection.faults.items()
                if name not in marked
            ]

    def _value_of(self, each: forms.Input) -> Any:
        if each.field.type == "boolean":
            return each.text == "true"
        if isinstance(self.subject.context.variables[each.field.id], list | dict):
            try:
                return _json(each.text)
            except Invalid as fault:
                return Unreadable(*fault.args)
        value = self.filling.value_of(each)
        return "" if value is None and each.field.type == "string" else value


def typed_rows() -> list[Row]:
    columns = (request.form.getlist(f"variable.{part}") for part in Row._fields)
    return [Row(*cells) for cells in zip(*columns, strict=False)] or [Row()]


def read_rows(values: dict[str, Any]) -> dict[str, Any]:
    """Adds the new variables to these."""
    for row in typed_rows():
        name, text = row.name.strip(), row.text.replace("\r\n", "\n")
        if not name and text.strip():
            raise Invalid(_("Name the variable that is to be “%(value)s”.", value=text[:80]))
        if name in values:
            raise Invalid(_("“%(name)s” is given twice.", name=name))
        if name:
            readers: dict[str, Callable[[str], Any]] = {
                "number": lambda text: formats.read_number(text.strip()),
                "json": _json,
            }
            try:
                values[name] = readers.get(row.kind, str)(text)
            except Invalid as fault:
                raise Invalid(f"{name}: {fault}") from None
    return values


def _field_for(model: Model, name: str, value: Any) -> Field:
    """The model's own field decides the input only if that can show the present value."""
    own, label = model.fields.get(name), words.label_of(model, name)
    is_text = value is None or isinstance(value, str)
    if (
        own
        and own.type == "enum"
        and own.choices
        and (value is None or (is_text and value in own.choices))
    ):
        return Field(name, label, "enum", choices=own.choices)
    kind: FieldType = "string"
    if isinstance(value, bool):
        kind = "boolean"
    elif isinstance(value, int | Decimal):
        kind = "decimal"
    elif own and own.type in ("boolean", "long", "decimal", "date") and value is None:
        kind = own.type
    elif own and own.type == "date" and is_text and _is_day(value):
        kind = "date"
    return Field(
        name, label, kind, maxlength=_LONGEST_OFFERED if len(to_text(value)) > 80 else None
    )


def _is_day(text: str) -> bool:
    try:
        return date.fromisoformat(text).isoformat() == text
    except ValueError:
        return False


def _is_large(subject: Correctable, name: str) -> bool:
    return len(to_text(subject.context.variables[name])) > _LONGEST_OFFERED


def _json(text: str) -> Any:
    try:
        return decode(text)
    except (msgspec.DecodeError, ArithmeticError, RecursionError):
        raise Invalid(_('Write JSON, such as true, null, [1, 2] or {"a": "b"}.')) from None
