"""Input and output mappings. Those with dotted targets become one value for each variable."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, cast

from amends.engine.bpmn.data import variable_name
from amends.engine.bpmn.nodes import Node
from amends.engine.bpmn.zeebe import texts
from amends.engine.expressions import Context, Expression, ExpressionError
from amends.engine.expressions.compiled import Constant, literal
from amends.engine.expressions.values import MAX_DEPTH, describe
from amends.engine.runtime.specs.element import Element, Parameters
from amends.engine.runtime.specs.events import StartEvent


@dataclass
class _Nested:
    path: list[str]
    merges: bool
    """An output keeps the other entries of the variable. An input makes a new one."""
    entries: dict[str, Expression] = field(default_factory=dict)
    is_literal = False

    @property
    def source(self) -> str:
        return "{" + ", ".join(f"{name}: {e.source}" for name, e in self.entries.items()) + "}"

    def evaluate(self, context: Context) -> dict[str, Any]:
        built: dict[str, Any] = {}
        inside = cast("Context", _Beside(context, built))
        for name, expression in self.entries.items():
            built[name] = expression.evaluate(inside)
        return self._existing(context) | built if self.merges else built

    def _existing(self, context: Context) -> dict[str, Any]:
        found = None
        with suppress(KeyError):
            found = context.lookup(self.path[0])
        for name in self.path[1:]:
            found = found.get(name) if isinstance(found, dict) else None
        if not isinstance(found, dict | None):
            raise ExpressionError(f"{'.'.join(self.path)} is {describe(found)}, and has no entries")
        return found or {}


class _Beside:
    """As in a FEEL context, an entry sees those before it by their short names."""

    def __init__(self, context: Context, entries: dict[str, Any]) -> None:
        self._context, self._entries, self.now = context, entries, context.now

    def lookup(self, name: str) -> Any:
        return self._entries[name] if name in self._entries else self._context.lookup(name)


def read_mappings(node: Node, element: Element) -> None:
    if (holder := texts.extension(node, "ioMapping")) is None:
        return
    element.input_parameters = _parameters(holder, "input")
    element.output_parameters = _parameters(holder, "output")
    # What a case or a called process is started with is no result of its plain start event.
    has_results = not (isinstance(element, StartEvent) and element.trigger is None)
    element.keeps_results = has_results and bool(element.output_parameters)
    if node.tag.endswith("Gateway") and holder.nodes:
        node.refuse("A gateway can have no mappings.", "Put them on a step beside it.")


def _parameters(holder: Node, tag: str) -> Parameters:
    top = _Nested([], merges=tag == "output")
    for each in holder.children(tag):
        texts.refuse_others(each, "source", "target")
        *around, last = path = (each.get("target") or "").split(".")
        if len(path) > MAX_DEPTH or not all(variable_name(each, n, "A mapping") for n in path):
            each.refuse("A mapping needs a target such as total or order.total.", "Enter one.")
            continue
        into = top
        for name in around:
            if not isinstance(inner := into.entries.get(name), _Nested):
                inner = into.entries[name] = _Nested([*into.path, name], top.merges)
            into = inner
        into.entries[last] = _source(each)
    return list(top.entries.items())


def _source(mapping: Node) -> Expression:
    text = mapping.xml.get("source")
    if text and not text.lstrip().startswith("="):
        return literal(text)
    return texts.value(mapping, mapping.get("source"), "A mapping") or Constant(None)
