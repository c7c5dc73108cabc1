"""Warns of business logic in scripts. Setting, copying and counting variables is fine."""

import ast
import re
import textwrap

from amends.engine.bpmn.checks.outline import Outline
from amends.engine.bpmn.data import language_of
from amends.engine.expressions.javascript.compiler import NAMES as JAVASCRIPT
from amends.engine.expressions.juel.syntax import split
from amends.engine.runtime.specs.element import InlineTask

MOST_STATEMENTS = 10
_JUEL_TEXT = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\"""")
_JUEL_PRODUCT = re.compile(r"[*/]|(?<![.\w])div\b")


def check(outline: Outline) -> None:
    for element in outline.elements:
        task, node = element.activity, outline.node(element)
        if isinstance(task, InlineTask) and (source := task.expression.source):
            is_script = node.kind == "scriptTask"
            language = language_of(node.get("scriptFormat"), source) if is_script else "juel"
            if node.document.is_camunda_8 and not node.child("script"):
                language = "feel"
            if logic := _FINDERS.get(language, _in_python)(source):
                node.warn(
                    f"This script {logic}. A running case keeps its version, "
                    "so a mistake in it can be mended only by a migration.",
                    "Make it a service task, and compute the result in the service.",
                )


def _in_juel(source: str) -> str | None:
    code = (_JUEL_TEXT.sub("", part) for part in split(source)[1::2])
    return "calculates a figure" if any(map(_JUEL_PRODUCT.search, code)) else None


def _in_feel(source: str) -> str | None:
    return "calculates a figure" if _JUEL_PRODUCT.search(_JUEL_TEXT.sub("", source)) else None


def _in_python(source: str) -> str | None:
    nodes = list(ast.walk(ast.parse(textwrap.dedent(source))))
    if any(isinstance(node, ast.Mult | ast.Div | ast.FloorDiv | ast.Pow) for node in nodes):
        return "calculates a figure"
    if any(isinstance(node, ast.For | ast.While | ast.FunctionDef) for node in nodes):
        return "has a loop or a function of its own"
    if sum(isinstance(node, ast.stmt) for node in nodes) > MOST_STATEMENTS:
        return f"has more than {MOST_STATEMENTS} statements"
    return None


def _in_javascript(source: str) -> str | None:
    is_long = source.count(";") > MOST_STATEMENTS
    return f"has more than {MOST_STATEMENTS} statements" if is_long else None


_FINDERS = {"juel": _in_juel, "feel": _in_feel, **dict.fromkeys(JAVASCRIPT, _in_javascript)}
