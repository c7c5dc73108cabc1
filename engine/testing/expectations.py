"""Checks what stands under `expect`."""

from collections.abc import Iterator, Mapping
from typing import Any

from amends.client.values import encode
from amends.engine.testing.matching import Mismatch, has
from amends.engine.testing.observer import Observer


def check(observer: Observer, expectations: Mapping[str, Any]) -> None:
    lines = [
        f"{what}\n  expected: {encode(expected).decode()}\n  actual:   {encode(actual).decode()}"
        for name, wanted in expectations.items()
        for what, expected, actual in _differences(observer, name, wanted)
    ]
    if lines:
        raise Mismatch("\n".join(lines))


def _differences(observer: Observer, name: str, wanted: Any) -> Iterator[tuple[str, Any, Any]]:
    actual: Any
    match name:
        case "sees":
            for element, variables in wanted.items():
                yield from _of_variables(f"sees at {element}", observer.sees(element), variables)
            return
        case "variables":
            yield from _of_variables(name, observer.variables, wanted)
            return
        case "completed":
            counts = observer.completed()
            actual = {element: counts[element] for element in wanted}
        case "cases":
            actual = len(observer.cases())
        case "ended" | "state":
            actual = getattr(observer, name)
        case _:
            actual, wanted = getattr(observer, name)(), sorted(wanted)
    if actual != wanted:
        yield name, wanted, actual


def _of_variables(
    what: str, actual: Mapping[str, Any], wanted: Mapping[str, Any]
) -> Iterator[tuple[str, Any, Any]]:
    if wrong := {name: value for name, value in wanted.items() if not has(actual, {name: value})}:
        yield what, wrong, {name: actual[name] for name in wrong if name in actual}
