"""Camunda 8's extension elements, and its texts: FEEL after `=`, and otherwise as written."""

import re
from functools import partial

from amends.engine.bpmn.dialects import ZEEBE
from amends.engine.bpmn.nodes import Node
from amends.engine.expressions import Context, Expression, ExpressionError
from amends.engine.expressions.compiled import Compiled, literal
from amends.engine.expressions.feel.embedded import in_model
from amends.engine.expressions.values import describe, is_number

_PATH = re.compile(r"=\s*(\w+)(\.\w+)*")

feel = partial(in_model, is_lenient=True)
"""A variable that is missing is null, and so is what makes no sense."""


def is_feel(node: Node, text: str) -> bool:
    return node.document.is_camunda_8 and text.startswith("=")


def value(node: Node, text: str | None, what: str) -> Expression | None:
    return node.parse(lambda text: feel(text) if is_feel(node, text) else literal(text), text, what)


def awaited(text: str) -> Expression:
    """A condition that an event waits for. While its variables are missing, it does not hold."""
    stated = feel(text)
    return Compiled(text, lambda context: stated.evaluate(context) is True)


def variable_in(expression: Expression | None) -> str | None:
    """The variable that it reads, if it is only a name or a path."""
    path = _PATH.fullmatch(expression.source) if expression else None
    return path[1] if path else None


def correlation_key(node: Node, text: str | None) -> Expression | None:
    """Text or a whole number. Any other value would wait for a key that nobody sends."""
    stated = value(node, text, "The correlation key")
    if stated is None or stated.is_literal:
        return stated

    def run(context: Context) -> str | int:
        key = stated.evaluate(context)
        if isinstance(key, str):
            return key
        if is_number(key) and key == int(key):
            return int(key)
        raise ExpressionError(f"a key must be text or a whole number, not {describe(key)}")

    return Compiled(stated.source, run)


def extension(node: Node, tag: str, *attributes: str) -> Node | None:
    """Any other attribute is refused: a newer Camunda may give it a meaning."""
    found = node.extensions(tag, ZEEBE) if node.document.is_camunda_8 else []
    for each in found[1:]:
        each.refuse(f"It has zeebe:{tag} twice.", "Remove one.")
    for each in found[:1]:
        refuse_others(each, *attributes)
    return next(iter(found), None)


def refuse_others(node: Node, *attributes: str) -> None:
    for name in map(str, node.xml.keys()):
        if name not in attributes and "}" not in name and node.get(name):
            node.refuse(f"The setting {name} of zeebe:{node.tag} is not supported.", "Remove it.")


def required(node: Node, attribute: str, what: str) -> str | None:
    if (text := node.get(attribute)) is None:
        node.refuse(f"{what} is missing.", f"Enter the {attribute} of zeebe:{node.tag}.")
    return text
