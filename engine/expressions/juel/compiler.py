"""Turns JUEL text into closures."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import Any

from amends.engine.expressions.base import Context, Expression, ExpressionError, UndefinedVariable
from amends.engine.expressions.compiled import Compiled, Evaluator, literal
from amends.engine.expressions.juel import methods, syntax
from amends.engine.expressions.juel.functions import EXECUTION, FUNCTIONS, TASK
from amends.engine.expressions.juel.operators import BINARY, UNARY, member, to_boolean, to_number
from amends.engine.expressions.values import MAX_DEPTH, check_length, to_text

_CONSTANTS = {"true": True, "false": False, "null": None}
_OF_A_RESULT = ("resultList", "singleResult", "firstResult", "singleEntry", "firstEntry")
_ESCAPE = re.compile(r"""\\(['"\\])""")


@lru_cache(maxsize=4096)
def compile_juel(text: str) -> Expression:
    """Plain text is itself, one lone `${...}` gives its value, and mixed text gives a string."""
    check_length(len(text))
    parts = syntax.split(text)
    if len(parts) == 1:
        return literal(parts[0])
    pieces = [
        _compile(syntax.parse(part), 0) if index % 2 else _constant(part)
        for index, part in enumerate(parts)
        if part or index % 2
    ]
    return Compiled(text, pieces[0] if len(pieces) == 1 else _joined(pieces))


def bean_call(text: str) -> tuple[str, list[Expression]] | None:
    """For `${bean.method(…)}` that only Java can run: `bean.method`, and its arguments.

    `execution` and `task` are left out of them, as a job has the variables anyway.
    """
    parts = syntax.split(text)
    if len(parts) != 3 or parts[0] or parts[2] or (call := syntax.parse(parts[1])).data != "method":
        return None
    base, method, arguments = call.children
    if base.data != "variable" or _is_java_context(base):
        return None
    given = [each for each in arguments.children if not _is_java_context(each)]
    if len(given) == len(arguments.children):
        with suppress(ExpressionError):
            methods.find(str(method), len(given))
            return None
    return f"{base.children[0]}.{method}", [Compiled(text, _compile(each, 1)) for each in given]


def _is_java_context(node: Any) -> bool:
    return _is_execution(node) or _is_task(node)


def _compile(node: Any, depth: int) -> Evaluator:
    if depth > MAX_DEPTH:
        raise ExpressionError(f"the expression is nested more than {MAX_DEPTH} levels deep")

    def each(nodes: list[Any]) -> list[Evaluator]:
        return [_compile(child, depth + 1) for child in nodes]

    match str(node.data), node.children:
        case "number", [digits]:
            return _constant(to_number(str(digits)))
        case "string", [quoted]:
            return _constant(_ESCAPE.sub(r"\1", quoted[1:-1]))
        case word, []:
            return _constant(_CONSTANTS[word])
        case "variable", [name]:
            return _variable(str(name))
        case "function", [name, arguments]:
            function = _find(FUNCTIONS, name, arguments.children, f"the function {name}()")
            return _call(function, [_context, *each(arguments.children)])
        case "method", [base, name, arguments] if _is_execution(base):
            function = _find(EXECUTION, name, arguments.children, f"execution.{name}()")
            return _call(function, [_context, *each(arguments.children)])
        case "method", [base, name, arguments] if name in TASK and _is_task(base):
            function = _find(TASK, name, arguments.children, f"task.{name}()")
            return _call(function, [_context, *each(arguments.children)])
        case "property", [base, name] if _is_execution(base):
            return _find(EXECUTION, f"get{name[0].upper()}{name[1:]}", [], f"execution.{name}")
        case "method", [base, name, arguments]:
            method = methods.find(str(name), len(arguments.children))
            return _call(method, each([base, *arguments.children]))
        case "property", [base, name] if name in _OF_A_RESULT and _is_decision_result(base):
            return _call(methods.find(f"get{name[0].upper()}{name[1:]}", 0), each([base]))
        case "property", [base, name]:
            return _call(member, [*each([base]), _constant(str(name))])
        case "index", operands:
            return _call(member, each(operands))
        case "unary", [symbol, operand]:
            return _call(UNARY[symbol], each([operand]))
        case "choice", operands:
            test, then, otherwise = each(operands)
            return lambda context: (then if to_boolean(test(context)) else otherwise)(context)
        case ("either" | "both") as word, operands:
            tests, combine = each(operands), any if word == "either" else all
            return lambda context: combine(to_boolean(test(context)) for test in tests)
        case _:
            return _chain(each(node.children[::2]), node.children[1::2])


def _is_decision_result(node: Any) -> bool:
    if node.data in ("property", "method", "index"):
        return _is_decision_result(node.children[0])
    return bool(node.data == "variable" and node.children[0] == "decisionResult")


def _is_execution(node: Any) -> bool:
    return bool(node.data == "variable" and node.children[0] == "execution")


def _is_task(node: Any) -> bool:
    return bool(node.data == "variable" and node.children[0] == "task")


def _find(
    table: dict[str, methods.Method], name: str, arguments: list[Any], label: str
) -> methods.Method:
    if name not in table:
        raise ExpressionError(f"{label} is not supported; there are {', '.join(table)}")
    if not methods.accepts(table[name], len(arguments) + 1):
        raise ExpressionError(f"{label} does not take {len(arguments)} argument(s)")
    return table[name]


def _context(context: Context) -> Context:
    return context


def _constant(value: Any) -> Evaluator:
    return lambda _: value


def _variable(name: str) -> Evaluator:
    if name == "execution":
        raise ExpressionError("execution is not a value: call a method such as getVariable on it")

    def read(context: Context) -> Any:
        try:
            return context.lookup(name)
        except KeyError:
            raise UndefinedVariable(f"there is no variable {name!r}") from None

    return read


def _call(function: methods.Method, operands: list[Evaluator]) -> Evaluator:
    return lambda context: function(*[operand(context) for operand in operands])


def _chain(operands: list[Evaluator], symbols: list[str]) -> Evaluator:
    first = operands[0]
    rest = [(BINARY[symbol], right) for symbol, right in zip(symbols, operands[1:], strict=True)]

    def run(context: Context) -> Any:
        value = first(context)
        for apply, operand in rest:
            value = apply(value, operand(context))
        return value

    return run


def _joined(pieces: list[Evaluator]) -> Evaluator:
    def run(context: Context) -> str:
        texts: list[str] = []
        length = 0
        for piece in pieces:
            texts.append(to_text(piece(context)))
            length += len(texts[-1])
            check_length(length)
        return "".join(texts)

    return run
