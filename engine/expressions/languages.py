"""Decides which language a model's text is written in."""

import ast
import re
from functools import lru_cache

from amends.engine.expressions.base import Context, Expression, ExpressionError
from amends.engine.expressions.compiled import Compiled, literal
from amends.engine.expressions.feel.embedded import in_model
from amends.engine.expressions.juel.compiler import compile_juel
from amends.engine.expressions.python.compiler import compile_python, compile_truth
from amends.engine.expressions.values import describe, excerpt

_JUEL = re.compile(r"[$#]\{")
_BPMN_DEFAULT = re.compile(r"https?://www\.w3\.org/1999/xpath/?")
_LANGUAGE = re.compile(r"\b(?:juel|python|feel)(?=3?\b)|\buel\b")
# A date, number or cron line; a duration; a cycle. `PRICE` and `Retries` are variables.
_PLAIN_VALUE = re.compile(r"[-+]?[0-9]|[*@?]|-?P(?:T?[-.0-9]|T?$)|R-?[0-9]*(?:/|$)")
_ARITHMETIC = re.compile(r"[0-9.]+ ?[-+*/]+ ?[(a-z_]")


@lru_cache(maxsize=4096)
def compile_condition(text: str, language: str | None = None) -> Expression:
    """A condition in JUEL, FEEL or Python, which evaluates to a bool."""
    text = text.strip()
    named = _named(language)
    if not text:
        raise ExpressionError("the condition is empty")
    if text in ("true", "false"):
        return Compiled(text, lambda _: text == "true")
    if named == "feel" or text.startswith("="):
        return as_condition(in_model(text))
    if named == "juel" or _JUEL.search(text):
        if (expression := compile_juel(text)).is_literal:
            raise ExpressionError(f"the JUEL condition {excerpt(text)} must be inside ${{...}}")
        return as_condition(expression)
    return compile_truth(text)


@lru_cache(maxsize=4096)
def compile_value(text: str) -> Expression:
    """A timer's text or a loop's cardinality: written out, or in JUEL, FEEL or Python."""
    text = text.strip()
    if not text:
        raise ExpressionError("the value is empty")
    if text.startswith("="):
        return in_model(text)
    if _JUEL.search(text):
        return compile_juel(text)
    if _PLAIN_VALUE.match(text) and not _ARITHMETIC.match(text):
        return literal(text)
    expression = compile_python(text)
    match ast.parse(text, mode="eval").body:
        case ast.Constant(str(inside)):
            return literal(inside)
    return expression


def _named(language: str | None) -> str | None:
    name = (language or "").strip().lower()
    if not name or _BPMN_DEFAULT.fullmatch(name):
        return None
    if known := _LANGUAGE.search(name):
        return "juel" if known[0] == "uel" else known[0]
    raise ExpressionError(f"the language {language!r} is not supported; use JUEL, FEEL or Python")


def as_condition(expression: Expression) -> Expression:
    text = expression.source

    def run(context: Context) -> bool:
        value = expression.evaluate(context)
        if not isinstance(value, bool):
            raise ExpressionError(
                f"the condition {excerpt(text)} gives {describe(value)}, not true or false"
            )
        return value

    return Compiled(text, run)
