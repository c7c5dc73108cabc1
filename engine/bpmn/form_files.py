"""Reads a Camunda Form: the JSON that Camunda's modeler saves as a `.form` file."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from decimal import Decimal
from itertools import pairwise
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field

from amends.client.values import decode
from amends.engine.errors import Invalid
from amends.engine.expressions import ExpressionError
from amends.engine.expressions.compiled import Constant
from amends.engine.expressions.feel.embedded import Feel, form_condition, in_form
from amends.engine.expressions.values import bounded
from amends.engine.findings import Finding, ModelRefused
from amends.engine.forms import rows
from amends.engine.forms.fields import Computed, Field, FieldType, Form, FormFile
from amends.engine.forms.validation import finds

MAX_FORM_BYTES = 1024 * 1024
MAX_FIELDS = 200
_MAX_DEPTH = 10
_NAME = re.compile(r"[A-Za-z_]\w{0,99}", re.ASCII)
_INPUTS: dict[str, FieldType] = {
    "textfield": "string",
    "textarea": "string",
    "number": "decimal",
    "checkbox": "boolean",
    "radio": "enum",
    "select": "enum",
    "checklist": "list",
    "taglist": "list",
    "datetime": "date",
    "filepicker": "files",
}
_GROUPS = ("group", "dynamiclist")
_SHOWN_ONLY = ("text", "html", "image", "table", "documentPreview", "separator", "spacer", "button")


class _Rules(Struct, rename="camel", forbid_unknown_fields=True):
    required: bool = False
    min: Any = None
    max: Any = None
    min_length: Any = None
    max_length: Any = None
    pattern: str | None = None
    pattern_error_message: str | None = None
    validation_type: Literal["email", "phone", "custom", ""] | None = None


class _Conditional(Struct, forbid_unknown_fields=True):
    hide: str | None = None


class _Option(Struct):
    value: str
    label: str = ""


class _Component(Struct, rename="camel"):
    type: str
    id: str | None = None
    key: str = ""
    path: str = ""
    label: str = ""
    date_label: str = ""
    time_label: str = ""
    components: list[dict[str, Any]] = []
    conditional: _Conditional = field(default_factory=_Conditional)
    validate: _Rules = field(default_factory=_Rules)
    default_value: Any = None
    disabled: bool = False
    readonly: bool | str = False
    values: list[_Option] | None = None
    values_key: str | None = None
    expression: str | None = None
    values_expression: str | None = None
    decimal_digits: Annotated[int, Meta(ge=0, le=100)] | None = None
    increment: Any = None
    serialize_to_string: bool = False
    subtype: Literal["date", "time", "datetime"] = "date"
    disallow_passed_dates: bool = False
    time_serializing_format: Literal["utc_offset", "utc_normalized", "no_timezone"] = "no_timezone"
    is_repeating: bool = False
    allow_add_remove: bool = False
    default_repetitions: Annotated[int, Meta(ge=0, le=100)] = 1
    multiple: bool | str = False
    accept: str = ""


def is_form_file(name: str) -> bool:
    return name.lower().endswith(".form")


def read_form_files(files: Iterable[tuple[str, bytes]]) -> list[Form]:
    """Raises ModelRefused, with all that is wrong."""
    forms, findings = [], []
    for name, content in files:
        reader = _Reader(PurePosixPath(name).name)
        forms.append(reader.read(content))
        findings += reader.findings
    if findings:
        raise ModelRefused(findings)
    return forms


class _Reader:
    def __init__(self, name: str) -> None:
        self.name = name
        self.fields: list[Field] = []
        self.computed: list[Computed] = []
        self.findings: list[Finding] = []
        self.ids: set[str] = set()
        self.count = 0
        self.is_in_row = False

    def read(self, content: bytes) -> Form:
        if len(content) > MAX_FORM_BYTES:
            return self._refuse(None, "A form may have at most 1 MB.")
        try:
            schema = decode(content)
            root = msgspec.convert(schema, _Component)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            return self._refuse(None, f"This is not a Camunda Form: {error}.")
        if root.type != "default":
            return self._refuse(None, "This is not a Camunda Form: its type is not 'default'.")
        form = self._form_of(root.components, 0)
        if self.count > MAX_FIELDS:
            self._refuse(None, f"A form may have at most {MAX_FIELDS} fields.")
        try:
            rows.unrolled(form, {}, lambda _: None)
        except Invalid as error:
            self._refuse(None, str(error))
        return replace(form, file=FormFile(self.name, content, schema))

    def _form_of(self, components: list[Any], depth: int) -> Form:
        """The whole form, or one row of a list."""
        around = self.fields, self.computed, self.is_in_row
        self.fields, self.computed, self.is_in_row = [], [], depth > 0
        self._walk(components, (), (), depth)
        form = Form(tuple(self.fields), computed=tuple(self.computed))
        self.fields, self.computed, self.is_in_row = around
        paths = sorted(each.path for each in (*form.fields, *(e.field for e in form.computed)))
        self.count += len(paths)
        for outer, inner in pairwise(paths):
            if inner[: len(outer)] == outer:
                self._refuse(".".join(inner), f"Two fields write '{'.'.join(outer)}'.")
        return form

    def _walk(
        self, components: list[Any], path: tuple[str, ...], hidden_if: tuple[Feel, ...], depth: int
    ) -> None:
        for written in components:
            try:
                self._add(msgspec.convert(written, _Component), path, hidden_if, depth)
            except (ExpressionError, ValueError) as error:
                cause = f"The {written.get('type', 'component')} is refused: {error}."
                self._refuse(str(written.get("key") or written.get("id") or ""), cause)

    def _add(
        self, part: _Component, path: tuple[str, ...], hidden_if: tuple[Feel, ...], depth: int
    ) -> None:
        if part.id in self.ids:
            raise ValueError(f"the id '{part.id}' is used twice")
        self.ids.update(filter(None, [part.id]))
        if part.type in _SHOWN_ONLY:
            return
        if hide := _feel(part.conditional.hide, form_condition):
            hidden_if += (hide,)
        if part.type in _GROUPS and depth == _MAX_DEPTH:
            raise ValueError(f"groups are nested more than {_MAX_DEPTH} deep")
        if part.type == "dynamiclist" and part.is_repeating:
            row = self._form_of(part.components, depth + 1)
            self.fields.append(self._placed(_list(part, path + _names(part.path), hidden_if, row)))
        elif part.type in _GROUPS:
            inside = path + (_names(part.path) if part.path else ())
            self._walk(part.components, inside, hidden_if, depth + 1)
        elif part.type in _INPUTS:
            self.fields.append(self._placed(_field(part, path + _names(part.key), hidden_if)))
        elif part.type == "expression":
            if (formula := _feel(part.expression, in_form)) is None:
                raise ValueError("it has no FEEL")
            name = ".".join(path + _names(part.key))
            target = Field(name, name, "string", is_nested="." in name, hidden_if=hidden_if)
            self.computed.append(Computed(self._placed(target, formula), formula))
        else:
            known = ", ".join([*_INPUTS, *_GROUPS, "expression", *_SHOWN_ONLY])
            raise ValueError(f"a form may hold only {known}")

    def _placed(self, found: Field, *formulas: Feel) -> Field:
        for each in () if self.is_in_row else (*vars(found).values(), *found.hidden_if, *formulas):
            if isinstance(each, Feel) and each.row_names:
                name = min(each.row_names)
                raise ValueError(f"'{name}' is not supported outside a list. Name the variable")
        return found

    def _refuse(self, element: str | None, message: str) -> Form:
        self.findings.append(Finding("error", self.name, None, element or None, message))
        return Form(())


def _field(part: _Component, path: tuple[str, ...], hidden_if: tuple[Feel, ...]) -> Field:
    rules, name = part.validate, ".".join(path)
    kind = part.subtype if part.type == "datetime" else _INPUTS[part.type]
    if rules.pattern:
        finds(rules.pattern, "")
    if "{{" in part.accept:
        raise ValueError("its file types must be plain text, or FEEL that begins with '='")
    return Field(
        id=name,
        label=_label(part, name),
        type="long" if kind == "decimal" and part.decimal_digits == 0 else kind,
        default=None if part.default_value is None else Constant(part.default_value),
        choices={option.value: option.label or option.value for option in part.values or ()},
        required=rules.required and kind != "boolean",
        readonly=part.disabled or part.readonly is True,
        min=_bound(rules.min),
        max=_bound(rules.max),
        minlength=_length(rules.min_length),
        maxlength=_length(rules.max_length),
        is_nested=len(path) > 1,
        hidden_if=hidden_if,
        readonly_if=_feel(part.readonly, form_condition),
        choices_from=_choices_from(part),
        must_be_ticked=rules.required,
        pattern=rules.pattern or None,
        pattern_message=rules.pattern_error_message,
        shape=rules.validation_type if rules.validation_type in ("email", "phone") else None,
        decimal_digits=part.decimal_digits,
        increment=_number(part.increment) if part.increment else None,
        as_text=part.serialize_to_string,
        no_past=part.disallow_passed_dates,
        zoning=part.time_serializing_format,
        takes_many=_feel(part.multiple, in_form) or part.multiple is True,
        accept=in_form(part.accept[1:]) if part.accept.startswith("=") else part.accept,
    )


def _list(part: _Component, path: tuple[str, ...], hidden_if: tuple[Feel, ...], row: Form) -> Field:
    if isinstance(part.readonly, str) and part.readonly:
        raise ValueError("only its fields can be read-only by a condition")
    return Field(
        id=".".join(path),
        label=_label(part, ".".join(path)),
        type="rows",
        required=part.validate.required,
        minlength=_length(part.validate.min_length),
        maxlength=_length(part.validate.max_length),
        is_nested=len(path) > 1,
        hidden_if=hidden_if,
        row=row,
        first_rows=part.default_repetitions,
        has_fixed_rows=part.disabled or part.readonly is True or not part.allow_add_remove,
    )


def _label(part: _Component, name: str) -> str:
    label = part.label or part.date_label or part.time_label
    return name if not label or label.startswith("=") or "{{" in label else label


def _length(written: Any) -> int | Feel | None:
    bound = _bound(written)
    return int(bound) if isinstance(bound, Decimal) else bound


def _names(path: str) -> tuple[str, ...]:
    names = tuple(path.split("."))
    if len(names) > _MAX_DEPTH or "__proto__" in names or not all(map(_NAME.fullmatch, names)):
        raise ValueError(f"{path!r:.80} is not a name, or names joined by dots")
    return names


def _choices_from(part: _Component) -> Feel | None:
    if part.values_key is not None:
        return in_form(part.values_key)
    return _feel(part.values_expression, in_form) if part.values is None else None


def _feel(text: object, compile_code: Callable[[str], Feel]) -> Feel | None:
    if not (isinstance(text, str) and text):
        return None
    if not text.startswith("="):
        raise ValueError(f"the FEEL {text!r:.80} must begin with '='")
    return compile_code(text[1:])


def _bound(written: Any) -> Decimal | Feel | None:
    if isinstance(written, str) and written.startswith("="):
        return in_form(written[1:])
    return None if written in (None, "") else _number(written)


def _number(written: Any) -> Decimal:
    try:
        return Decimal(bounded(Decimal(str(written))))
    except ArithmeticError:
        raise ValueError(f"{written!r:.80} is not a number") from None
