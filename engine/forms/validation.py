"""Holds what was sent against its form: which fields count, and whether their values fit."""

import re
from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, time
from decimal import Decimal
from enum import Enum, auto
from fractions import Fraction
from typing import Any, NamedTuple

from amends.engine.errors import Invalid
from amends.engine.expressions import ExpressionError, sandbox, to_text
from amends.engine.expressions.feel.embedded import Feel
from amends.engine.expressions.standalone import Standalone
from amends.engine.expressions.values import bounded, is_number
from amends.engine.forms import documents, rows
from amends.engine.forms.fields import Computed, Field, Form, value_at

LONG_BOUND = 2**63
_MOST_ROUNDS = 200
"""How long a chain of conditions or formulas can be: the most fields of a form."""
_NUMERAL = re.compile(r"-?[0-9]{1,100}(\.[0-9]{1,100})?")
_SHAPES = {
    "email": re.compile(r"[^@\s]{1,64}@[\w-]{1,63}(\.[\w-]{1,63})*"),
    "phone": re.compile(r"(\+|00)[1-9][0-9]{5,24}"),
}
_MOMENTS: dict[str, Callable[[str], date | time]] = {
    "date": date.fromisoformat,
    "time": time.fromisoformat,
    "datetime": datetime.fromisoformat,
}


class Flaw(Enum):
    MISSING = auto()
    NOT_TICKED = auto()
    WRONG_TYPE = auto()
    TOO_SMALL = auto()
    TOO_LARGE = auto()
    TOO_SHORT = auto()
    TOO_LONG = auto()
    TOO_PRECISE = auto()
    OFF_INCREMENT = auto()
    OFF_PATTERN = auto()
    NO_EMAIL = auto()
    NO_PHONE = auto()
    IN_THE_PAST = auto()
    NOT_ABOVE = auto()
    NOT_BELOW = auto()
    TOO_EARLY = auto()
    TOO_LATE = auto()
    TWICE = auto()
    TOO_FEW = auto()
    TOO_MANY = auto()
    FIXED_ROWS = auto()
    FILE_SIZE = auto()
    FILE_TYPE = auto()


class Fault(NamedTuple):
    flaw: Flaw
    bound: Any = None


@dataclass(frozen=True)
class Checked:
    variables: dict[str, Any]
    """What the form writes."""
    faults: dict[str, Fault]
    writable: set[str]
    """The ids of the fields that are neither hidden nor read-only."""
    dropped: set[str]
    """The ids of the other fields, if a new value was sent for them."""
    fields: tuple[Field, ...]
    """The form's own, and the cells of its rows."""
    uploads: list[documents.Upload]


class _Misfit(Exception):
    def __init__(self, flaw: Flaw, bound: Any = None) -> None:
        self.fault = Fault(flaw, bound)


def initial_values(unrolled: rows.Unrolled, context: Standalone) -> dict[str, Any]:
    """By field id: what the case holds, or else the field's default."""
    values, form = {}, unrolled.form
    for field in form.fields:
        value = unrolled.held[field.id]
        if value is None and field.default is not None:
            # A default is a convenience: the task can be done without it.
            with suppress(ExpressionError):
                value = field.default.evaluate(context)
        values[field.id] = _empty(form, field) if value is None else value
    return values


def check(form: Form, sent: Mapping[str, Any], context: Standalone) -> Checked:
    """`sent` is by field id. A field that is not in it keeps its initial value."""
    try:
        return _check(form, sent, context)
    except ExpressionError as error:
        raise Invalid(f"The form cannot be checked: {error}.") from None


