"""Camunda's typed variables, to and from the JSON values that a case holds."""

import base64
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

import msgspec

from amends.client.values import decode, encode
from amends.engine.door import Door
from amends.engine.errors import Invalid
from amends.engine.views.terms import types_of
from amends.webapp.context import door

_DATE = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}[+-]\d{4}", re.ASCII)
_JAVA_TYPES = {dict: "java.util.LinkedHashMap", list: "java.util.ArrayList"}


class Typed(msgspec.Struct, rename="camel"):
    value: Any = None
    type: str | None = None
    value_info: dict[str, Any] | None = None


TypedVariables = dict[str, Typed] | None


def date_text(moment: datetime | None) -> str | None:
    if moment is None:
        return None
    local = moment.replace(tzinfo=None).isoformat(timespec="milliseconds")
    return f"{local}{moment:%z}"


def read_date(text: Any) -> datetime:
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _whole(bits: int) -> Callable[[Any], int]:
    def read(value: Any) -> int:
        number = _number(value)
        if not -(2 ** (bits - 1)) <= number < 2 ** (bits - 1) or number != int(number):
            raise ValueError
        return int(number)

    return read


def _number(value: Any) -> int | Decimal:
    number = decode(value) if isinstance(value, str) else value
    if isinstance(number, bool) or not isinstance(number, int | Decimal):
        raise TypeError
    return number


def _double(value: Any) -> Decimal:
    """With a fraction, so that it comes back as a Double."""
    number = _number(value)
    return Decimal(f"{number}.0") if isinstance(number, int) else number


def _text(value: Any) -> str:
    if isinstance(value, list | dict):
        raise TypeError
    return value if isinstance(value, str) else encode(value).decode()


def _json(value: Any) -> Any:
    return decode(value) if isinstance(value, str) else value


def content_of(value: Any) -> bytes:
    """A case holds a File or Bytes as the base64 text that was sent."""
    return base64.b64decode(value, validate=True)


def _binary(value: Any) -> Any:
    content_of(value)
    return value


_READERS: dict[str, Callable[[Any], Any]] = {
    "string": _text,
    "xml": _text,
    "boolean": lambda value: msgspec.convert(value, bool, strict=False),
    "short": _whole(16),
    "integer": _whole(32),
    "long": _whole(64),
    "double": _double,
    "date": lambda value: date_text(read_date(value)),
    "null": lambda value: msgspec.convert(value, None),
    "json": _json,
    "object": _json,
    "file": _binary,
    "bytes": _binary,
}
_KEPT_INFO = ("objectTypeName", "filename", "mimeType", "mimetype", "encoding")
_LONGEST_INFO = 1000


def sending(*sent: TypedVariables) -> Door:
    """The door for a request with these variables."""
    types = {name: _stated(typed) for each in sent for name, typed in (each or {}).items()}
    return replace(door(), types=types)


def _stated(typed: Typed) -> dict[str, str]:
    """What `write` could not tell from the value alone."""
    kind, info = (typed.type or "").capitalize(), typed.value_info or {}
    if kind not in _HOLDS or (kind == "String" and _type_of(typed.value) == kind):
        return {}
    kept = {name: str(info[name])[:_LONGEST_INFO] for name in _KEPT_INFO if info.get(name)}
    if "mimetype" in kept:  # Camunda takes both spellings, and gives this one.
        kept["mimeType"] = kept.pop("mimetype")
    return {"type": kind, **kept}


def _is_whole(bits: int) -> Callable[[Any], bool]:
    return lambda value: type(value) is int and -(2 ** (bits - 1)) <= value < 2 ** (bits - 1)


_HOLDS: dict[str, Callable[[Any], bool]] = {
    "Short": _is_whole(16),
    "Long": _is_whole(64),
    **dict.fromkeys(("String", "Xml", "File", "Bytes"), lambda value: isinstance(value, str)),
    **dict.fromkeys(("Object", "Json"), lambda value: value is not None),
}
"""Whether a value can still have the type: the model, or another client, may have replaced it."""


def read_all(variables: TypedVariables) -> dict[str, Any]:
    return {name: read(name, typed) for name, typed in (variables or {}).items()}


def read(name: str, typed: Typed) -> Any:
    kind, info, subject = (typed.type or "").lower(), typed.value_info or {}, f"{name!r:.80}"
    if info.get("transient"):
        raise Invalid(f"The variable {subject} is transient, but every variable is stored.")
    if not kind or typed.value is None:
        return typed.value
    if kind not in _READERS:
        raise Invalid(
            f"The variable {subject} has the type {typed.type!r:.40}, which is not supported."
        )
    if kind == "object" and info.get("serializationDataFormat") not in (None, "application/json"):
        raise Invalid(f"The Object {subject} must be serialized as application/json.")
    try:
        return _READERS[kind](typed.value)
    except (ValueError, TypeError, ArithmeticError, RecursionError, msgspec.MsgspecError):
        raise Invalid(f"The value of {subject} is not a valid {typed.type}.") from None


def write_all(variables: Mapping[str, Any], *, deserialized: bool) -> dict[str, Typed]:
    return {name: write(variables, name, deserialized=deserialized) for name in variables}


def write(variables: Mapping[str, Any], name: str, *, deserialized: bool) -> Typed:
    value, info = variables[name], dict(types_of(variables).get(name, {}))
    kind = info.pop("type", None)
    if kind is None or not _HOLDS[kind](value) or (kind == "Json" and deserialized):
        return _untyped(value, deserialized=deserialized)
    if kind == "Object":
        info["serializationDataFormat"] = "application/json"
    if kind in ("Object", "Json") and not deserialized:
        value = encode(value).decode()
    # As in Camunda, a file's content is fetched apart.
    return Typed(None if kind == "File" else value, kind, info)


def _untyped(value: Any, *, deserialized: bool) -> Typed:
    if not isinstance(value, list | dict):
        return Typed(value, _type_of(value), {})
    if not deserialized:
        return Typed(encode(value).decode(), "Json", {})
    info = {
        "objectTypeName": _JAVA_TYPES[type(value)],
        "serializationDataFormat": "application/json",
    }
    return Typed(value, "Object", info)


def _type_of(value: Any) -> str:
    match value:
        case None:
            return "Null"
        case bool():
            return "Boolean"
        case str():
            return "Date" if _DATE.fullmatch(value) else "String"
        case int() if -(2**31) <= value < 2**31:
            return "Integer"
        case int() if -(2**63) <= value < 2**63:
            return "Long"
    return "Double"
