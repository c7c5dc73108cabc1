"""Turns what someone has entered into the variables that a form writes, or says what is wrong."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo
from typing import Any, NamedTuple

from amends.engine.errors import Invalid, Phrase
from amends.engine.expressions.standalone import Standalone
from amends.engine.forms import rows, validation
from amends.engine.forms.documents import Upload
from amends.engine.forms.fields import Field, Form, value_at
from amends.engine.forms.validation import Fault, Flaw


class Unreadable(NamedTuple):
    """Stands for text that could not be made into a value of the field's type."""

    advice: Phrase | str


@dataclass(frozen=True)
class Typed:
    """What a page sends: a value for every field, by id. Those of hidden fields are dropped."""

    values: Mapping[str, Any]
    zone: tzinfo
    typed_in_view: Collection[str] = ()
    """The fields that were changed, and still open to typing in the browser."""


Entered = Typed | Mapping[str, Any]
"""A program sends variables instead, and is told of any that the form would not write."""


class FieldFault(NamedTuple):
    path: tuple[str, ...]
    advice: Phrase | str


class FormRefused(Invalid):
    def __init__(self, faults: dict[str, FieldFault]) -> None:
        """By field id."""
        first = next(iter(faults.values()))
        super().__init__(f"variables.{'.'.join(first.path)}: {first.advice}")
        self.faults = faults


class Accepted(NamedTuple):
    variables: Mapping[str, Any]
    files: Sequence[Upload] = ()
    """For the case. The variables refer to them."""


def accept(form: Form | None, entered: Entered, context: Standalone) -> Accepted:
    form = form or Form(())
    if isinstance(entered, Typed):
        values, context = entered.values, replace(context, now=context.now.astimezone(entered.zone))
    else:
        values = rows.by_field(form, entered, context.variables)
    unreadable = {name: each for name, each in values.items() if isinstance(each, Unreadable)}
    checked = validation.check(form, {**values, **dict.fromkeys(unreadable)}, context)
    faults = {
        name: FieldFault((name[:255],), Phrase("The form has no such field to fill in."))
        for name in (() if isinstance(entered, Typed) else values)
        if name not in checked.writable
    }
    in_view = entered.typed_in_view if isinstance(entered, Typed) else ()
    for field in checked.fields:
        if field.id in unreadable and field.id in checked.writable:
            faults[field.id] = FieldFault(field.path, unreadable[field.id].advice)
        elif fault := checked.faults.get(field.id):
            faults[field.id] = FieldFault(field.path, advice(field, fault))
        elif field.id in in_view and field.id in checked.dropped | unreadable.keys():
            faults[field.id] = FieldFault(
                field.path,
                Phrase("This field is hidden or locked for this case. Take back what you typed."),
            )
    if faults:
        raise FormRefused(faults)
    return Accepted(checked.variables, checked.uploads)


def accept_corrections(
    fields: Mapping[str, list[Field]], values: Mapping[str, Any], context: Standalone
) -> dict[str, Any]:
    """Holds each value to the type and the limits of a field for it, in any of a model's forms."""
    accepted, faults = dict(values), _misnamed(fields, values, context.variables)
    for field_id, alike in fields.items():
        path = alike[0].path
        new, old = (value_at(each, path) for each in (values, context.variables))
        if path[0] not in values or (len(path) > 1 and new == old):
            continue
        # A field that only shows a variable has no limits, and may be of a looser type.
        rules = [each for each in alike if not each.readonly] or [
            each for each in alike if not isinstance(validation.fit(each, old, context), Fault)
        ]
        results = [validation.fit(each, new, context) for each in rules]
        if fitting := [each for each in results if not isinstance(each, Fault)]:
            accepted |= validation.written(rules[:1], {field_id: fitting[0]}, accepted)
        elif rules:
            faults[path[0]] = FieldFault(path, advice(rules[0], results[0]))
    if faults:
        raise FormRefused(faults)
    return accepted


