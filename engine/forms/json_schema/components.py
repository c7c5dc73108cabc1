"""Writes a JSON Schema and its UI schema as the components of a Camunda Form.

So one reader, one check and one renderer serve both. What form-js has no word for is handed on
as settings of the fields, which only the server needs.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from decimal import Decimal
from itertools import count
from typing import Any

from amends.engine.expressions.feel.embedded import form_condition, in_form
from amends.engine.forms.fields import BARE_CELL, Computed, Field, Form
from amends.engine.forms.json_schema.conditions import (
    ALWAYS,
    Reader,
    Schema,
    Variant,
    all_of,
    any_of,
    inside,
    literal,
)

Component = dict[str, Any]
_MAX_DEPTH = 10
_FROM_VARIABLE = "options_from_task_data_var:"
_HIDDEN_BY_VARIABLE = (
    "(if form_ui_hidden_fields = null then false else list contains(form_ui_hidden_fields, {}))"
)
_PATH = r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)*"
_PLAIN_VARIABLE = re.compile(rf"\{{\{{\s*{_PATH}\s*\}}\}}")
_JINJA = re.compile(r"\{[{%#]")
_TEXTS = ("title", "description", "ui:title", "ui:description", "ui:help")
_UNSUPPORTED = (
    *("contains", "minProperties", "maxProperties", "patternProperties", "propertyNames"),
    *("prefixItems", "unevaluatedProperties", "unevaluatedItems"),
)
_ONLY_ON_OBJECTS = ("not", "if", "allOf")
_BOUNDS = {"minimum": "min", "maximum": "max", "minLength": "minLength", "maxLength": "maxLength"}
_MAY_VARY = ("title", "description", "enum", "enumNames", "oneOf", "anyOf", *_BOUNDS)
_WIDGETS = (
    *("text", "textarea", "markdown", "radio", "select", "checkbox", "checkboxes", "hidden"),
    *("updown", "range", "email", "uri", "color", "date", "date-time", "alt-date", "alt-datetime"),
)
_TYPES = ("object", "array", "string", "number", "integer", "boolean")
_MOMENTS = {"date": "date", "date-time": "datetime", "time": "time"}
_FORMAT_PATTERNS = {"uri": r"^[A-Za-z][A-Za-z0-9+.-]*:\S+$", "color": r"^#[0-9A-Fa-f]{6}$"}


@dataclass
class Additions:
    """For the whole form, or for one row of a list."""

    settings: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By the id of a field."""
    rows: dict[str, "Additions"] = field(default_factory=dict)
    computed: list[Computed] = field(default_factory=list)

    def added_to(self, form: Form) -> Form:
        def completed(each: Field) -> Field:
            row = each.row and self.rows[each.id].added_to(each.row)
            return replace(each, row=row, **self.settings.get(each.id, {}))

        fields, computed = tuple(map(completed, form.fields)), tuple(self.computed)
        return replace(form, fields=fields, computed=computed, omits_empty=True)


@dataclass(frozen=True)
class _Place:
    additions: Additions
    path: tuple[str, ...] = ()
    """From the root of the form, or of its row."""
    is_in_row: bool = False
    is_locked: bool = False
    depth: int = 0
    shown_if: str = ALWAYS

    @property
    def id(self) -> str:
        return ".".join(self.path)

    @property
    def value(self) -> str:
        return ".".join(("this", *self.path)) if self.is_in_row else self.id


def translate(schema: Any, ui: Any, variable: str | None) -> tuple[Component, Additions]:
    """With a `variable`, that holds all that is entered. Raises ValueError."""
    _refuse_jinja([schema, ui], None)
    writer, place = _Writer(schema, variable), _Place(Additions(), (variable,) if variable else ())
    root = writer.reader.resolved(schema)
    if _type_of(root) != "object" and root.keys() - {"title", "description", "required"}:
        raise ValueError("its root must be an object")
    words = [f"### {title}" if (title := _label(root, ui, "")) else "", _help(root, ui)]
    components: list[Component] = [{"type": "text", "text": text} for text in words if text]
    inputs = writer.members([Variant(ALWAYS, root)], ui, place)
    components += (
        [{"type": "group", "path": variable, "components": inputs}] if variable else inputs
    )
    return _numbered({"type": "default", "components": components}, count()), place.additions


def _numbered(component: Component, numbers: Iterator[int]) -> Component:
    component["id"] = f"part{next(numbers)}"
    for each in component.get("components", ()):
        _numbered(each, numbers)
    return component


