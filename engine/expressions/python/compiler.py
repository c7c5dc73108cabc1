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
from amends.engine.expressions.python.library import Uses
from amends.engine.expressions.python.results import identical, to_json
from amends.engine.expressions.python.rewrite import PRELUDE, Rewriter
from amends.engine.expressions.values import MAX_CODE, MAX_SCRIPT, excerpt

_MAX_PROGRAM = 2_000_000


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
        names, uses = _names(tree), Uses(tree)
        code = template.format(ast.unparse(Rewriter(source).visit(tree)))
    return _giving_a_result(text, code, names, uses)


def compile_program(text: str) -> Expression:
    """Statements that assign no variable. Its value is that of the last."""
    with _reading(text, _MAX_PROGRAM):
        tree = ast.parse(text)
        names, uses = _names(tree), Uses(tree)
        code = ast.unparse(ast.fix_missing_locations(Rewriter(text).visit(tree)))
    return _giving_a_result(text, code, names, uses)


def _giving_a_result(text: str, code: str, names: list[str], uses: Uses) -> Expression:
    def run(context: Context) -> Any:
        return to_json(_run(code, _inputs(names, context), uses, context), "the result")

    return Compiled(text, run, lacking=uses.lacking)


@lru_cache(maxsize=1024)
def compile_script(text: str) -> Expression:
    """A script that assigns the variables it changed or created: all of them, or none."""
    with _reading(text, MAX_SCRIPT):
        source = textwrap.dedent(text)
        tree = ast.parse(source)
        compile(tree, "script", "exec")  # Finds what the parser lets by, such as a stray `return`.
        names, uses = _names(tree), Uses(tree)
        deleted = {n.id for n in ast.walk(tree) if type(n) is ast.Name and type(n.ctx) is ast.Del}
        tree = ast.fix_missing_locations(Rewriter(source).visit(tree))
        code = f"{ast.unparse(tree)}\n__data(__locals(), {names!r})"
        lines = _author_lines(tree, code)

    def run(context: Context) -> None:
        before = _inputs(names, context)
        after = _run(code, before, uses, context, lines)
        gone = [name for name in deleted & before.keys() if after.get(name) is ...]
        kept = {name: value for name, value in after.items() if name not in gone}
        for name, value in _changes(before, kept).items():
            context.assign(name, value)
        for name in gone:
            context.unassign(name)

    return Compiled(text, run, lacking=uses.lacking)


def _run(
    code: str,
    inputs: dict[str, Any],
    uses: Uses,
    context: Context,
    lines: dict[int, int] | None = None,
) -> Any:
    prelude, functions = PRELUDE + uses.imports, uses.functions(context)
    return sandbox.run(
        code, inputs, prelude=prelude, now=context.now, lines=lines, functions=functions
    )


def _changes(before: dict[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    changes = {}
    for name, value in after.items():
        if value is ...:
            if name in before:
                raise ExpressionError(
                    f"the script gives the variable {name!r} a value that is not JSON"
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
    for name in filter(str.isidentifier, context.names()) if "locals" in names else names:
        with suppress(KeyError):
            inputs[name] = context.lookup(name)
    return inputs


def _author_lines(tree: ast.Module, code: str) -> dict[int, int]:
    """For each statement of the rewritten code, the line on which its author wrote it."""

    def lines(body: list[ast.stmt]) -> list[int]:
        return [node.lineno for top in body for node in ast.walk(top) if isinstance(node, ast.stmt)]

    return dict(zip(lines(ast.parse(code).body[:-1]), lines(tree.body), strict=True))