def _misnamed(
    fields: Mapping[str, list[Field]], values: Mapping[str, Any], held: Mapping[str, Any]
) -> dict[str, FieldFault]:
    """A new variable that is named like an old one, or like its label, is meant to be that one."""
    names = {*held, *(alike[0].path[0] for alike in fields.values())}
    meant = {_letters(each.label): each.path[0] for alike in fields.values() for each in alike}
    meant |= {_letters(name): name for name in sorted(names)}
    return {
        name: FieldFault(
            (name,),
            Phrase(
                "This would add a second variable beside '%(name)s'. Correct that one.", name=twin
            ),
        )
        for name in values
        if name not in names and (twin := meant.get(_letters(name)))
    }


def _letters(name: str) -> str:
    return "".join(name.casefold().split())


def advice(field: Field, fault: Fault) -> Phrase | str:
    bound, is_choice = fault.bound, field.type in ("enum", "boolean", "list")
    missing = {"rows": Phrase("Add a row."), "files": Phrase("Choose a file.")}.get(field.type)
    sentences: dict[Flaw, Phrase | str] = {
        Flaw.MISSING: missing or (Phrase("Choose one.") if is_choice else Phrase("Fill this in.")),
        Flaw.NOT_TICKED: Phrase("Tick this to go on."),
        Flaw.WRONG_TYPE: how_to_write(field),
        Flaw.TOO_SMALL: Phrase("The least is %(bound)s.", bound=bound),
        Flaw.TOO_LARGE: Phrase("The most is %(bound)s.", bound=bound),
        Flaw.TOO_SHORT: Phrase("Write at least %(count)s characters.", count=bound),
        Flaw.TOO_LONG: Phrase("Write at most %(count)s characters.", count=bound),
        Flaw.TOO_PRECISE: Phrase("Write at most %(count)s decimal places.", count=bound),
        Flaw.OFF_INCREMENT: Phrase("Write a multiple of %(step)s.", step=bound),
        Flaw.OFF_PATTERN: field.pattern_message
        or Phrase("This must match the pattern %(pattern)s.", pattern=bound),
        Flaw.NO_EMAIL: Phrase("Write an email address."),
        Flaw.NO_PHONE: Phrase("Write a phone number with its country code, such as +49301234567."),
        Flaw.IN_THE_PAST: Phrase("Choose today or a later day."),
        Flaw.NOT_ABOVE: Phrase("It must be more than %(bound)s.", bound=bound),
        Flaw.NOT_BELOW: Phrase("It must be less than %(bound)s.", bound=bound),
        Flaw.TOO_EARLY: Phrase("The earliest is %(day)s.", day=bound),
        Flaw.TOO_LATE: Phrase("The latest is %(day)s.", day=bound),
        Flaw.TWICE: Phrase("Two rows are the same."),
        Flaw.TOO_FEW: Phrase("There must be at least %(count)s.", count=bound),
        Flaw.TOO_MANY: Phrase("There may be at most %(count)s.", count=bound),
        Flaw.FIXED_ROWS: Phrase("Rows cannot be added or removed here."),
        Flaw.FILE_SIZE: Phrase("A file must not be empty, or larger than %(most)s MB.", most=bound),
        Flaw.FILE_TYPE: Phrase("Choose a file of this kind: %(kinds)s", kinds=bound),
    }
    return sentences[fault.flaw]


def how_to_write(field: Field) -> Phrase:
    hints = {
        "string": Phrase("Write text."),
        "long": Phrase("Write a whole number of up to 18 digits."),
        "decimal": Phrase("Write a number."),
        "date": Phrase("Write a date as year-month-day, such as 2030-12-24."),
        "time": Phrase("Write a time, such as 14:30."),
        "datetime": Phrase("Write a date and a time, such as 2030-12-24T14:30."),
        "rows": Phrase("Send a list with a map for each row."),
        "files": Phrase("Send a list of files, each with its fileName and its content in base64."),
    }
    return hints.get(field.type) or Phrase("Choose one.")
