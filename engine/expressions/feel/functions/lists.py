"""Functions of lists."""

from collections.abc import Callable, Hashable
from functools import cmp_to_key, partial
from itertools import chain
from typing import Any

from amends.engine.expressions.feel.functions.signatures import Defined
from amends.engine.expressions.feel.operators import decide, is_ordered, place, same
from amends.engine.expressions.feel.run import make_room, step
from amends.engine.expressions.feel.values import Function, Range


def _index(items: list[Any], position: Any) -> int:
    """Positions count from 1, or from -1 at the end."""
    whole = int(position)
    if not 0 < abs(whole) <= len(items):
        raise ValueError(f"a list of {len(items)} has no position {position}")
    return whole - 1 if whole > 0 else len(items) + whole


def _spliced(items: list[Any], position: Any, removed: int, *added: Any) -> list[Any]:
    at = _index(items, position)
    return [*items[:at], *added, *items[at + removed :]]


def _sublist(items: list[Any], position: Any, length: Any = None) -> list[Any]:
    if length is not None and length < 0:
        raise ValueError("the length is negative")
    return items[_index(items, position) :][: None if length is None else int(length)]


def _asked(function: Function, *arguments: Any) -> bool:
    answer = function.call(arguments)
    if type(answer) is not bool:
        raise ValueError("its function must give true or false")
    return answer


def _sort(items: list[Any], precedes: Function | None = None) -> list[Any]:
    if precedes is None:
        return sorted(_comparable(items), key=place)
    # Python's sort only ever asks whether one item is less than another.
    return sorted(items, key=cmp_to_key(lambda one, other: -_asked(precedes, one, other)))


def _comparable(items: list[Any]) -> list[Any]:
    families = {place(each)[0] for each in items}
    if len(families) > 1 or not all(map(is_ordered, families)):
        raise ValueError("its items cannot be compared")
    return items


def _extreme(pick: Callable[..., Any], items: list[Any]) -> Any:
    return pick(_comparable(items), key=place, default=None)


def identity(value: Any) -> Hashable:
    """Equal for equal values."""
    step()
    if type(value) is list:
        return "list", tuple(map(identity, value))
    if type(value) is dict:
        return "context", frozenset((name, identity(each)) for name, each in value.items())
    if type(value) is Range:
        return value.sign, value.has_start, value.has_end, identity([value.start, value.end])
    return place(value)


def _alike(items: list[Any]) -> list[list[Any]]:
    groups: dict[Hashable, list[Any]] = {}
    for item in items:
        groups.setdefault(identity(item), []).append(item)
    return list(groups.values())


def _distinct(items: list[Any]) -> list[Any]:
    return [group[0] for group in _alike(items)]


def _concatenate(*lists: list[Any]) -> list[Any]:
    make_room(list, sum(map(len, lists)))
    return list(chain(*lists))


def _flatten(items: list[Any]) -> list[Any]:
    step(len(items))
    return _concatenate(*(_flatten(each) if type(each) is list else [each] for each in items))


def _partition(items: list[Any], size: Any) -> list[Any]:
    if (whole := int(size)) < 1:
        raise ValueError("the size must be 1 or more")
    return [items[at : at + whole] for at in range(0, len(items), whole)]


def _decided(decisive: bool, items: list[Any]) -> bool | None:
    return decide(items, decisive)


DEFINED: Defined = {
    "list contains(list: list, element: any)": lambda items, wanted: any(
        same(each, wanted) for each in items
    ),
    "index of(list: list, match: any)": lambda items, wanted: [
        position for position, each in enumerate(items, 1) if same(each, wanted)
    ],
    "count(list: list)": len,
    "is empty(list: list)": lambda items: not items,
    "min(*list: list)": partial(_extreme, min),
    "max(*list: list)": partial(_extreme, max),
    "all(*list: list)": partial(_decided, False),
    "and(*list: list)": partial(_decided, False),
    "any(*list: list)": partial(_decided, True),
    "or(*list: list)": partial(_decided, True),
    "sublist(list: list, start position: number, length?: number|null)": _sublist,
    "append(list: list, item...: any)": lambda items, *added: [*items, *added],
    "concatenate(list...: list)": _concatenate,
    "union(list...: list)": lambda *lists: _distinct(_concatenate(*lists)),
    "insert before(list: list, position: number, newItem: any)": lambda items, at, new: _spliced(
        items, at, 0, new
    ),
    "remove(list: list, position: number)": lambda items, at: _spliced(items, at, 1),
    "list replace(list: list, position: number, newItem: any)": lambda items, at, new: _spliced(
        items, at, 1, new
    ),
    "list replace(list: list, match: function, newItem: any)": lambda items, match, new: [
        new if _asked(match, each, new) else each for each in items
    ],
    "reverse(list: list)": lambda items: items[::-1],
    "distinct values(list: list)": _distinct,
    "duplicate values(list: list)": lambda items: [g[0] for g in _alike(items) if len(g) > 1],
    "flatten(list: list)": _flatten,
    "sort(list: list, precedes?: function)": _sort,
    "partition(list: list, size: number)": _partition,
}
