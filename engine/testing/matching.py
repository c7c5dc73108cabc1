"""Compares what a case holds with what a test expects."""

from collections.abc import Mapping
from typing import Any

from amends.engine.runtime.values import admit_all, plain

Variables = Mapping[str, Any] | None


class Mismatch(AssertionError):
    """The cases do not stand where the test takes them to."""


class NothingReady(Mismatch):
    """There is no step on which to act, so nobody could have done this."""


def has(variables: Mapping[str, Any], wanted: Variables) -> bool:
    return all(
        name in variables and is_same(variables[name], value)
        for name, value in plain(admit_all(wanted or {})).items()
    )


def is_same(actual: Any, expected: Any) -> bool:
    """As in JSON, where true is not 1."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        return actual.keys() == expected.keys() and all(
            is_same(actual[k], expected[k]) for k in actual
        )
    if isinstance(expected, list) and isinstance(actual, list):
        return len(actual) == len(expected) and all(map(is_same, actual, expected))
    return isinstance(actual, bool) == isinstance(expected, bool) and bool(actual == expected)
