"""FEEL as forms and models use it: on JSON values, and loaded only when one of them does."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any

from amends.engine.expressions.base import Context, Expression, ExpressionError, UndefinedVariable
from amends.engine.expressions.compiled import Compiled
from amends.engine.expressions.values import is_number

if TYPE_CHECKING:
    from amends.engine.expressions.feel.compiler import Program
    from amends.engine.expressions.feel.syntax import Node

_OF_A_PARAMETER = ("value", "description", "type", "schema", "options")
_ROW_NAMES = {"this", "parent", "_this_", "_parent_", "_i_"}


@dataclass(frozen=True)
class Feel:
    """An expression of a form."""

    source: str
    evaluate: Callable[[Mapping[str, Any], datetime], Any]
    row_names: frozenset[str] = frozenset()
    """Those that it reads of the names which only a row of a list has."""


def in_form(code: str) -> Feel:
    from amends.engine.expressions.feel.compiler import IN_FORMS

    return _for_form(code, IN_FORMS.expression(code))


def form_condition(code: str) -> Feel:
    """form-js reads a condition as a unary test of null, so a null result counts as true."""
    from amends.engine.expressions.feel.compiler import IN_FORMS

    tests = IN_FORMS.tests(code)
    if (operands := tests.operands) is None:
        raise ExpressionError("'?' has no value in a form")

    def holds(scope: dict[str, Any]) -> bool:
        values = (operand(scope) for operand in operands)
        found = (each for value in values for each in (value if type(value) is list else [value]))
        return any(each is True or each is None for each in found) != tests.is_negated

    return _for_form(code, tests, holds)


def in_model(text: str, *, is_lenient: bool = False) -> Expression:
    """Null is an error where a fault or a missing variable explains it, unless it is lenient."""
    from amends.engine.expressions.feel.compiler import STANDARD
    from amends.engine.expressions.feel.run import Run
    from amends.engine.expressions.feel.values import to_json

    program = _checked(STANDARD.expression(text.removeprefix("=")))

    def evaluate(context: Context) -> Any:
        run, scope = Run(context.now), _scope(program, context.lookup)
        value = run.do(lambda: to_json(program.run(scope)))
        if is_lenient:
            return value
        if run.missing:
            raise UndefinedVariable(f"there is no variable '{run.missing}'")
        if value is None and run.fault:
            raise ExpressionError(run.fault)
        return value

    return Compiled(text, evaluate)


def tool_parameters(text: str) -> list[dict[str, Any]]:
    """What each `fromAi(toolCall.x, description, …)` in it says of the value that it stands for."""
    from amends.engine.expressions.feel.compiler import STANDARD

    found, pending = [], [STANDARD.parser(text.removeprefix("=")).expression()]
    while pending:
        node = pending.pop()
        pending += reversed(node.parts)
        if node.kind == "call" and node.parts[0][:2] == ("name", "fromAi"):
            given = dict(zip(node.value or _OF_A_PARAMETER, node.parts[1:], strict=False))
            name = _as_path(given.pop("value", node))
            stated = {key: _as_constant(each) for key, each in given.items()}
            found.append({"name": name} | {k: v for k, v in stated.items() if v is not None})
    return found


def _as_path(node: "Node") -> str:
    if node.kind not in ("name", "path"):
        raise ExpressionError("fromAi() takes a name first, such as toolCall.id")
    return ".".join([*map(_as_path, node.parts), node.value])


def _as_constant(node: "Node") -> Any:
    parts = list(map(_as_constant, node.parts))
    match node.kind:
        case "constant":
            return node.value
        case "negative" if is_number(parts[0]):
            return -parts[0]
        case "list":
            return parts
        case "context":
            return dict(zip(node.value, parts, strict=True))
    raise ExpressionError("fromAi() describes its value with constants alone")


def _for_form(code: str, program: "Program", work: Callable[..., Any] | None = None) -> Feel:
    from amends.engine.expressions.feel.browser import GivesUp
    from amends.engine.expressions.feel.run import Run
    from amends.engine.expressions.feel.values import from_python, to_json

    def evaluate(variables: Mapping[str, Any], now: datetime) -> Any:
        # What was sent is not yet admitted, so it may hold floats.
        scope = _scope(program, lambda name: from_python(variables[name]))
        try:
            return Run(now).do(lambda: to_json((work or program.run)(scope)))
        except GivesUp:
            return False if work else None

    return Feel(code, evaluate, frozenset(_checked(program).reads & _ROW_NAMES))


def _checked(program: "Program") -> "Program":
    from amends.engine.expressions.feel.functions import FUNCTIONS

    if unknown := program.calls - FUNCTIONS.keys():
        raise ExpressionError(f"there is no function {min(unknown)}()")
    return program


def _scope(program: "Program", lookup: Callable[[str], Any]) -> dict[str, Any]:
    scope = {}
    for name in program.reads:
        with suppress(KeyError):
            scope[name] = lookup(name)
    return scope
