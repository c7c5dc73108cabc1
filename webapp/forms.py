"""Shows a model's form, and reads what was typed into it."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import msgspec
from babel import numbers
from flask import abort, request
from flask_babel import gettext as _

from amends.client.values import decode, encode
from amends.engine.door import decoder_of
from amends.engine.errors import Invalid, Rejected
from amends.engine.forms import documents, rows, validation
from amends.engine.forms.entries import Entered, FormRefused, Typed, Unreadable
from amends.engine.forms.fields import Field, Form
from amends.engine.operations import staffing
from amends.engine.views import people
from amends.engine.views.terms import Standalone
from amends.webapp.context import door
from amends.webapp.presenting import field_texts, formats

_LONG_TEXT = 200
_NOT_TYPED = ("csrf_token", "form_id", "initial", "seen", "request_id", "in_view")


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


class Filling:
    """A form as the case fills it, with what the person has typed laid over that."""

    def __init__(
        self,
        form: Form | None,
        context: Standalone,
        *,
        autosaves: bool = True,
        is_blank: bool = False,
    ) -> None:
        """`is_blank` is for a form that follows the one which this request has sent."""
        self.form = form = form or Form(())
        self.context = replace(context, now=context.now.astimezone(formats.zone()))
        is_opened = autosaves and request.method != "POST"
        saved = people.autosaved(door(), request.path) if is_opened else None
        self.autosaved_at = saved.at if saved else None
        self.typed = saved.texts if saved else {} if is_blank else touched()
        self.inputs: list[Input] = []
        self.initial: dict[str, str] = {}
        """The page sends this back, so that `touched` can tell what was typed."""
        self._unrolled = rows.unrolled(form, context.variables, self._typed_keys)
        self._values = validation.initial_values(self._unrolled, self.context)
        for field in self._unrolled.form.fields:
            text = self._first_text(field, self._values[field.id])
            each = Input(
                field, text, is_json=form.file is not None and field.type in ("enum", "list")
            )
            self.inputs.append(each)
            if not field.readonly:
                # A browser leaves out a box that is not ticked.
                is_box = field.type == "boolean" and not (field.required or form.file)
                self.initial[each.name] = _mark("" if is_box and text != "true" else text)
                each.text = self.typed.get(each.name, text)
            if field.type == "files" and each.text:
                # Autosave and a page that is drawn again have only the names of the files.
                each.error = _("Choose the file again: %(names)s", names=each.text)

    def _typed_keys(self, field: Field) -> Any:
        with suppress(msgspec.DecodeError, RecursionError):
            return decode(self.typed.get(f"field.{field.id}", "null"))

    def _first_text(self, field: Field, value: Any) -> str:
        if field.row is not None:
            return encode(rows.first_keys(field, self._unrolled.held[field.id])).decode()
        if field.type == "files":
            return ""
        return field_texts.as_text(self.form, field, value, self.context.now)

    def __iter__(self) -> Iterator[Input]:
        return iter(self.inputs)

    def entered(self) -> Typed:
        in_view = sent_json("in_view").keys() & self.typed.keys()
        return Typed(
            {each.field.id: self.value_of(each) for each in self},
            formats.zone(),
            [each.field.id for each in self if each.name in in_view],
        )

    def value_of(self, each: Input) -> Any:
        if each.field.row is not None:
            return self._unrolled.keys[each.field.id]
        if each.field.type == "files":
            most = documents.MAX_FILE_BYTES + 1
            sent = [file for file in request.files.getlist(each.name) if file.filename]
            uploads = [documents.Upload(file.filename or "", file.read(most)) for file in sent]
            return uploads or self._values[each.field.id]
        try:
            return field_texts.as_value(
                each.field, each.text, self.context.now, is_json=each.is_json
            )
        except Invalid as fault:
            return Unreadable(*fault.args)

    def mark_faults(self, rejection: Rejected | None) -> None:
        for each in self:
            if isinstance(rejection, FormRefused) and each.field.id in rejection.faults:
                each.error = formats.translated(rejection.faults[each.field.id].advice)

    def for_form_js(self) -> str:
        assert self.form.file is not None
        held, locale = self.context.variables, formats.number_locale()
        source = encode(self.form.file.schema).decode()
        fields = [
            _for_script(each.field, "" if each.field.type == "files" else each.text)
            | {"path": each.field.path, "name": each.name, "error": each.error}
            | {"keys": self._unrolled.keys.get(each.field.id)}
            | {"isOpen": not (each.field.readonly or each.field.type in ("rows", "files"))}
            for each in self.inputs
        ]
        values = self._values | self._unrolled.rows
        return encode(
            {
                "schema": self.form.file.schema,
                "data": {name: held[name] for name in held if name in source}
                | validation.written(self._unrolled.form.fields, values, held),
                "fields": fields,
                "blanks": self._blanks(self.form),
                "texts": {
                    "Search": _("Search"),
                    "Select": _("Select"),
                    "No results": _("No results"),
                    "Remove tag": _("Remove"),
                    "Nothing to show.": _("There is no data."),
                    "Previous page": _("Previous"),
                    "Next page": _("Next"),
                    "Add new": _("Add"),
                    "Collapse": _("Show fewer"),
                    "Expand all": _("Show all"),
                    "Remove list item": _("Remove row"),
                    "Browse": _("Choose a file"),
                    "No files selected": _("No file is chosen."),
                    "Not a file of this case": _("This file is not in the case."),
                },
                "today": self.context.now.date(),
                "decimalSymbol": numbers.get_decimal_symbol(locale),
            }
        ).decode()

    def _blanks(self, form: Form) -> list[dict[str, Any]]:
        """The fields as they start out, from which the page makes those of a new row."""
        blanks = []
        for field in form.fields:
            default = field.default.evaluate(self.context) if field.default else None
            text = field_texts.as_text(self.form, field, default, self.context.now)
            row = field.row and self._blanks(field.row)
            blanks.append(_for_script(field, text) | {"path": field.path, "row": row})
        return blanks


def _for_script(field: Field, text: str) -> dict[str, Any]:
    return {"type": field.type, "asText": field.as_text, "text": text}


def touched() -> dict[str, str]:
    """The inputs that differ from what the page first showed. The others follow the case."""
    initial = sent_json("initial")
    texts = dict.fromkeys(initial, "") | request.form.to_dict()
    return {
        name: _tidy(text)
        for name, text in texts.items()
        if name not in _NOT_TYPED and _mark(text) != initial.get(name)
    }


def file_digests(entered: Entered) -> list[str]:
    values = entered.values.values() if isinstance(entered, Typed) else ()
    items = (each for value in values if isinstance(value, list) for each in value)
    return [each.reference["documentId"] for each in items if isinstance(each, documents.Upload)]


def sent_json(name: str) -> dict[str, Any]:
    """A hidden input that the page has filled with an object."""
    try:
        found: dict[str, Any] = decoder_of(dict[str, Any])(
            (request.form.get(name) or "{}").encode()
        )
    except (msgspec.DecodeError, ArithmeticError, RecursionError):
        abort(400)
    return found


def as_sent() -> list[Input]:
    """What was typed, under the names that it came with. It tells nothing of the form."""
    return [
        Input(Field(field_id, field_id, "string"), text, is_json=False)
        for name, text in touched().items()
        if (field_id := name.removeprefix("field.")) != name
    ]


def forget_autosave() -> None:
    staffing.autosave(door(), request.path, None, {})


def _tidy(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()


def _mark(text: str) -> str:
    return hashlib.sha256(_tidy(text).encode()).hexdigest()[:16]
