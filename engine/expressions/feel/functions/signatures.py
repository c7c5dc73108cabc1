"""Fits arguments to a built-in function's signature, such as `floor(n: number, scale?: number)`.

`name?` may be left out, and `name...` takes all further arguments. `*list` is a list, or its items
as separate arguments. A parameter takes null only if its type is `any` or names `null`.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from amends.engine.expressions.feel.run import fault, make_room, step
from amends.engine.expressions.feel.temporal import Date, start_of
from amends.engine.expressions.feel.values import KINDS, Function, described

Defined = dict[str, Callable[..., Any]]
"""By signature. A function raises ValueError or ArithmeticError where it has no result."""
_UNFIT = object()


class _Parameter(NamedTuple):
    name: str
    kinds: frozenset[str]
    is_optional: bool

    def fit(self, value: Any, *, converting: bool) -> Any:
        if "any" in self.kinds or KINDS[type(value)] in self.kinds:
            return value
        if not converting or value is None:
            return _UNFIT
        if "list" in self.kinds:
            return [value]
        if type(value) is list and len(value) == 1:
            return self.fit(value[0], converting=False)
        return start_of(value) if type(value) is Date and "date and time" in self.kinds else _UNFIT


class _Signature:
    def __init__(self, listed: str, run: Callable[..., Any]) -> None:
        self.run, self.is_spread, self.repeats = run, listed.startswith("*"), "...:" in listed
        pairs = (each.split(": ") for each in listed.split(", ") if each)
        self.parameters = [
            _Parameter(name.strip("*?."), frozenset(kinds.split("|")), name.endswith("?"))
            for name, kinds in pairs
        ]
        self.least = sum(not each.is_optional for each in self.parameters)

    def in_order(self, named: Mapping[str, Any]) -> list[Any] | None:
        names = [each.name for each in self.parameters]
        if not named.keys() <= set(names):
            return None
        while len(names) > self.least and names[-1] not in named:
            names.pop()
        return [named.get(name) for name in names]

    def fit(self, arguments: Sequence[Any] | None, converting: bool) -> list[Any] | None:
        if arguments is None or len(arguments) < self.least:
            return None
        parameters, extra = self.parameters, len(arguments) - len(self.parameters)
        if extra > 0:
            if not self.repeats:
                return [list(arguments)] if self.is_spread else None
            parameters = parameters + parameters[-1:] * extra
        fitted = []
        for parameter, value in zip(parameters, arguments, strict=False):
            if (argument := parameter.fit(value, converting=converting)) is _UNFIT:
                return None
            fitted.append(argument)
        return fitted


def functions_of(defined: Defined) -> dict[str, Function]:
    signatures: dict[str, list[_Signature]] = {}
    for text, run in defined.items():
        name, _, listed = text.removesuffix(")").partition("(")
        signatures.setdefault(name, []).append(_Signature(listed, run))
    return {name: _function(name, each) for name, each in signatures.items()}


def _function(name: str, signatures: list[_Signature]) -> Function:
    def call(given: Any) -> Any:
        is_named = type(given) is dict
        for converting in (False, True):
            for signature in signatures:
                fitted = signature.fit(signature.in_order(given) if is_named else given, converting)
                if fitted is not None:
                    return _result(name, signature.run, fitted)
        values = list(given.values()) if is_named else given
        # Null in, null out: whatever made the null has said why, if it was a fault.
        if not any(each is None for each in values):
            fault(f"{name}() does not take {', '.join(map(described, values[:5])) or 'nothing'}")
        return None

    return Function(call, call)


def _result(name: str, run: Callable[..., Any], arguments: list[Any]) -> Any:
    work = 5
    for each in arguments:
        if type(each) in (list, dict, str):
            work += len(each) // 100 if type(each) is str else len(each)
    step(work)
    try:
        result = run(*arguments)
    except ValueError as error:
        fault(f"{name}() has no result: {error}")
        return None
    except ArithmeticError:
        fault(f"{name}() has no result for {', '.join(map(described, arguments[:5]))}")
        return None
    if type(result) in (list, dict, str):
        make_room(type(result), len(result))
    return result
