"""Gives the numbers that only passed through a script the digits that its floats have lost."""

from collections import defaultdict
from decimal import Decimal
from typing import Any

from amends.engine.expressions.base import ExpressionError
from amends.engine.expressions.values import Number, is_number

_TELLING_DIGITS = 15
"""A float with this many digits does not match one of the given numbers by chance."""


class GivenNumbers:
    def __init__(self, variables: dict[str, Any]) -> None:
        self._by_float: dict[float, set[Number]] = defaultdict(set)
        pending: list[Any] = [variables]
        while pending:
            if is_number(value := pending.pop()):
                self._by_float[_float(value)].add(value)
            elif isinstance(value, dict | list):
                pending += value.values() if isinstance(value, dict) else value

    def restore(self, new: Any, old: Any = None) -> Any:
        """`old` is what stood in the same place of the same list or map."""
        if is_number(new):
            return self._number(new, old)
        if _is_alike(new, old):
            return old
        if isinstance(new, dict):
            entries = old if isinstance(old, dict) else {}
            return {key: self.restore(each, entries.get(key)) for key, each in new.items()}
        if isinstance(new, list):
            items = dict(enumerate(old)) if isinstance(old, list) else {}
            return [self.restore(each, items.get(index)) for index, each in enumerate(new)]
        return new

    def _number(self, new: Number, old: Any) -> Any:
        is_telling = (
            len(Decimal(new).as_tuple().digits) >= _TELLING_DIGITS or abs(_float(new)) >= 2**53
        )
        sources = self._by_float.get(_float(new), set()) if is_telling else set()
        if len(sources) > 1:
            raise ExpressionError(f"JavaScript cannot tell {min(sources)} from {max(sources)}")
        return old if _is_alike(new, old) else next(iter(sources), new)


def _float(number: Number) -> float:
    return float(Decimal(number))  # An integer that is too large would raise.


def _is_alike(new: Any, old: Any) -> bool:
    """Whether JavaScript sees no difference."""
    if is_number(new):
        return is_number(old) and _float(new) == _float(old)
    if type(new) is not type(old):
        return False
    if isinstance(new, dict):
        return new.keys() == old.keys() and all(_is_alike(new[key], old[key]) for key in new)
    if isinstance(new, list):
        return len(new) == len(old) and all(map(_is_alike, new, old))
    return bool(new == old)
