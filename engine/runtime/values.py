"""Variable values: JSON with exact decimals. Large ones are stored once, apart from the case."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from typing import Any, Self

import msgspec

from amends.client.values import MAX_DEPTH as MAX_DEPTH
from amends.client.values import MAX_DIGITS as MAX_DIGITS
from amends.client.values import checked, decode
from amends.client.values import encode as encode
from amends.engine.errors import Invalid
from amends.engine.runtime.names import MAX_NAME_LENGTH, is_name

LARGE_BYTES = 4096
MAX_BYTES = 16 * 1024 * 1024


Values = dict[str, Any]
"""Admitted values by name: each is plain JSON or a LargeValue, and is never changed in place."""


Types = Mapping[str, Mapping[str, str]]
"""By variable, what a typed client said of it and JSON cannot hold. Empty if nothing is to say."""


class LargeValue:
    """Stands in for a value that is stored under its digest and read only when it is needed."""

    __slots__ = ("digest", "unsaved", "value")

    def __init__(self, digest: str, value: Any = None, unsaved: bytes | None = None) -> None:
        self.digest = digest
        self.value = value
        self.unsaved = unsaved


class Packed(msgspec.Struct, omit_defaults=True):
    """Values as they are serialized."""

    small: dict[str, Any] = {}
    large: dict[str, str] = {}

    @classmethod
    def of(cls, values: Values) -> Self:
        """Large values by their digests. It is for the caller to store them."""
        large = {name: v.digest for name, v in values.items() if isinstance(v, LargeValue)}
        return cls({name: value for name, value in values.items() if name not in large}, large)

    def unpack(self) -> Values:
        if not self.large:
            return self.small.copy()
        return self.small | {name: LargeValue(digest) for name, digest in self.large.items()}


class Snapshot(Mapping[str, Any]):
    """Variables for a reader outside the engine. Copied when read, so the case cannot change."""

    def __init__(
        self, values: Values, read_large: Callable[[str], bytes], types: Types | None = None
    ) -> None:
        self.types = types or {}
        self._values = values
        self._read_large = read_large
        self._copies: dict[str, Any] = {}

    def __getitem__(self, name: str) -> Any:
        value = self._values[name]
        if not isinstance(value, LargeValue | list | dict):
            return value
        if name not in self._copies:
            self._copies[name] = (
                decode(value.unsaved or self._read_large(value.digest))
                if isinstance(value, LargeValue)
                else deepcopy(value)
            )
        return self._copies[name]

    def __contains__(self, name: object) -> bool:
        return name in self._values

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def packed(self) -> Packed:
        return Packed.of(self._values)

    def __repr__(self) -> str:
        return repr(dict(self))


def types_of(variables: Mapping[str, Any]) -> Types:
    return variables.types if isinstance(variables, Snapshot) else {}


def admit_all(variables: Mapping[str, Any]) -> Values:
    return {name: admit(name, value) for name, value in variables.items()}


def plain(admitted: Values) -> dict[str, Any]:
    """Values that have only just been admitted, as plain JSON."""
    return {
        name: value.value if isinstance(value, LargeValue) else value
        for name, value in admitted.items()
    }


def admit(name: str, value: Any) -> Any:
    """Copy a value into the form that it has after a reload, or refuse it."""
    if not (isinstance(name, str) and is_name(name)):
        raise Invalid(
            f"A variable's name must be printable text of 1 to {MAX_NAME_LENGTH} characters, "
            f"not {name!r:.80}."
        )
    try:
        value, content = checked(name, value)
    except ValueError as error:
        raise Invalid(str(error)) from None
    if len(content) <= LARGE_BYTES:
        return value
    if len(content) > MAX_BYTES:
        raise Invalid(f"The variable '{name}' is larger than {MAX_BYTES // 2**20} MB.")
    return LargeValue(hashlib.sha256(content).hexdigest(), value, content)


def is_same_value(one: Any, other: Any) -> bool:
    """900 is 900.00, but true is not 1."""
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)