def _check(form: Form, sent: Mapping[str, Any], context: Standalone) -> Checked:
    unrolled = rows.unrolled(form, context.variables, lambda field: sent.get(field.id))
    form, initial, now = unrolled.form, initial_values(unrolled, context), context.now
    uploads = {each.id: _uploads(sent.get(each.id)) for each in form.fields if each.type == "files"}
    sent = {**sent, **{name: [e.reference for e in new] for name, new in uploads.items() if new}}
    given = {
        field.id: _normal(form, field, sent.get(field.id, initial[field.id]))
        for field in form.fields
    } | unrolled.rows
    # A value counts only once its field is writable, so none can unlock its own field.
    writable: list[Field] = []
    for _ in range(min(len(form.fields), _MOST_ROUNDS) + 2):
        values = initial | {each.id: given[each.id] for each in writable}
        opened = {None, *(each.id for each in writable)}
        present = [each for each in form.fields if each.within in opened]
        data = ChainMap(written(present, values, context.variables), context.variables)  # type: ignore[arg-type]
        formulas = [each for each in form.computed if each.field.within in opened]
        worked_out = _worked_out(formulas, data, now)
        before, writable = writable, [f for f in present if _is_writable(f, data, now)]
        if before == writable:
            break
    else:
        raise Invalid("These values hide or lock their own fields. Leave one of them out.")
    faults = {}
    for field in writable:
        try:
            if field.row is not None:
                _check_keys(field, sent.get(field.id, unrolled.keys[field.id]), unrolled)
            elif field.type == "files" and not uploads[field.id]:
                # A reference cannot be made up: only those that the field has may stay.
                kept_files, held = values[field.id], initial[field.id]
                is_list = isinstance(kept_files, list) and isinstance(held, list)
                _require(is_list and all(each in held for each in kept_files), Flaw.WRONG_TYPE)
            _check_uploads(field, uploads.get(field.id, []), data, now)
            values[field.id] = _fitted(field, values[field.id], data, now)
        except _Misfit as misfit:
            faults[field.id] = misfit.fault
    computed = [each.field for each in formulas if each.field.id in worked_out]
    variables = written([*writable, *computed], values | worked_out, context.variables)
    if form.omits_empty:
        faults |= _as_stored(variables, writable, unrolled.held)
    kept = {field.id for field in writable}
    dropped = {
        field.id
        for field in form.fields
        if field.id not in kept
        and given[field.id] not in (_empty(form, field), _normal(form, field, initial[field.id]))
    }
    new_files = [each for field in writable for each in uploads.get(field.id, ())]
    return Checked(variables, faults, kept, dropped, form.fields, new_files)


def _as_stored(
    variables: dict[str, Any], writable: list[Field], held: Mapping[str, Any]
) -> dict[str, Fault]:
    """Leaves out what is empty, and takes single values out of their rows."""
    faults = {}
    for field in reversed(writable):  # Cells come before their lists.
        # `written` has copied each map and list on a field's path, so these are not the case's.
        holder, name = value_at(variables, field.path[:-1]), field.path[-1]
        value = holder[name] = rows.as_stored(field, holder[name])
        if value in (None, ""):
            holder[name] = None
            if held[field.id] in (None, ""):
                del holder[name]
        elif field.is_unique and any(each in value[:n] for n, each in enumerate(value)):
            faults[field.id] = Fault(Flaw.TWICE)
    return faults


def _check_keys(field: Field, keys: Any, unrolled: rows.Unrolled) -> None:
    _require(rows.are_keys(keys), Flaw.WRONG_TYPE)
    first = rows.first_keys(field, unrolled.held[field.id])
    _require(not field.has_fixed_rows or keys == first, Flaw.FIXED_ROWS)


def _uploads(sent: Any) -> list[documents.Upload]:
    """None of them, unless all that was sent is new files."""
    found = [documents.as_upload(each) for each in (sent if isinstance(sent, list) else ())]
    return list(filter(None, found)) if all(found) else []


def _check_uploads(
    field: Field, uploads: list[documents.Upload], data: Mapping[str, Any], now: datetime
) -> None:
    for each in uploads:
        is_sized = 0 < len(each.content) <= documents.MAX_FILE_BYTES
        _require(is_sized, Flaw.FILE_SIZE, documents.MAX_FILE_MB)
        accept = to_text(_setting(field.accept, data, now))
        _require(documents.is_accepted(each.reference, accept), Flaw.FILE_TYPE, accept)


def _setting(written: Any, data: Mapping[str, Any], now: datetime) -> Any:
    return written.evaluate(data, now) if isinstance(written, Feel) else written


def computed(form: Form, entered: Mapping[str, Any], context: Standalone) -> dict[str, Any]:
    """The variables that the form's formulas write, once its fields have written `entered`."""
    data: ChainMap[str, Any] = ChainMap({}, entered, context.variables)  # type: ignore[arg-type]
    try:
        _worked_out(form.computed, data, context.now)
    except ExpressionError as error:
        raise Invalid(f"The form cannot be checked: {error}.") from None
    return dict(data.maps[0])


def _worked_out(
    formulas: Sequence[Computed], data: ChainMap[str, Any], now: datetime
) -> dict[str, Any]:
    """By id, the computed values that are not hidden. `data` gets them too, for conditions."""
    found: dict[str, Any] = {}
    for _ in range(min(len(formulas), _MOST_ROUNDS) + 1):  # One may read another below it.
        before, found = found, {}
        for each in formulas:
            if _is_writable(each.field, data, now):
                found[each.field.id] = each.formula.evaluate(data, now)
                data.update(written([each.field], found, data))
        if found == before:
            break
    return found


