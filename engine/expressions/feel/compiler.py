"""Compiles FEEL to closures."""

import json
from collections import ChainMap
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any

from amends.engine.expressions.base import ExpressionError
from amends.engine.expressions.feel import operators
from amends.engine.expressions.feel.functions import FUNCTIONS
from amends.engine.expressions.feel.syntax import parse
from amends.engine.expressions.values import MAX_DEPTH, parse_decimal

_Run = Callable[[Mapping[str, Any]], Any]
_TODAY = "today()"
"""Today's date is passed as a variable of this name, which no real variable can have."""
_CONSTANTS = {"true": True, "false": False, "null": None}
_FORM_NAMES = ("this", "parent", "_this_", "_parent_", "_i_")


@dataclass(frozen=True)
class Feel:
    source: str
    _run: _Run

    def evaluate(self, variables: Mapping[str, Any], today: date) -> Any:
        try:
            return self._run(ChainMap({_TODAY: today}, variables))  # type: ignore[arg-type]
        except operators.Senseless:
            return None


def compile_feel(code: str) -> Feel:
    return Feel(code, _compile(parse(code), 0))


def compile_condition(code: str) -> Feel:
    """form-js reads a condition as a unary test of null, so a null result counts as true."""
    tree = parse(code)
    is_negated = tree.data == "call" and tree.children[0] == "not" and len(tree.children) == 2
    run = _compile(tree.children[1] if is_negated else tree, 0)

    def holds(variables: Mapping[str, Any]) -> bool:
        value = run(variables)
        tests = value if isinstance(value, list) else [value]
        return any(test is True or test is None for test in tests) != is_negated

    return Feel(code, holds)


def _compile(tree: Any, depth: int, *, in_loop: bool = False) -> _Run:
    if depth > MAX_DEPTH:
        raise ExpressionError(f"the expression is nested more than {MAX_DEPTH} deep")
    kind = tree.data
    is_loop = kind in ("some", "every")
    if is_loop and in_loop:
        raise ExpressionError(f"'{kind}' inside another 'some' or 'every' is not supported")
    words = [str(each) for each in tree.children if isinstance(each, str)]
    parts = [
        _compile(each, depth + 1, in_loop=in_loop or is_loop)
        for each in tree.children
        if not isinstance(each, str)
    ]
    if kind in ("number", "string", "closing", *_CONSTANTS):
        constant = _constant(kind, words)
        return lambda variables: constant
    if kind == "variable":
        if words[0] in _FORM_NAMES:
            raise ExpressionError(f"'{words[0]}' is not supported. Name the variable alone")
        return lambda variables: variables.get(words[0])
    if kind == "choice":
        return lambda variables: parts[2 if _is_unmet(parts[0](variables)) else 1](variables)
    if is_loop:
        return _quantified(any if kind == "some" else all, words[0], *parts)
    if kind == "call" and (words[0], parts) == ("today", []):
        return lambda variables: variables[_TODAY]
    combine = _function(words[0], len(parts)) if kind == "call" else _operation(kind, words)
    return lambda variables: combine([part(variables) for part in parts])


def _constant(kind: str, words: list[str]) -> Any:
    match kind:
        case "number":
            return parse_decimal(words[0])
        case "string":
            return json.loads(words[0], strict=False)
        case "closing":
            return "<=" if words[0] == "]" else "<"
    return _CONSTANTS[kind]


def _is_unmet(value: Any) -> bool:
    return value is None or value is False


def _quantified(fold: Callable[..., bool], name: str, source: _Run, test: _Run) -> _Run:
    def run(variables: Any) -> bool | None:
        if not isinstance(items := source(variables), list):
            return None
        return fold(test(ChainMap({name: item}, variables)) is True for item in items)

    return run


def _function(name: str, count: int) -> Callable[[list[Any]], Any]:
    if name not in FUNCTIONS:
        raise ExpressionError(f"the function {name}() is not supported")
    if count != len(FUNCTIONS[name].takes):
        raise ExpressionError(f"the function {name}() is not supported with {count} arguments")
    return FUNCTIONS[name].call


def _operation(kind: str, words: list[str]) -> Callable[[list[Any]], Any]:
    operations: dict[str, Callable[[list[Any]], Any]] = {
        "group": lambda values: values[0],
        "items": list,
        "path": lambda values: operators.member(values[0], words[0]),
        "negative": lambda values: operators.calculate(0, "-", values[0]),
        "sum": lambda values: _chain(values, words),
        "product": lambda values: _chain(values, words),
        "either": lambda values: operators.decide(values, True),
        "both": lambda values: operators.decide(values, False),
        "compare": lambda values: operators.compare(values[0], words[0], values[1]),
        "between": lambda values: None if None in values[1:] else operators.within(">=", *values),
        "from_bound": lambda values: bool(operators.within(">=", *values)),
        "past_bound": lambda values: bool(operators.within(">", *values)),
        "among": lambda values: _among(*values),
        "among_listed": lambda values: _among(values[0], values[1:]),
    }
    return operations[kind]


def _chain(values: list[Any], signs: list[str]) -> Any:
    result = values[0]
    for sign, value in zip(signs, values[1:], strict=True):
        result = operators.calculate(result, sign, value)
    return result


def _among(value: Any, items: Any) -> bool | None:
    if items is None:
        return None
    return any(
        operators.equals(item, value) for item in (items if type(items) is list else [items])
    )
