"""Shows a model's form, and reads what was typed into it."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Any

from flask import request
from flask_babel import gettext as _

from amends.engine.errors import Invalid
from amends.engine.expressions import ExpressionError, to_text
from amends.engine.forms import Field, Form
from amends.engine.runtime.standalone import Standalone
from amends.webapp import formats, words

_LONG_TEXT = 200
_LONG_BOUND = 2**63


@dataclass
class Input:
    field: Field
    text: str
    error: str | None = None

    @property
    def name(self) -> str:
        return f"field.{self.field.id}"

    @property
    def is_long(self) -> bool:
        return (self.field.maxlength or 0) > _LONG_TEXT or "\n" in self.text


def inputs_of(form: Form | None, context: Standalone) -> list[Input]:
    """As the case fills them; or, if the form has been sent, as they were typed."""
    inputs = []
    for field in form.fields if form else ():
        each = Input(field, _as_text(field, _initial(field, context)))
        if request.method == "POST" and not field.readonly:
            each.text = request.form.get(each.name, "").replace("\r\n", "\n").strip()
        inputs.append(each)
    return inputs


def read(inputs: list[Input]) -> dict[str, Any]:
    """The form's own writable fields, and nothing else. Notes each fault at its input."""
    values = {}
    for each in inputs:
        if not each.field.readonly:
            try:
                values[each.field.id] = _value(each.field, each.text)
            except Invalid as fault:
                each.error = str(fault)
    if any(each.error for each in inputs):
        raise Invalid(_("Nothing is saved yet. Please check the marked fields."))
    return values


def whole_number(text: str) -> int:
    value = formats.read_number(text)
    if value != value.to_integral_value() or abs(value) >= _LONG_BOUND:
        raise Invalid(_("Write a whole number of up to 18 digits."))
    return int(value)


def _initial(field: Field, context: Standalone) -> Any:
    variables = context.variables
    if variables.get(field.id) is None and field.default is not None:
        # A default is a convenience: the task can be done without it.
        with suppress(ExpressionError):
            return field.default.evaluate(context)
    return variables.get(field.id)


def _as_text(field: Field, value: Any) -> str:
    if field.readonly:
        return words.field_value(field, value)
    text = to_text(value)
    is_number = isinstance(value, Decimal) or formats.PLAIN_NUMBER.fullmatch(text)
    if field.type in ("long", "decimal") and is_number:
        return formats.typed_number(Decimal(text))
    return text[: len("2000-01-01")] if field.type == "date" else text


def _value(field: Field, text: str) -> Any:
    if not text:
        if field.required:
            is_choice = field.type in ("enum", "boolean")
            raise Invalid(_("Choose one.") if is_choice else _("Fill this in."))
        return False if field.type == "boolean" else None
    match field.type:
        case "boolean":
            return _chosen(text, ("true", "false")) == "true"
        case "enum":
            return _chosen(text, tuple(field.choices))
        case "date":
            try:
                return date.fromisoformat(text).isoformat()
            except ValueError:
                raise Invalid(_("Write a date as year-month-day, such as 2030-12-24.")) from None
        case "long" | "decimal":
            number = whole_number(text) if field.type == "long" else formats.read_number(text)
            if field.min is not None and number < field.min:
                raise Invalid(_("The least is %(bound)s.", bound=formats.number(field.min)))
            if field.max is not None and number > field.max:
                raise Invalid(_("The most is %(bound)s.", bound=formats.number(field.max)))
            return number
    if field.minlength is not None and len(text) < field.minlength:
        raise Invalid(_("Write at least %(count)s characters.", count=field.minlength))
    if field.maxlength is not None and len(text) > field.maxlength:
        raise Invalid(_("Write at most %(count)s characters.", count=field.maxlength))
    return text


def _chosen(text: str, choices: tuple[str, ...]) -> str:
    if text not in choices:
        raise Invalid(_("Choose one."))
    return text
