"""Pydantic models, dataclasses and msgspec structs, read from variables and turned into them.

Pydantic is optional. It is imported only for a class that was made with it.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import is_dataclass
from datetime import date, datetime
from decimal import Decimal
from functools import cache
from typing import Any, NamedTuple, get_origin

import msgspec

_MOST_FAULTS = 10
_encode = msgspec.json.Encoder(decimal_format="number").encode


class Misfit(Exception):
    """The variables do not fit a handler's input, so the handler was not called."""


class Reader(NamedTuple):
    names: tuple[str, ...] | None
    """The variables that it reads. None if it may read any."""
    read: Callable[[Mapping[str, Any]], Any]
    """Raises Misfit."""


def is_model(kind: Any) -> bool:
    kind = get_origin(kind) or kind
    return isinstance(kind, type) and (
        _is_pydantic(kind) or is_dataclass(kind) or issubclass(kind, msgspec.Struct)
    )


def _is_pydantic(kind: Any) -> bool:
    return hasattr(kind, "__pydantic_validator__")


def reader_of(model: Any) -> Reader:
    names, parse = _pydantic_parser(model) if _is_pydantic(model) else _msgspec_parser(model)

    def read(variables: Mapping[str, Any]) -> Any:
        # Only its own, so that a model may forbid other fields, and no large value loads in vain.
        wanted = variables if names is None else (name for name in names if name in variables)
        values = {name: variables[name] for name in wanted}
        try:
            return parse(values)
        except Exception as error:  # A model's own validator may raise anything.
            raise Misfit(
                f"Nothing was done: the variables do not fit {model.__name__}. {_faults(error)}"
            ) from error

    return Reader(names, read)


def _msgspec_parser(model: Any) -> tuple[tuple[str, ...], Callable[[Any], Any]]:
    described: Any = msgspec.inspect.type_info(model)
    decode = msgspec.json.Decoder(model, float_hook=Decimal, dec_hook=_nested_pydantic).decode
    names = [field.encode_name for field in described.fields]
    if tag := getattr(described, "tag_field", None):
        names.append(tag)
    return tuple(names), lambda values: decode(_encode(values))


def _nested_pydantic(kind: Any, value: Any) -> Any:
    if not _is_pydantic(kind):
        raise TypeError(f"A {kind.__name__} cannot be read from JSON")
    return _pydantic_parser(kind)[1](value)


@cache
def _pydantic_parser(model: Any) -> tuple[tuple[str, ...] | None, Callable[[Any], Any]]:
    adapter = _adapter(model)
    config = getattr(model, "model_config", None) or getattr(model, "__pydantic_config__", {})
    validators = model.__pydantic_decorators__.model_validators.values()
    reads_any = (
        config.get("extra") == "allow"
        or getattr(model, "__pydantic_root_model__", False)
        or any(each.info.mode != "after" for each in validators)
    )

    def parse(values: Any) -> Any:
        # A strict model takes a date or a UUID as text only from JSON. Any other gets Python
        # values, since pydantic reads the numbers of JSON as floats, which loses digits.
        if config.get("strict"):
            return adapter.validate_json(_encode(_exact(values)))
        return adapter.validate_python(values)

    return None if reads_any else tuple(dict.fromkeys(_pydantic_names(model))), parse


def _exact(value: Any) -> Any:
    """With each number that a float would round as text, which a Decimal field reads exactly."""
    if isinstance(value, dict):
        return {key: _exact(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_exact, value))
    is_long = isinstance(value, Decimal) and Decimal(repr(float(value))) != value
    return str(value) if is_long else value


@cache
def _adapter(model: Any) -> Any:
    from pydantic import TypeAdapter

    adapter = TypeAdapter(model)
    adapter.rebuild()  # Raises if the model names a class that does not exist.
    return adapter


def _pydantic_names(model: Any) -> Iterator[str]:
    for name, field in model.__pydantic_fields__.items():
        yield name
        alias = field.validation_alias
        for choice in getattr(alias, "choices", [alias] if alias else []):
            yield choice if isinstance(choice, str) else choice.path[0]


def _faults(error: Exception) -> str:
    if isinstance(error, msgspec.ValidationError):
        cause, _, place = str(error).partition(" - at `$.")
        return f"{place.rstrip('`')}: {cause}." if place else f"{cause}."
    if type(error).__module__.startswith("pydantic_core") and hasattr(error, "errors"):
        return " ".join(
            f"{'.'.join(map(str, each['loc']))}: {each['msg']}.".removeprefix(": ")
            for each in error.errors()[:_MOST_FAULTS]
        )
    return f"{type(error).__name__}: {error}"


def plain(value: Any) -> Any:
    """A model as its library writes it in JSON, except that a Decimal stays a number."""
    kind: Any = type(value)
    if not _is_pydantic(kind):
        return msgspec.to_builtins(
            value, builtin_types=(Decimal, date, datetime), str_keys=True, enc_hook=_plain_nested
        )
    dump = _adapter(kind).dump_python
    return _with_numbers(dump(value, mode="json", by_alias=True), dump(value, by_alias=True))


def _plain_nested(value: Any) -> Any:
    if not _is_pydantic(type(value)):
        raise TypeError(f"A {type(value).__name__} is not JSON")
    return plain(value)


def _with_numbers(written: Any, original: Any) -> Any:
    """Pydantic writes a Decimal as text, which no condition could compare with a number."""
    if isinstance(original, Decimal) and written == str(original):
        return original
    if isinstance(original, float) and written is None:  # NaN, which must be refused.
        return original
    if isinstance(written, dict) and isinstance(original, dict) and len(written) == len(original):
        pairs = zip(written.items(), original.values(), strict=True)
        return {key: _with_numbers(each, was) for (key, each), was in pairs}
    is_sequence = isinstance(written, list) and isinstance(original, list | tuple)
    if is_sequence and len(written) == len(original):
        return list(map(_with_numbers, written, original))
    return written
