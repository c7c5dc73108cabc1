"""FEEL's functions, each with the kinds that it takes."""

import math
from collections.abc import Callable
from datetime import date
from decimal import Decimal
from typing import Any, NamedTuple

from amends.engine.expressions.feel.operators import kind_of, single
from amends.engine.expressions.values import is_number


class Function(NamedTuple):
    run: Callable[..., Any]
    takes: tuple[type, ...]

    def call(self, arguments: list[Any]) -> Any:
        fitted = list(map(_fitted, arguments, self.takes))
        pairs = zip(fitted, self.takes, strict=True)
        fits = all(kind in (object, kind_of(value)) for value, kind in pairs)
        return self.run(*fitted) if fits else None


def _fitted(value: Any, kind: type) -> Any:
    if kind is list:
        return value if value is None or isinstance(value, list) else [value]
    return value if kind is object else single(value)


def _date(text: str) -> date | None:
    try:
        return date.fromisoformat(text)
    except ValueError:
        return None


def _of_numbers(run: Callable[[list[Any]], Any]) -> Function:
    return Function(
        lambda items: run(items) if items and all(map(is_number, items)) else None, (list,)
    )


def _has(items: list[Any], wanted: Any) -> bool:
    if isinstance(wanted, list | dict):
        return False
    return any(kind_of(item) is kind_of(wanted) and item == wanted for item in items)


FUNCTIONS = {
    "not": Function(lambda value: not value if isinstance(value, bool) else None, (object,)),
    "abs": Function(abs, (Decimal,)),
    "floor": Function(math.floor, (Decimal,)),
    "ceiling": Function(math.ceil, (Decimal,)),
    "string length": Function(len, (str,)),
    "upper case": Function(str.upper, (str,)),
    "lower case": Function(str.lower, (str,)),
    "contains": Function(str.__contains__, (str, str)),
    "starts with": Function(str.startswith, (str, str)),
    "ends with": Function(str.endswith, (str, str)),
    "count": Function(len, (list,)),
    "sum": _of_numbers(sum),
    "list contains": Function(_has, (list, object)),
    "date": Function(_date, (str,)),
}
