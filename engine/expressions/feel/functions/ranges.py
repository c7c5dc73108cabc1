"""How points and ranges lie to each other."""

from collections.abc import Callable
from itertools import product
from typing import Any

from amends.engine.expressions.feel.functions.signatures import Defined
from amends.engine.expressions.feel.operators import is_ordered, place
from amends.engine.expressions.feel.values import TEMPORAL_KINDS, Range

Edge = tuple[int, Any, int]
"""Whether it is infinite, its value, and whether it lies just below (-1) or above (1) that."""
Relation = Callable[[Edge, Edge, Edge, Edge], bool]
"""Of the start and the end of one, and the start and the end of the other."""
_KINDS = {"point": "|".join(("number", "string", *TEMPORAL_KINDS)), "range": "range"}
_ALL = list(product(_KINDS, _KINDS))
_RANGES = [("range", "range")]
_INNER_FIRST = [("point", "range"), *_RANGES]

_RELATIONS: dict[tuple[str, str], tuple[Relation, list[tuple[str, str]]]] = {
    ("before", "after"): (lambda a, b, c, d: b < c, _ALL),
    ("meets", "met by"): (lambda a, b, c, d: b == c, _RANGES),
    ("overlaps", "overlaps"): (lambda a, b, c, d: b >= c and a <= d, _RANGES),
    ("overlaps before", "overlaps after"): (lambda a, b, c, d: a < c <= b <= d, _RANGES),
    ("finishes", "finished by"): (lambda a, b, c, d: b == d and a >= c, _INNER_FIRST),
    ("starts", "started by"): (lambda a, b, c, d: a == c and b <= d, _INNER_FIRST),
    ("during", "includes"): (lambda a, b, c, d: c <= a and b <= d, _INNER_FIRST),
    ("coincides", "coincides"): (
        lambda a, b, c, d: (a, b) == (c, d),
        [("point", "point"), *_RANGES],
    ),
}
"""By name, and the name with the arguments the other way round."""


def _edges(*values: Any) -> list[Edge]:
    edges: list[Edge] = []
    families = set()
    for value in values:
        span = value if type(value) is Range else Range(value, value, True, True)
        for bound, is_included, side in (
            (span.start, span.has_start, -1),
            (span.end, span.has_end, 1),
        ):
            if bound is None and span.sign:
                edges.append((side, 0, 0))
            else:
                family, key = place(bound)
                families.add("null" if span.sign == "!=" else family)
                edges.append((0, key, 0 if is_included else -side))
    if len(families) != 1 or not is_ordered(*families):
        raise ValueError("its points cannot be compared")
    return edges


def _defined() -> Defined:
    defined: Defined = {}
    for (name, converse), (relation, shapes) in _RELATIONS.items():
        for one, other in shapes:
            defined[_signature(converse, other, one)] = lambda x, y, holds=relation: holds(
                *_edges(y, x)
            )
            defined[_signature(name, one, other)] = lambda x, y, holds=relation: holds(
                *_edges(x, y)
            )
    return defined


def _signature(name: str, one: str, other: str) -> str:
    first, second = (f"{one}1", f"{other}2") if one == other else (one, other)
    return f"{name}({first}: {_KINDS[one]}, {second}: {_KINDS[other]})"


DEFINED = _defined()
