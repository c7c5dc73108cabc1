"""Repeating groups. A form is unrolled into a plain field for each cell, and checked as usual.

Each row has a key: its place in the list that the case holds, or another number if it is new.
The cell `items.2.price` so keeps its id when a row above it is removed, and its row keeps the
entries that the form does not write.
"""

from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

from amends.engine.errors import Invalid, Phrase
from amends.engine.expressions.feel.embedded import Feel
from amends.engine.forms.fields import BARE_CELL, Computed, Field, Form, value_at

MAX_CELLS = 2000

KeysOf = Callable[[Field], Any]
"""The keys of the rows that were sent for a list. Anything else leaves its rows as they are."""


class Unrolled(NamedTuple):
    form: Form
    """A list stands before its cells."""
    held: dict[str, Any]
    """By field id, what the case holds."""
    keys: dict[str, list[int]]
    rows: dict[str, list[dict[str, Any]]]
    """By the id of a list, its rows as they were sent, before any cell is written."""


def unrolled(form: Form, variables: Mapping[str, Any], keys_of: KeysOf) -> Unrolled:
    fields: list[Field] = []
    computed = list(form.computed)
    found = Unrolled(form, {}, {}, {})

    def add(field: Field, value: Any, around: tuple[tuple[str, ...], ...]) -> None:
        fields.append(field)
        value = found.held[field.id] = as_rows(field, value)
        if field.row is None:
            return
        keys, held = keys_of(field), dict(enumerate(rows_in(value)))
        keys = found.keys[field.id] = keys if are_keys(keys) else first_keys(field, value)
        found.rows[field.id] = [held.get(key, {}) for key in keys]
        for place, key in enumerate(keys):
            places = (*around, (*field.path, str(place)))
            for each in field.row.fields:
                add(_cell(each, field, key, places), value_at(held.get(key), each.path), places)
            computed.extend(
                Computed(_cell(each.field, field, key, places), _in_row(each.formula, places))
                for each in field.row.computed
            )
            check_size(max(len(fields) + len(computed) - len(form.fields), place + 1))

    for field in form.fields:
        add(field, value_at(variables, field.path), ())
    return found._replace(form=replace(form, fields=tuple(fields), computed=tuple(computed)))


def as_rows(field: Field, value: Any) -> Any:
    is_bare = field.is_bare and isinstance(value, list)
    return [{BARE_CELL: each} for each in value] if is_bare else value


def as_stored(field: Field, value: Any) -> Any:
    is_bare = field.is_bare and isinstance(value, list)
    return [row.get(BARE_CELL) for row in value] if is_bare else value


def check_size(cells: int) -> None:
    if cells > MAX_CELLS:
        raise Invalid(Phrase("A form's lists may have %(most)s fields in all.", most=MAX_CELLS))


def are_keys(sent: Any) -> bool:
    is_numbers = isinstance(sent, list) and all(type(each) is int for each in sent)
    return is_numbers and len(set(sent)) == len(sent)


def first_keys(field: Field, held: Any) -> list[int]:
    return list(range(len(held) if isinstance(held, list) else field.first_rows))


def rows_in(held: Any) -> list[dict[str, Any]]:
    return [row if isinstance(row, dict) else {} for row in held] if isinstance(held, list) else []


def by_field(form: Form, sent: Mapping[str, Any], held: Mapping[str, Any]) -> dict[str, Any]:
    """The variables that a program sends, as a page would send them: by field id."""
    lists = {field.id: field for field in form.fields if field.row is not None}
    values: dict[str, Any] = {}
    for name, given in _flat(sent, (), {field.path for field in form.fields}):
        value = as_rows(lists[name], given) if name in lists else given
        if name in lists and isinstance(value, list) and rows_in(value) == value:
            check_size(len(value))
            old = as_rows(lists[name], value_at(held, lists[name].path))
            values |= _cells(lists[name], value, rows_in(old))
        else:
            # Numbers must not pass for the keys of rows.
            values[name] = ([] if value is None else False) if name in lists else value
    return values


