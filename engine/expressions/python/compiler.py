"""Reads Python here, so that its faults show at upload, and runs it in the sandbox."""

import ast
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any

from amends.engine.expressions import sandbox
from amends.engine.expressions.base import Context, Expression, ExpressionError
from amends.engine.expressions.compiled import Compiled
from amends.engine.expressions.python.results import identical, to_json
from amends.engine.expressions.python.rewrite import PRELUDE, Rewriter
from amends.engine.expressions.values import MAX_CODE, MAX_SCRIPT, excerpt


@lru_cache(maxsize=4096)
def compile_python(text: str) -> Expression:
    """A Python expression that gives a JSON value."""
    return _expression(text, "(\n{}\n)")


def compile_truth(text: str) -> Expression:
    """A Python expression's truthiness, taken in the sandbox: a set or a match has one too."""
    return _expression(text, "not not (\n{}\n)")


def _expression(text: str, template: str) -> Expression:
    with _reading(text, MAX_CODE):
        source = text.strip()
        tree = ast.parse(source, mode="eval")
        names = _names(tree)
        code = template.format(ast.unparse(Rewriter(source).visit(tree)))

    def run(context: Context) -> Any:
        result = sandbox.run(code, _inputs(names, context), prelude=PRELUDE, now=context.now)
        return to_json(result, "the result")

    return Compiled(text, run)


@lru_cache(maxsize=1024)
def compile_script(text: str) -> Expression:
    """A script that assigns the variables it changed or created: all of them, or none."""
    with _reading(text, MAX_SCRIPT):
        source = textwrap.dedent(text)
        tree = ast.parse(source)
        compile(tree, "script", "exec")  # Finds what the parser lets by, such as a stray `return`.
        names = _names(tree)
        tree = ast.fix_missing_locations(Rewriter(source).visit(tree))
        code = f"{ast.unparse(tree)}\n__data(__locals(), {names!r})"
        lines = _author_lines(tree, code)

    def run(context: Context) -> None:
        before = _inputs(names, context)
        after = sandbox.run(code, before, prelude=PRELUDE, now=context.now, lines=lines)
        for name, value in _changes(before, after).items():
            context.assign(name, value)

    return Compiled(text, run)


def _changes(before: dict[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    changes = {}
    for name, value in after.items():
        if value is ...:
            if name in before:
                raise ExpressionError(
                    f"the script deletes the variable {name!r}, or gives it a value that is "
                    "not JSON; set it to None instead"
                )
        elif name not in before or not identical(before[name], value):
            changes[name] = to_json(value, f"the variable {name!r}")
    return changes


@contextmanager
def _reading(text: str, limit: int) -> Iterator[None]:
    if len(text) > limit:
        raise ExpressionError(f"the Python code is longer than {limit:,} characters")
    try:
        yield
    except (SyntaxError, ValueError) as error:
        cause = str(error).replace("<unknown>, ", "")
        raise ExpressionError(f"cannot read {excerpt(text)} as Python: {cause}") from None
    except (RecursionError, MemoryError):
        raise ExpressionError("the Python code is nested too deeply") from None


def _names(tree: ast.AST) -> list[str]:
    named = (node.id for node in ast.walk(tree) if isinstance(node, ast.Name))
    return [name for name in dict.fromkeys(named) if not name.startswith("__")]


def _inputs(names: list[str], context: Context) -> dict[str, Any]:
    inputs = {}
    for name in names:
        with suppress(KeyError):
            inputs[name] = context.lookup(name)
    return inputs


def _author_lines(tree: ast.Module, code: str) -> dict[int, int]:
    """For each statement of the rewritten code, the line on which its author wrote it."""

    def lines(body: list[ast.stmt]) -> list[int]:
        return [node.lineno for top in body for node in ast.walk(top) if isinstance(node, ast.stmt)]

    return dict(zip(lines(ast.parse(code).body[:-1]), lines(tree.body), strict=True))