def fit(field: Field, value: Any, context: Standalone) -> Any:
    """The value as this one field would write it, or else its `Fault`."""
    value = None if value is None else _normal(Form((field,)), field, value)
    try:
        # A correction may well concern a day that has passed since.
        shown = rows.as_rows(field, value)
        fitted = _fitted(_at_any_time(field), shown, context.variables, context.now)
        if field.row is not None:
            data = ChainMap(written([field], {field.id: value}, {}), context.variables)  # type: ignore[arg-type]
            cells = rows.unrolled(Form((field,)), data, lambda _: None)
            for cell in cells.form.fields[1:] if value else ():
                if _is_writable(cell, data, context.now):
                    _fitted(_at_any_time(cell), cells.held[cell.id], data, context.now)
        return rows.as_stored(field, fitted)
    except _Misfit as misfit:
        return misfit.fault
    except ExpressionError as error:
        raise Invalid(f"The form cannot be checked: {error}.") from None


def _at_any_time(field: Field) -> Field:
    return replace(field, no_past=False, min=None if field.type in _MOMENTS else field.min)


def written(
    fields: tuple[Field, ...] | list[Field], values: Mapping[str, Any], held: Mapping[str, Any]
) -> dict[str, Any]:
    """The values as variables. A map keeps the entries that no field is for."""
    variables: dict[str, Any] = {}
    for field in fields:
        name, *inside = field.path
        whole = variables.get(name, held.get(name)) if inside else None
        variables[name] = _placed(whole, inside, values[field.id])
    return variables


def _placed(holder: Any, path: list[str], value: Any) -> Any:
    if not path:
        return value
    if isinstance(holder, list) and path[0].isdecimal():
        items = list(holder)
        items[int(path[0])] = _placed(items[int(path[0])], path[1:], value)
        return items
    entries = holder if isinstance(holder, dict) else {}
    return entries | {path[0]: _placed(entries.get(path[0]), path[1:], value)}


def _empty(form: Form, field: Field) -> Any:
    """The conditions of a Camunda Form count on an empty text being "", as in form-js."""
    if field.type == "boolean" and not field.required:
        return False
    if field.type == "string" and form.file is not None:
        return ""
    return [] if field.type in ("list", "rows", "files") else None


def _normal(form: Form, field: Field, value: Any) -> Any:
    """Conditions must see a value as it will be written, however it was spelled."""
    if isinstance(value, str) and field.type != "enum":
        value = value.strip()
    if value in (None, ""):
        return _empty(form, field)
    if field.type == "boolean" and value in ("true", "false"):
        return value == "true"
    if field.type in ("long", "decimal") and (number := _number(value)) is not None:
        return to_text(number) if field.as_text else number
    if field.type == "date":
        with suppress(TypeError, ValueError):
            # Camunda's clients send a date with its time of day.
            return datetime.fromisoformat(value).date().isoformat()
    return value


def _is_writable(field: Field, data: Mapping[str, Any], now: datetime) -> bool:
    conditions = filter(None, (*field.hidden_if, field.readonly_if))
    return not field.readonly and not any(each.evaluate(data, now) for each in conditions)


def _fitted(field: Field, value: Any, data: Mapping[str, Any], now: datetime) -> Any:
    def bound(limit: Any) -> Any:
        return _number(_setting(limit, data, now))

    if value in (None, "", []):
        _require(not (field.required or _setting(field.required_if, data, now)), Flaw.MISSING)
        if field.row is None:
            return value
    match field.type:
        case "boolean":
            _require(isinstance(value, bool), Flaw.WRONG_TYPE)
            _require(value or not field.must_be_ticked, Flaw.NOT_TICKED)
            return value
        case "enum":
            return _chosen(value, _options(field, data, now))
        case "list":
            options = _options(field, data, now)
            _require(isinstance(value, list) and len(value) <= len(options), Flaw.WRONG_TYPE)
            chosen = [_chosen(item, options) for item in value]
            _require(len(set(map(to_text, chosen))) == len(chosen), Flaw.WRONG_TYPE)
            _check_count(chosen, bound(field.minlength), bound(field.maxlength))
            return chosen
        case "rows" | "files":
            items = [] if value is None else value
            _require(isinstance(items, list) and rows.rows_in(items) == items, Flaw.WRONG_TYPE)
            least, most = bound(field.minlength), bound(field.maxlength)
            if field.type == "files":
                most = documents.MAX_FILES if _setting(field.takes_many, data, now) is True else 1
            _check_count(items, least, most)
            return value
        case "long" | "decimal":
            return _amount(field, _number(value), bound(field.min), bound(field.max))
        case "string":
            return _text(field, value, bound(field.minlength), bound(field.maxlength))
    moment = _moment(field, value, now)
    for day in _days(field.min, data, now):
        _require(moment[: len(day)] >= day, Flaw.TOO_EARLY, day)
    for day in _days(field.max, data, now):
        _require(moment[: len(day)] <= day, Flaw.TOO_LATE, day)
    return moment


