"""A field's value as a person reads and types it."""

from contextlib import suppress
from datetime import UTC, datetime, time
from decimal import Decimal
from typing import Any

from msgspec import DecodeError

from amends.client.values import decode, encode
from amends.engine.errors import Invalid
from amends.engine.forms.entries import how_to_write
from amends.engine.forms.fields import Field, Form
from amends.engine.views.terms import to_text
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
        raise Invalid(how_to_write(field)) from None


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