def _cells(field: Field, sent: list[Any], held: list[dict[str, Any]]) -> dict[str, Any]:
    """A row may repeat what it holds, also where the form would not write that."""
    assert field.row is not None
    keys, paths = _keys_for(field, sent, held), {each.path for each in field.row.fields}
    values: dict[str, Any] = {field.id: keys}
    for key, row in zip(keys, sent, strict=True):
        old = held[key] if 0 <= key < len(held) else {}
        repeated = dict(_flat(old, (), paths))
        for name, value in by_field(field.row, row, old).items():
            if name not in repeated or repeated[name] != value:
                values[f"{field.id}.{key}.{name}"] = value
    return values


def _keys_for(field: Field, sent: list[Any], held: list[dict[str, Any]]) -> list[int]:
    """A row is known by the entries that the form does not write, or else by its place."""
    assert field.row is not None
    paths = {each.path for each in field.row.fields}
    written = {each.id for each in field.row.fields if not each.readonly}
    written |= {each.field.id for each in field.row.computed}

    def marks(row: Mapping[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in _flat(row, (), paths) if name not in written}

    named, free = list(map(marks, sent)), dict(enumerate(map(marks, held)))
    if field.has_fixed_rows or not any(named):
        if 0 < len(sent) < len(held) and any(free.values()) and not field.has_fixed_rows:
            raise Invalid(
                f"variables.{field.id}: Send each row with its other entries, "
                "to show which rows are kept."
            )
        return list(range(len(sent)))
    keys = []
    for place, own in enumerate(named):
        alike = (
            key for key, old in free.items() if (own.items() <= old.items() if own else not old)
        )
        keys.append(next(alike, -1 - place))
        free.pop(keys[-1], None)
    return keys


def _flat(
    values: Mapping[str, Any], around: tuple[str, ...], paths: set[tuple[str, ...]]
) -> Iterator[tuple[str, Any]]:
    holders = {path[: len(around) + 1] for path in paths if len(path) > len(around) + 1}
    for name, value in values.items():
        if (path := (*around, name)) in holders and isinstance(value, dict):
            yield from _flat(value, path, paths)
        else:
            yield ".".join(path), value


def _cell(field: Field, within: Field, key: int, places: tuple[tuple[str, ...], ...]) -> Field:
    formulas: dict[str, Any] = {
        name: _in_row(value, places)
        for name, value in vars(field).items()
        if isinstance(value, Feel)
    }
    return replace(
        field,
        id=f"{within.id}.{key}.{field.id}",
        label=f"{within.label} {int(places[-1][-1]) + 1}, {field.label}",
        place=(*places[-1], *field.path),
        within=within.id,
        hidden_if=(*within.hidden_if, *(_in_row(each, places) for each in field.hidden_if)),
        **formulas,
    )


def _in_row(formula: Feel, places: tuple[tuple[str, ...], ...]) -> Feel:
    """Gives it form-js's `this`, `parent` and `i`. `places` are the paths of the rows around it."""

    def named_in(entries: Any) -> dict[str, Any]:
        # The rest of a case may be large, and is not even loaded.
        return {name: entries[name] for name in entries or () if name in formula.source}

    def evaluate(data: Mapping[str, Any], now: datetime) -> Any:
        own: dict[str, Any] = {"this": named_in(data), "parent": None, "i": []}
        for place in places:
            parent, numbers = named_in(own | own["this"]), [*own["i"], int(place[-1]) + 1]
            own = {"this": value_at(data, place) or {}, "parent": parent, "i": numbers}
        marked = {f"_{name}_": value for name, value in own.items()}
        return formula.evaluate(ChainMap(marked, data, own), now)  # type: ignore[arg-type]

    return Feel(formula.source, evaluate)
