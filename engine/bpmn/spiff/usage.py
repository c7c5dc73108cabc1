"""Which variables an element reads and writes, as far as its text tells."""

import ast
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any

from amends.engine.bpmn.spiff.decisions import Outputs
from amends.engine.expressions.compiled import Compiled
from amends.engine.runtime.specs.element import Element
from amends.engine.runtime.specs.loops import MultiInstance
from amends.engine.runtime.specs.tasks import UserTask

_CHANGE_IN_PLACE = {
    *("append", "extend", "insert", "remove", "pop", "popitem", "clear", "sort", "reverse"),
    *("update", "setdefault", "add", "discard"),
}
_GIVE_NO_JSON = {
    *("datetime", "date", "timedelta", "now", "utcnow", "today", "combine", "strptime"),
    *("fromisoformat", "fromtimestamp", "get_localtime", "set", "frozenset"),
}
_HAND_ON = {"replace", "astimezone", "time", "get", "pop", "copy", "min", "max", "dict", "union"}
"""What these give is a date or set if what they are given is one."""
_JINJA_TAG = re.compile(r"\{[{%].*?[%}]\}", re.DOTALL)
_NAME = re.compile(r"(?<![.\w])[^\W\d]\w*")


@dataclass
class Usage:
    reads: set[str] = field(default_factory=set)
    """Those whose value comes from an earlier step or script."""
    computes_with: set[str] = field(default_factory=set)
    """Those of `reads` that it does more with than to parse them or to hand them on."""
    writes: set[str] = field(default_factory=set)
    not_json: set[str] = field(default_factory=set)
    """Those in which it leaves a date, a duration or a set."""

    def add(self, other: "Usage") -> None:
        self.reads |= other.reads
        self.computes_with |= other.computes_with
        self.writes |= other.writes
        self.not_json |= other.not_json


def usage_of(element: Element) -> Usage:
    """Without what runs inside it."""
    usage = Usage()
    instructions = element.instructions if isinstance(element, UserTask) else None
    for expression in _expressions([*vars(element).values()]):
        if isinstance(expression, Outputs):
            usage.writes |= expression.variables
        if expression is instructions:
            names = set(_NAME.findall(" ".join(_JINJA_TAG.findall(expression.source))))
            usage.add(Usage(names, names))
        elif not expression.is_literal:
            usage.add(_usage_in(expression.source))
    for flow in element.outgoing:
        if flow.condition is not None:
            usage.add(_usage_in(flow.condition.source))
    if element.form:
        usage.writes |= {each.path[0] for each in element.form.fields if not each.readonly}
    if element.intake and element.intake.variable:
        usage.writes.add(element.intake.variable)
    if isinstance(element, MultiInstance) and element.output_collection:
        usage.writes.add(element.output_collection)
    return usage


def _expressions(value: Any) -> Iterator[Compiled | Outputs]:
    """Those in a spec's own attributes, and in its triggers."""
    if isinstance(value, Compiled | Outputs):
        yield value
    elif isinstance(value, list | tuple):
        for each in value:
            yield from _expressions(each)
    elif is_dataclass(value) and hasattr(value, "kind"):
        yield from _expressions([getattr(value, each.name) for each in fields(value)])


def _usage_in(code: str) -> Usage:
    reader = _Reader()
    try:
        reader.visit(ast.parse(textwrap.dedent(code).strip()))
    except (SyntaxError, ValueError, RecursionError):  # It is in another language.
        return Usage(set(_NAME.findall(code)))
    return reader.usage