def _days(limit: Any, data: Mapping[str, Any], now: datetime) -> list[str]:
    found = _setting(limit, data, now)
    days = found if isinstance(found, list) else []
    return [each[: len("2030-12-24")] for each in days if each and isinstance(each, str)]


def _check_count(items: list[Any], least: Any, most: Any) -> None:
    _require(least is None or len(items) >= least, Flaw.TOO_FEW, least)
    _require(most is None or len(items) <= most, Flaw.TOO_MANY, most)


def _require(holds: bool, flaw: Flaw, bound: Any = None) -> None:
    if not holds:
        raise _Misfit(flaw, bound)


def _number(value: Any) -> Decimal | None:
    is_numeral = isinstance(value, str) and _NUMERAL.fullmatch(value)
    return Decimal(value) if is_numeral else Decimal(bounded(value)) if is_number(value) else None


def _amount(field: Field, number: Decimal | None, low: Any, high: Any) -> Any:
    if number is None:
        raise _Misfit(Flaw.WRONG_TYPE)
    exact = Fraction(number)
    if field.type == "long":
        _require(exact.denominator == 1 and abs(exact) < LONG_BOUND, Flaw.WRONG_TYPE)
    if (digits := field.decimal_digits) is not None:
        _require((exact * 10**digits).denominator == 1, Flaw.TOO_PRECISE, digits)
    if field.increment:
        _require(not exact % Fraction(field.increment), Flaw.OFF_INCREMENT, field.increment)
    _require(low is None or number >= low, Flaw.TOO_SMALL, low)
    _require(high is None or number <= high, Flaw.TOO_LARGE, high)
    _require(field.above is None or number > field.above, Flaw.NOT_ABOVE, field.above)
    _require(field.below is None or number < field.below, Flaw.NOT_BELOW, field.below)
    if field.as_text:
        return to_text(number)
    return int(number) if field.type == "long" else number


def _text(field: Field, value: Any, shortest: Any, longest: Any) -> str:
    _require(isinstance(value, str), Flaw.WRONG_TYPE)
    text: str = value
    _require(shortest is None or len(text) >= shortest, Flaw.TOO_SHORT, shortest)
    _require(longest is None or len(text) <= longest, Flaw.TOO_LONG, longest)
    if field.shape is not None:
        flaw = Flaw.NO_EMAIL if field.shape == "email" else Flaw.NO_PHONE
        _require(bool(_SHAPES[field.shape].fullmatch(text)), flaw)
    if field.pattern is not None:
        _require(finds(field.pattern, text), Flaw.OFF_PATTERN, field.pattern)
    return text


def finds(pattern: str, text: str) -> bool:
    """In the sandbox, which can stop a runaway match."""
    code = "import re\nre.search(pattern, text) is not None"
    return bool(sandbox.run(code, {"pattern": pattern, "text": text}))


def _moment(field: Field, value: Any, now: datetime) -> str:
    try:
        moment = _MOMENTS[field.type](value)
    except (TypeError, ValueError):
        raise _Misfit(Flaw.WRONG_TYPE) from None
    if field.no_past and isinstance(moment, date):
        _require(moment.toordinal() >= now.toordinal(), Flaw.IN_THE_PAST)
    return str(value)


def _options(field: Field, data: Mapping[str, Any], now: datetime) -> list[Any]:
    if field.choices_from is None:
        return list(field.choices)
    found = field.choices_from.evaluate(data, now)
    options = found if isinstance(found, list) else []
    return [each.get("value") if isinstance(each, dict) else each for each in options]


def _chosen(value: Any, options: list[Any]) -> Any:
    """The option itself, whose digits have not been through a browser."""
    for option in options:
        if option == value and isinstance(option, bool) == isinstance(value, bool):
            return option
    raise _Misfit(Flaw.WRONG_TYPE)