def _refuse_jinja(value: Any, key: str | None) -> None:
    """SpiffArena fills in a whole schema as a template. A label can show a variable here too."""
    if isinstance(value, dict):
        for name, each in value.items():
            _refuse_jinja(each, name)
    elif isinstance(value, list):
        for each in value:
            _refuse_jinja(each, key)
    elif isinstance(value, str) and _JINJA.search(
        _PLAIN_VARIABLE.sub("", value) if key in _TEXTS else value
    ):
        raise ValueError(f"Jinja can only put a variable into a text, unlike in {value!r:.80}")


class _Writer:
    def __init__(self, schema: Schema, variable: str | None) -> None:
        self.reader, self._above_root = Reader(schema), 1 if variable else 0

    def members(self, variants: list[Variant], ui: Schema, place: _Place) -> list[Component]:
        found, components = self.reader.properties(variants, place.value), []
        for name in _ordered(list(found.variants), ui.get("ui:order", ())):
            if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
                raise ValueError(f"the property {name!r:.80} needs a name of letters, digits and _")
            own = replace(place, path=(*place.path, name), depth=place.depth + 1)
            required_if = any_of(found.required.get(name, ()))
            components += self._member(found.variants[name], ui.get(name, {}), own, required_if)
        return components

    def _member(
        self, variants: list[Variant], ui: Schema, place: _Place, required_if: str
    ) -> list[Component]:
        # What is stated without a condition wins, as it is what shows first.
        by_weight = sorted(variants, key=lambda each: each.when == ALWAYS)
        schema = {key: value for each in by_weight for key, value in each.schema.items()}
        kind, widget = _type_of(schema), _option(ui, "widget")
        _check_supported(place, kind, schema, ui, variants)
        shown_if = any_of(each.when for each in variants)
        required_if = ALWAYS if required_if == shown_if else required_if
        is_locked = schema.get("readOnly") or _option(ui, "readonly") or _option(ui, "disabled")
        is_locked = place.is_locked or bool(is_locked) or ("const" in schema and kind != "boolean")
        place = replace(place, is_locked=is_locked, shown_if=all_of(place.shown_if, shown_if))
        default = schema.get("default", schema.get("const") if kind != "boolean" else None)
        if (is_locked or widget == "hidden") and default is not None and kind != "object":
            place.additions.computed.append(_kept_default(place, default))
        if widget == "hidden":
            if kind == "object":  # For the defaults inside it.
                self.members(variants, ui, replace(place, is_locked=True))
            return []
        component: Component = {"label": _label(schema, ui, place.path[-1])}
        if kind == "object":
            component |= {"type": "group", "path": place.path[-1], "showOutline": True}
            component["components"] = self.members(variants, ui, place)
        elif kind == "array" and not self._is_a_multiple_choice(schema):
            component |= self._list(schema, ui, place)
        else:
            component |= self._input(schema, ui, place, variants, required_if)
        if not place.is_in_row:
            dotted = literal(".".join(place.path[self._above_root :]))
            shown_if = all_of(shown_if, f"not({_HIDDEN_BY_VARIABLE.format(dotted)})")
        if shown_if != ALWAYS:
            component["conditional"] = {"hide": f"=({shown_if}) = false"}
        if "components" in component and (words := _help(schema, ui)):
            return [{"type": "text", "text": words} | _only(component, "conditional"), component]
        return [component]

    def _is_a_multiple_choice(self, schema: Schema) -> bool:
        items = self.reader.resolved(schema.get("items"))
        return bool(schema.get("uniqueItems")) and self._options(items, {}) is not None

    def _list(self, schema: Schema, ui: Schema, place: _Place) -> Component:
        if schema.get("default") and not place.is_locked:
            raise ValueError(f"the list {place.id} has a default; set its variable in a script")
        items, row_ui = self.reader.resolved(schema["items"]), ui.get("items", {})
        row = _Place(Additions(), (), True, place.is_locked, place.depth + 1)
        is_bare = _type_of(items) != "object"
        if is_bare:
            cell = Variant(ALWAYS, {"title": _label(schema, ui, place.path[-1])} | items)
            components = self._member([cell], row_ui, replace(row, path=(BARE_CELL,)), ALWAYS)
        else:
            components = self.members([Variant(ALWAYS, items)], row_ui, row)
        place.additions.rows[place.id] = row.additions
        is_unique = bool(schema.get("uniqueItems"))
        place.additions.settings[place.id] = {"is_bare": is_bare, "is_unique": is_unique}
        is_fixed = _option(ui, "addable") is False and _option(ui, "removable") is False
        return {
            "type": "dynamiclist",
            "path": place.path[-1],
            "isRepeating": True,
            "showOutline": True,
            "disableCollapse": True,
            "allowAddRemove": not (place.is_locked or is_fixed),
            "defaultRepetitions": 0 if place.is_locked else schema.get("minItems", 0),
            "validate": _counts(schema),
            "components": components,
        }

    def _input(
        self, schema: Schema, ui: Schema, place: _Place, variants: list[Variant], required_if: str
    ) -> Component:
        kind, widget = _type_of(schema), _option(ui, "widget")
        settings = place.additions.settings[place.id] = {}
        rules: dict[str, Any] = {"required": required_if == ALWAYS}
        component: Component = {"key": place.path[-1], "validate": rules}
        component |= {"description": _help(schema, ui), "readonly": place.is_locked}
        if schema.get("default") not in (None, ""):
            component["defaultValue"] = schema["default"]
        if kind == "array":
            rules |= _counts(schema) | {"required": rules["required"] and "minItems" in schema}
            options = self._options(self.reader.resolved(schema["items"]), ui)
            kind = "checklist" if widget == "checkboxes" else "taglist"
            return component | {"type": kind} | _as_source(options)
        if kind == "boolean" and widget not in ("radio", "select"):
            must_be_ticked = True in (schema.get("const"), schema.get("required"))
            rules["required"] = must_be_ticked or schema.get("enum") == [True]
            return component | {"type": "checkbox"}
        if required_if not in (ALWAYS, "false"):
            settings["required_if"] = form_condition(required_if)
        options = _varying(variants, lambda each: self._options(each, ui), _options_in_feel)
        if options is None and kind == "boolean":
            options = [{"label": "Yes", "value": True}, {"label": "No", "value": False}]
        if options is not None:
            kind = "radio" if widget == "radio" else "select"
            return component | {"type": kind} | _as_source(options)
        for keyword, rule in _BOUNDS.items():
            if (bound := _varying(variants, _getter(keyword), literal)) is not None:
                rules[rule] = bound
        if kind == "string":
            return component | _text(schema, ui, place, rules)
        for keyword, setting in (("exclusiveMinimum", "above"), ("exclusiveMaximum", "below")):
            if keyword in schema:
                settings[setting] = Decimal(schema[keyword])
        component |= {"decimalDigits": 0} if kind == "integer" else {}
        component |= {"increment": str(schema["multipleOf"])} if "multipleOf" in schema else {}
        return component | {"type": "number"}

    def _options(self, schema: Schema, ui: Schema) -> list[Component] | str | None:
        """Each with its label, or else the FEEL that gives them."""
        if "enum" in schema:
            names = schema.get("enumNames") or _option(ui, "enumNames") or schema["enum"]
            return [_choice(*each) for each in zip(schema["enum"], names, strict=True)]
        match schema.get("anyOf", schema.get("oneOf")):
            case None:
                return None
            case [str(source)] if re.fullmatch(_FROM_VARIABLE + _PATH, source):
                return f"={source.removeprefix(_FROM_VARIABLE)}"
            case stated:
                choices = list(map(self.reader.resolved, stated))
        if not all("const" in each or "enum" in each for each in choices):
            raise ValueError("under oneOf or anyOf, each choice needs a const or an enum")
        return [
            _choice(value, each.get("title", value))
            for each in choices
            for value in each.get("enum") or [each["const"]]
        ]