class _Reader(ast.NodeVisitor):
    """Goes through a script in the order in which it runs."""

    def __init__(self) -> None:
        self.usage = Usage()
        self._own: set[str] = set()
        """Those that it has certainly set by now."""
        self._helpers: set[str] = set()
        """Loop variables and parameters."""

    def visit_Name(self, node: ast.Name) -> None:
        if node.id in self._helpers:
            return
        if not isinstance(node.ctx, ast.Load):
            self._own.add(node.id)
            self.usage.writes.add(node.id)
            self.usage.not_json.discard(node.id)
        elif node.id not in self._own:
            self.usage.reads.add(node.id)
            self.usage.computes_with.add(node.id)

    def _only_read(self, node: ast.expr) -> None:
        before = set(self.usage.computes_with)
        self.visit(node)
        self.usage.computes_with = before

    def visit_Expr(self, node: ast.Expr) -> None:
        (self._only_read if isinstance(node.value, ast.Name) else self.visit)(node.value)

    def visit_Assign(self, node: ast.Assign) -> None:
        self.visit(node.value)
        is_odd = self._is_no_json(node.value)
        for target in node.targets:
            self._only_read(target)
            if is_odd:
                self.usage.not_json.update(*map(_root, getattr(target, "elts", [target])))

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        self.visit(node.value)
        for name in _root(node.target):
            self.visit(ast.Name(name, ast.Load()))
        self._changed(node.target, [node.value])

    def visit_Subscript(self, node: ast.Subscript) -> None:
        self.generic_visit(node)
        if not isinstance(node.ctx, ast.Load):
            self._changed(node, [])

    def visit_Call(self, node: ast.Call) -> None:
        name = _called(node)
        if name == "fromisoformat":
            return self._only_read(ast.Tuple(node.args))
        self.generic_visit(node)
        if isinstance(node.func, ast.Attribute) and name in _CHANGE_IN_PLACE:
            self._changed(node.func.value, node.args)
        elif name == "get_task_data_value" and node.args and type(node.args[0]) is ast.Constant:
            self.visit(ast.Name(str(node.args[0].value), ast.Load()))
        return None

    def _changed(self, target: ast.expr, values: list[ast.expr]) -> None:
        names = _root(target) - self._helpers
        self.usage.writes |= names
        if any(map(self._is_no_json, values)):
            self.usage.not_json |= names

    def visit_If(self, node: ast.If) -> None:
        self.visit(node.test)
        own, not_json, outcomes = self._own, self.usage.not_json, []
        for way in (node.body, node.orelse):
            self._own, self.usage.not_json = set(own), set(not_json)
            for statement in way:
                self.visit(statement)
            outcomes.append((self._own, self.usage.not_json))
        self._own = outcomes[0][0] & outcomes[1][0]
        self.usage.not_json = outcomes[0][1] | outcomes[1][1]

    def generic_visit(self, node: ast.AST) -> None:
        bound: list[ast.AST] = [each.target for each in getattr(node, "generators", ())]
        if isinstance(node, ast.For):
            bound = [node.target]
        elif isinstance(node, ast.FunctionDef | ast.Lambda):
            bound = [node.args]
        outer = self._helpers
        if parts := [part for each in bound for part in ast.walk(each)]:
            self._helpers = outer | {each.id for each in parts if isinstance(each, ast.Name)}
            self._helpers |= {each.arg for each in parts if isinstance(each, ast.arg)}
        super().generic_visit(node)
        self._helpers = outer

    def _is_no_json(self, node: ast.expr | None) -> bool:
        parts: list[Any] = []
        match node:
            case ast.Set() | ast.SetComp():
                return True
            case ast.Name(name):
                return name in self.usage.not_json
            case ast.Call() if _called(node) in _GIVE_NO_JSON:
                return True
            case ast.Call() if _called(node) in _HAND_ON:
                given = [*node.args, *(each.value for each in node.keywords)]
                parts = [getattr(node.func, "value", None), *given]
            case ast.BinOp(left, _, right) | ast.IfExp(_, left, right):
                parts = [left, right]
            case ast.List(items) | ast.Tuple(items) | ast.BoolOp(_, items) | ast.Dict(_, items):
                parts = items
            case ast.Subscript(inner) | ast.ListComp(inner) | ast.DictComp(_, inner):
                parts = [inner]
        return any(map(self._is_no_json, parts))


def _called(call: ast.Call) -> str | None:
    return getattr(call.func, "attr", None) or getattr(call.func, "id", None)


def _root(node: ast.expr) -> set[str]:
    """The variable in `order["lines"][0]`, if there is one."""
    while isinstance(node, ast.Subscript | ast.Attribute):
        node = node.value
    return {node.id} if isinstance(node, ast.Name) else set()
