"""Loops and filters, as FEEL's text and DMN's boxes both use them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from amends.engine.expressions.feel.operators import NUMBERS, decide
from amends.engine.expressions.feel.run import current, fault, make_room, step
from amends.engine.expressions.feel.temporal import Date
from amends.engine.expressions.feel.values import Range, described

Scope = dict[str, Any]
Evaluator = Callable[[Scope], Any]


class _NothingToIterate(Exception):
    pass


def sequence(first: Any, last: Any) -> list[Any] | None:
    """`first..last`, upward or downward."""
    if type(first) is Date and type(last) is Date:
        return [Date(days) for days in sequence(first.days, last.days) or ()]
    if not all(type(each) in NUMBERS and each == int(each) for each in (first, last)):
        fault(f"there is no counting from {described(first)} to {described(last)}")
        return None
    first, last = int(first), int(last)
    make_room(list, abs(last - first) + 1)
    return list(range(first, last + 1) if first <= last else range(first, last - 1, -1))


def _items(source: Any) -> Iterable[Any]:
    if type(source) is Range:
        counted = sequence(source.start, source.end)
        if counted is None or counted[0] != min(counted, key=lambda n: getattr(n, "days", n)):
            fault("a range to go through must rise, in whole numbers or days")
            raise _NothingToIterate
        return counted[not source.has_start : len(counted) - (not source.has_end)]
    if source is None:
        raise _NothingToIterate
    return source if type(source) is list else [source]


def _scopes(scope: Scope, loops: Sequence[tuple[str, Evaluator]]) -> Iterator[Scope]:
    (name, source), *inner = loops
    for item in _items(source(scope)):
        step()
        if inner:
            yield from _scopes({**scope, name: item}, inner)
        else:
            yield {**scope, name: item}


def looping(
    word: str, loops: Sequence[tuple[str, Evaluator]], body: Evaluator, *, uses_partial: bool
) -> Evaluator:
    """`word` is for, some or every."""

    def collect(scope: Scope) -> list[Any]:
        results: list[Any] = []
        for each in _scopes(scope, loops):
            if uses_partial:
                # A copy, since a result that held the list itself would hold itself.
                step(len(results) // 100)
                each["partial"] = results.copy()
            results.append(body(each))
            if not len(results) % 100_000:
                make_room(list, len(results))
        return results

    def run(scope: Scope) -> Any:
        try:
            if word == "for":
                return collect(scope)
            return decide(map(body, _scopes(scope, loops)), word == "some")
        except _NothingToIterate:
            return None

    return run


def for_item(test: Evaluator, scope: Scope, item: Any) -> Any:
    """An entry that only some items have is null for the others, and is not a missing variable."""
    step()
    if type(item) is not dict:
        return test({**scope, "item": item})
    run = current()
    missing = run.missing
    result = test({**scope, "item": item, **item})
    run.missing = missing
    return result


def filtered(source: Any, test: Evaluator, scope: Scope) -> Any:
    """A test that gives a number picks the item at that position."""
    if source is None:
        return None
    items = source if type(source) is list else [source]
    first = for_item(test, scope, items[0] if items else {})
    if type(first) in NUMBERS:
        position = int(first)
        return items[position - (position > 0)] if 0 < abs(position) <= len(items) else None
    rest = [item for item in items[1:] if for_item(test, scope, item) is True]
    return items[:1] + rest if first is True else rest
