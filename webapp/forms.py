"""Shows a model's form, and reads what was typed into it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from babel import numbers
from flask import request
from flask_babel import gettext as _

from amends.client.values import encode
from amends.engine.errors import Invalid
from amends.engine.expressions.standalone import Standalone
from amends.engine.forms import validation
from amends.engine.forms.fields import Field, Form
from amends.webapp import drafts
from amends.webapp.presenting import field_texts, formats

_LONG_TEXT = 200


@dataclass
class Input:
    field: Field
    text: str
    is_json: bool
    """A choice in a Camunda Form need not be text, so it travels as JSON."""
    error: str | None = None

    @property
    def name(self) -> str:
        return f"field.{self.field.id}"

    @property
    def is_long(self) -> bool:
        longest = self.field.maxlength
        return (isinstance(longest, int) and longest > _LONG_TEXT) or "\n" in self.text

    @property
    def in_words(self) -> str:
        return field_texts.in_words(self.field, self.text, is_json=self.is_json)


@dataclass
class Filling:
    """A form on its way to being sent."""

    form: Form
    context: Standalone
    inputs: list[Input]
    typed: Mapping[str, str]
    draft_at: datetime | None

    def __iter__(self) -> Iterator[Input]:
        return iter(self.inputs)

    def for_form_js(self) -> str:
        assert self.form.file is not None
        form, held, locale = self.form, self.context.variables, formats.browser_locale()
        source = encode(self.form.file.schema).decode()
        initial = validation.initial_values(form, self.context)
        fields = [
            {"path": each.field.path, "type": each.field.type, "asText": each.field.as_text}
            | {"name": each.name, "text": each.text, "error": each.error}
            for each in self.inputs
        ]
        return encode(
            {
                "schema": self.form.file.schema,
                "data": {name: held[name] for name in held if name in source}
                | validation.written(form.fields, initial, held),
                "fields": fields,
                "today": self.context.now.date(),
                "decimalSymbol": numbers.get_decimal_symbol(locale),
            }
        ).decode()


def inputs_of(form: Form | None, context: Standalone) -> Filling:
    """As they were typed, if the form has been sent or has a draft; else as the case fills them."""
    form = form or Form(())
    context = replace(context, now=context.now.astimezone(formats.zone()))
    is_sent = request.method == "POST"
    draft = None if is_sent else drafts.find()
    typed = request.form.to_dict() if is_sent else draft.texts if draft else {}
    initial, inputs = validation.initial_values(form, context), []
    for field in form.fields:
        is_json = form.file is not None and field.type in ("enum", "list")
        text = field_texts.as_text(form, field, initial[field.id], context.now)
        each = Input(field, text, is_json)
        if (is_sent or draft) and not field.readonly:
            # A browser leaves out a box that is not ticked.
            absent = text if form.file else ""
            each.text = typed.get(each.name, absent).replace("\r\n", "\n").strip()
        inputs.append(each)
    return Filling(form, context, inputs, typed, draft.at if draft else None)


def as_sent() -> list[Input]:
    """What was typed, under the names that it came with. It tells nothing of the form."""
    return [
        Input(Field(field_id, field_id, "string"), text, is_json=False)
        for name, text in request.form.items()
        if (field_id := name.removeprefix("field.")) != name
    ]


def read(filling: Filling) -> dict[str, Any]:
    """The form's own writable fields, and nothing else. Notes each fault at its input."""
    sent, unreadable = {}, {}
    for each in filling:
        try:
            sent[each.field.id] = field_texts.as_value(
                each.field, each.text, filling.context.now, is_json=each.is_json
            )
        except Invalid as fault:
            sent[each.field.id], unreadable[each.field.id] = None, str(fault)
    checked = validation.check(filling.form, sent, filling.context)
    for each in filling:
        if (name := each.field.id) in checked.writable and name in unreadable:
            each.error = unreadable[name]
        elif name in checked.faults:
            each.error = field_texts.advice(each.field, checked.faults[name])
    if any(each.error for each in filling):
        raise Invalid(_("Nothing is saved yet. Please check the marked fields."))
    return checked.variables
