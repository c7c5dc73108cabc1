"""A field's value as a person reads and types it, and what to tell them when it does not fit."""

from contextlib import suppress
from datetime import UTC, datetime, time
from decimal import Decimal
from typing import Any

from flask_babel import gettext as _
from msgspec import DecodeError

from amends.client.values import decode, encode
from amends.engine.errors import Invalid
from amends.engine.expressions import to_text
from amends.engine.forms.fields import Field, Form
from amends.engine.forms.validation import Fault, Flaw
from amends.webapp.presenting import formats, words


def as_text(form: Form, field: Field, value: Any, now: datetime) -> str:
    """`now` is in the viewer's zone."""
    is_amount = field.type in ("long", "decimal")
    if field.readonly and (form.file is None or is_amount):
        return words.field_value(field, value)
    if form.file is not None and field.type in ("enum", "list"):
        return "" if value in (None, []) else encode(value).decode()
    text = to_text(value)
    if is_amount and formats.PLAIN_NUMBER.fullmatch(text):
        return formats.typed_number(Decimal(text))
    if field.type in ("time", "datetime"):
        with suppress(ValueError, OverflowError):
            moment = _moment(field, text, now).astimezone(now.tzinfo)
            return _written(field, moment.replace(tzinfo=None))
    return text[: len("2000-01-01")] if field.type == "date" else text


def as_value(field: Field, text: str, now: datetime, *, is_json: bool) -> Any:
    if not text or field.readonly:
        return None
    if field.type in ("long", "decimal"):
        return formats.read_number(text)
    try:
        if field.type in ("time", "datetime"):
            moment = _moment(field, text, now)
            if field.zoning == "utc_normalized":
                return _written(field, moment.astimezone(UTC)).replace("+00:00", "Z")
            return _written(
                field, moment if field.zoning == "utc_offset" else moment.replace(tzinfo=None)
            )
        return decode(text) if is_json else text
    except (ValueError, OverflowError, RecursionError):
        raise Invalid(_how_to_write(field)) from None


def in_words(field: Field, text: str, *, is_json: bool) -> str:
    if is_json:
        with suppress(DecodeError, RecursionError):
            return words.field_value(field, decode(text))
    if field.type == "boolean":
        return formats.value_text(text == "true")
    return field.choices.get(text, text)


def _moment(field: Field, text: str, now: datetime) -> datetime:
    if field.type == "time":
        moment = datetime.combine(now.date(), time.fromisoformat(text))
    else:
        moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=now.tzinfo)


def _written(field: Field, moment: datetime) -> str:
    text = moment.isoformat(timespec="minutes")
    return text.partition("T")[2] if field.type == "time" else text


def advice(field: Field, fault: Fault) -> str:
    bound = formats.number(fault.bound) if isinstance(fault.bound, int | Decimal) else fault.bound
    is_choice = field.type in ("enum", "boolean", "list")
    sentences: dict[Flaw, str] = {
        Flaw.MISSING: _("Choose one.") if is_choice else _("Fill this in."),
        Flaw.NOT_TICKED: _("Tick this to go on."),
        Flaw.WRONG_TYPE: _how_to_write(field),
        Flaw.TOO_SMALL: _("The least is %(bound)s.", bound=bound),
        Flaw.TOO_LARGE: _("The most is %(bound)s.", bound=bound),
        Flaw.TOO_SHORT: _("Write at least %(count)s characters.", count=bound),
        Flaw.TOO_LONG: _("Write at most %(count)s characters.", count=bound),
        Flaw.TOO_PRECISE: _("Write at most %(count)s decimal places.", count=bound),
        Flaw.OFF_INCREMENT: _("Write a multiple of %(step)s.", step=bound),
        Flaw.OFF_PATTERN: field.pattern_message
        or _("This must match the pattern %(pattern)s.", pattern=bound),
        Flaw.NO_EMAIL: _("Write an email address."),
        Flaw.NO_PHONE: _("Write a phone number with its country code, such as +49301234567."),
        Flaw.IN_THE_PAST: _("Choose today or a later day."),
    }
    return sentences[fault.flaw]


def _how_to_write(field: Field) -> str:
    hints: dict[str, str] = {
        "string": _("Write text."),
        "long": _("Write a whole number of up to 18 digits."),
        "decimal": _("Write a number."),
        "date": _("Write a date as year-month-day, such as 2030-12-24."),
        "time": _("Write a time, such as 14:30."),
        "datetime": _("Write a date and a time, such as 2030-12-24T14:30."),
    }
    return hints.get(field.type) or str(_("Choose one."))
