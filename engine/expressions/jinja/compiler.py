"""Turns a template into an expression that gives Markdown, in which variables are plain text."""

import re
import textwrap
from contextlib import suppress
from pathlib import Path

from amends.engine.expressions.base import Context, Expression, ExpressionError
from amends.engine.expressions.child_process import Child
from amends.engine.expressions.compiled import Compiled, literal
from amends.engine.expressions.values import MAX_SCRIPT

JINJA = re.compile(r"\{[{%#]")
_child = Child(Path(__file__).with_name("child.py"), "template")


def check_template(text: str) -> None:
    """It only parses. To compile would work out constants, which is for the sandbox."""
    from jinja2 import Environment, TemplateSyntaxError

    if len(text) > MAX_SCRIPT:
        raise ExpressionError(f"it is longer than {MAX_SCRIPT:,} characters")
    try:
        Environment().parse(text)
    except TemplateSyntaxError as error:
        raise ExpressionError(f"{error.message} (line {error.lineno})") from None
    except RecursionError:
        raise ExpressionError("it is nested too deeply") from None


def compile_template(text: str) -> Expression:
    if not JINJA.search(text):
        return literal(text)
    names = set(re.findall(r"\w+", text))

    def run(context: Context) -> str:
        variables = {}
        for name in names:
            with suppress(KeyError):
                variables[name] = context.lookup(name)
        answer = _child.ask({"text": text, "variables": variables})
        if "error" in answer:
            raise ExpressionError(answer["error"])
        return str(answer["text"])

    return Compiled(text, run)


def filled_in(template: Expression, context: Context) -> str:
    """If it cannot be filled in, its task can still be done, so the Markdown says why."""
    try:
        return str(template.evaluate(context))
    except ExpressionError as error:
        return textwrap.indent(f"{error}\n\n{template.source}", "    ")