def _text(schema: Schema, ui: Schema, place: _Place, rules: dict[str, Any]) -> Component:
    widget = _option(ui, "widget")
    shape = schema.get("format") or {"alt-date": "date", "alt-datetime": "date-time"}.get(widget)
    shape = shape or (widget if widget in _MOMENTS else "")
    if shape in _MOMENTS:
        for keyword, setting in (("minimumDate", "min"), ("maximumDate", "max")):
            if keyword in schema:
                days = ", ".join(_day(each.strip(), place) for each in schema[keyword].split(","))
                place.additions.settings[place.id][setting] = in_form(f"[{days}]")
        zoning = "utc_normalized" if shape == "date-time" else "no_timezone"
        return {"type": "datetime", "subtype": _MOMENTS[shape], "timeSerializingFormat": zoning}
    if shape not in ("", "email", *_FORMAT_PATTERNS):
        raise ValueError(f"{place.id} has the format {shape!r:.80}, which is not supported")
    if shape == "email":
        rules["validationType"] = "email"
    if pattern := schema.get("pattern") or _FORMAT_PATTERNS.get(shape):
        rules |= {"pattern": pattern, "patternErrorMessage": schema.get("validationErrorMessage")}
    return {"type": "textarea" if widget in ("textarea", "markdown") else "textfield"}


def _day(stated: str, place: _Place) -> str:
    """`today`, a date, or `field:name` for a field beside this one."""
    if stated == "today":
        return "string(today())"
    if named := re.fullmatch(r"field:(\w+)", stated):
        return inside(replace(place, path=place.path[:-1]).value, named[1])
    if re.fullmatch(r"\d{4}-\d\d-\d\d", stated):
        return literal(stated)
    raise ValueError(f"{place.id} is limited by {stated!r:.80}, which is no date, field or today")


