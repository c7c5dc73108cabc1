"""Input and output mappings. They run in order, and a dotted target writes into a map."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from amends.engine.bpmn.data import variable_name
from amends.engine.bpmn.nodes import Node
from amends.engine.bpmn.zeebe import texts
from amends.engine.expressions import Context, Expression, ExpressionError
from amends.engine.expressions.compiled import Constant, literal
from amends.engine.expressions.values import MAX_DEPTH, describe
from amends.engine.runtime.specs.element import Element, Parameters
from amends.engine.runtime.specs.events import StartEvent

_LEFT_BY_TEMPLATES = "type", "modelerTemplate", "modelerTemplateVersion"
_WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class _Into:
    """Gives a variable's value with one entry set."""

    path: tuple[str, ...]
    value: Expression
    merges: bool
    is_strict: bool
    """It is a fault if something other than a map is in the way."""
    is_literal = False

    @property
    def source(self) -> str:
        return f"{'.'.join(self.path)}: {self.value.source}"

    def evaluate(self, context: Context) -> Any:
        held = None
        with suppress(KeyError):
            held = context.lookup(self.path[0]) if self.merges else None
        return self._set(held, 1, self.value.evaluate(context))

    def _set(self, held: Any, depth: int, value: Any) -> Any:
        if depth == len(self.path):
            return value
        if self.is_strict and not isinstance(held, dict | None):
            place = ".".join(self.path[:depth])
            raise ExpressionError(f"{place} is {describe(held)}, and has no entries")
        entries, name = held if isinstance(held, dict) else {}, self.path[depth]
        return entries | {name: self._set(entries.get(name), depth + 1, value)}


@dataclass(frozen=True)
class _Only:
    """Gives a variable's value without the entries that no mapping has set."""

    paths: tuple[tuple[str, ...], ...]
    is_literal = False

    @property
    def source(self) -> str:
        return ", ".join(map(".".join, self.paths))

    def evaluate(self, context: Context) -> Any:
        return _picked(context.lookup(self.paths[0][0]), [path[1:] for path in self.paths])


def _picked(value: Any, paths: list[tuple[str, ...]]) -> Any:
    if () in paths or not isinstance(value, dict):
        return value
    return {
        name: _picked(value.get(name), [path[1:] for path in paths if path[0] == name])
        for name in dict.fromkeys(path[0] for path in paths)
    }


def read_mappings(node: Node, element: Element) -> None:
    if (holder := texts.extension(node, "ioMapping", *_LEFT_BY_TEMPLATES)) is None:
        return
    element.input_parameters = _parameters(holder, "input")
    element.output_parameters = _parameters(holder, "output")
    # What a case or a called process is started with is no result of its plain start event.
    has_results = not (isinstance(element, StartEvent) and element.trigger is None)
    element.keeps_results = has_results and bool(element.output_parameters)
    if node.tag.endswith("Gateway") and holder.nodes:
        node.refuse("A gateway can have no mappings.", "Put them on a step beside it.")


def _parameters(holder: Node, tag: str) -> Parameters:
    mappings = []
    for each in holder.children(tag):
        texts.refuse_others(each, "source", "target")
        path = tuple((each.get("target") or "").split("."))
        if len(path) > MAX_DEPTH or not all(variable_name(each, n, "A mapping") for n in path):
            each.refuse("A mapping needs a target such as total or order.total.", "Enter one.")
        else:
            mappings.append((path, _source(each)))
    if tag == "input":
        return _inputs(mappings)
    return [(p[0], _Into(p, value, True, True) if p[1:] else value) for p, value in mappings]


def _inputs(mappings: list[tuple[tuple[str, ...], Expression]]) -> Parameters:
    """An input makes a new map. Later inputs still read the other entries of the one it hides."""
    read = {
        word for _, each in mappings if not each.is_literal for word in _WORD.findall(each.source)
    }
    parameters: list[tuple[str, Expression]] = []
    written: dict[str, list[tuple[str, ...]]] = {}
    for path, value in mappings:
        merges = path[0] in written or path[0] in read
        parameters.append((path[0], _Into(path, value, merges, False) if path[1:] else value))
        written.setdefault(path[0], []).append(path)
    return parameters + [
        (name, _Only(tuple(paths)))
        for name, paths in written.items()
        if name in read and paths[0][1:]
    ]


def _source(mapping: Node) -> Expression:
    text = mapping.xml.get("source")
    if text and not text.lstrip().startswith("="):
        return literal(text)
    return texts.value(mapping, mapping.get("source"), "A mapping") or Constant(None)
