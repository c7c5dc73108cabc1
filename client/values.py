"""What a variable can hold: JSON, with exact decimals."""

from collections.abc import Callable, Mapping
from datetime import date
from decimal import Decimal
from enum import Enum
from typing import Any
from uuid import UUID

import msgspec

from amends.client import typed

BARE_VALUE = "#value"
"""The one variable that carries a payload or a result which is no map."""
TAKES_ANY_VALUE = "takesAnyValue"
"""The header of a job whose result is one value, and so need not be a map."""

MAX_DEPTH = 100
MAX_DIGITS = 1000
_INTEGER_BOUND = 10**MAX_DIGITS

encode: Callable[[Any], bytes] = msgspec.json.Encoder(decimal_format="number").encode
decode: Callable[[bytes | str], Any] = msgspec.json.Decoder(float_hook=Decimal).decode


def checked(name: str, value: Any) -> tuple[Any, bytes]:
    """A copy in the form that it has once stored, and its bytes. Raises ValueError."""
    try:
        value = _as_json(value, MAX_DEPTH)
        return value, encode(value)
    except UnicodeEncodeError:
        raise ValueError(f"The variable '{name}' holds text that is not valid Unicode.") from None
    except ValueError as error:
        raise ValueError(f"The variable '{name}' {error}.") from None


def checked_all(variables: Mapping[str, Any] | None) -> dict[str, msgspec.Raw]:
    """Checks before encoding, since msgspec would send NaN as null and bytes as text."""
    if not all(isinstance(name, str) for name in variables or ()):
        raise ValueError("A variable's name must be text.")
    return {name: msgspec.Raw(checked(name, value)[1]) for name, value in (variables or {}).items()}


def _as_json(value: Any, depth_left: int) -> Any:
    if value is None or type(value) in (str, bool):
        return value
    if isinstance(value, int | float | Decimal):
        return _as_number(value)
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, date):
        return value.isoformat()
    if depth_left == 0:
        raise ValueError(f"is nested more than {MAX_DEPTH} levels deep")
    if isinstance(value, list | tuple):
        return [_as_json(item, depth_left - 1) for item in value]
    if isinstance(value, Mapping):
        copy = {
            key if type(key) is str else _as_key(key): _as_json(item, depth_left - 1)
            for key, item in value.items()
        }
        if len(copy) < len(value):
            raise ValueError("has two keys that are the same as text")
        return copy
    return _as_json(_simpler(value), depth_left - 1)


def _as_key(key: Any) -> str:
    if isinstance(key, UUID | Enum | date):
        key = _as_json(key, MAX_DEPTH)
    if not isinstance(key, str):
        raise ValueError("has a key that is not text")
    return str.__str__(key)


def _simpler(value: Any) -> Any:
    if isinstance(value, UUID):
        return str(value)
    if isinstance(value, Enum):
        return value.value
    if not typed.is_model(kind := type(value)):
        raise ValueError(f"holds a {kind.__name__}, which is not JSON")
    try:
        return typed.plain(value)
    except Exception as error:  # A model's own serializer may raise anything.
        raise ValueError(f"holds a {kind.__name__} that cannot be written: {error}") from None


def _as_number(value: int | float | Decimal) -> int | Decimal:
    if isinstance(value, int):
        if abs(value) >= _INTEGER_BOUND:
            raise ValueError(f"holds a number of more than {MAX_DIGITS} digits")
        return int(value)
    number = Decimal(str(value))
    if not number.is_finite():
        raise ValueError(f"holds {value}, which is not a number in JSON")
    _, digits, exponent = number.as_tuple()
    before_point, after_point = max(len(digits) + int(exponent), 0), max(-int(exponent), 0)
    if before_point + after_point > MAX_DIGITS:
        raise ValueError(f"holds a number of more than {MAX_DIGITS} digits")
    # Without a fraction it is written, and so read back, as an integer.
    return int(number) if exponent == 0 else number