def _check_supported(
    place: _Place, kind: str, schema: Schema, ui: Schema, variants: list[Variant]
) -> None:
    if place.depth > _MAX_DEPTH:
        raise ValueError(f"it is nested more than {_MAX_DEPTH} deep")
    unknown = [key for key in _UNSUPPORTED if key in schema]
    unknown += [key for key in _ONLY_ON_OBJECTS if key in schema and kind != "object"]
    unknown += ["additionalProperties"] if type(schema.get("additionalProperties")) is dict else []
    unknown += [f"the type {kind}"] if kind not in _TYPES else []
    unknown += [f"the widget {w}"] if (w := _option(ui, "widget")) not in (None, *_WIDGETS) else []
    unknown += [f"the field {name}"] if (name := _option(ui, "field")) else []
    for key in () if kind == "object" else schema.keys() - {*_MAY_VARY, "type"}:
        stating = [each for each in variants if key in each.schema]
        is_steady = len(stating) == len(variants) or any(each.when == ALWAYS for each in stating)
        if not is_steady or any(each.schema[key] != schema[key] for each in stating):
            unknown.append(f"a {key} that depends on a condition")
    if unknown:
        raise ValueError(f"{place.id} has {unknown[0]:.100}, which is not supported")


def _type_of(schema: Schema) -> str:
    stated = schema.get("type")
    if isinstance(stated, list):
        return " or ".join(each for each in stated if each != "null")
    is_object = schema.keys() & {"properties", "allOf", "dependencies"}
    return str(stated or ("object" if is_object else "array" if "items" in schema else "string"))


def _varying(
    variants: list[Variant], read: Callable[[Schema], Any], in_feel: Callable[[Any], str]
) -> Any:
    """A setting as it is stated. If that depends on conditions, the FEEL that gives it."""
    stated = [(each.when, value) for each in variants if (value := read(each.schema)) is not None]
    steady = next((value for when, value in stated if when == ALWAYS), None)
    if len(variants) == 1 or all(when == ALWAYS for when, _ in stated):
        return stated[0][1] if stated else None
    cases = (f"if {when} then {in_feel(value)} else " for when, value in stated if when != ALWAYS)
    return f"={''.join(cases)}{'null' if steady is None else in_feel(steady)}"


def _getter(keyword: str) -> Callable[[Schema], Any]:
    return lambda schema: schema.get(keyword)


def _choice(value: Any, label: Any) -> Component:
    return {"label": label if isinstance(label, str) else literal(label), "value": value}


def _options_in_feel(options: Any) -> str:
    return options[1:] if isinstance(options, str) else literal(options)


def _as_source(options: Any) -> Component:
    if isinstance(options, list) and all(isinstance(each["value"], str) for each in options):
        return {"values": options}
    return {"valuesExpression": f"={_options_in_feel(options)}"}


def _kept_default(place: _Place, default: Any) -> Computed:
    """Nobody can type into it, so the form itself writes its default where the case has none."""
    hidden_if = () if place.shown_if == ALWAYS else (form_condition(f"({place.shown_if}) = false"),)
    target = Field(place.id, place.id, "string", is_nested=len(place.path) > 1, hidden_if=hidden_if)
    formula = f"if {place.value} = null then {literal(default)} else {place.value}"
    return Computed(target, in_form(formula))


def _counts(schema: Schema) -> dict[str, int]:
    names = {"minItems": "minLength", "maxItems": "maxLength"}
    return {rule: schema[keyword] for keyword, rule in names.items() if keyword in schema}


def _option(ui: Schema, name: str) -> Any:
    return ui.get(f"ui:{name}", ui.get("ui:options", {}).get(name))


def _label(schema: Schema, ui: Schema, name: str) -> str:
    return _shown(_option(ui, "title") or schema.get("title") or name)


def _help(schema: Schema, ui: Schema) -> str:
    parts = _option(ui, "description") or schema.get("description"), _option(ui, "help")
    return _shown(" ".join(str(each).strip() for each in parts if each).strip())


def _shown(text: Any) -> str:
    """form-js takes a text that begins with = for a formula."""
    return f" {text}" if str(text).startswith("=") else str(text)


def _only(component: Component, key: str) -> Component:
    return {key: component[key]} if key in component else {}


def _ordered(names: list[str], order: list[str]) -> list[str]:
    """Those that `ui:order` leaves out stand at its `*`, or else last."""
    ranks = {name: rank for rank, name in enumerate(order)}
    return sorted(names, key=lambda name: ranks.get(name, ranks.get("*", len(ranks))))
