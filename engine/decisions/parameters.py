"""Which variables a decision reads, and what is known of each, so that a form can ask for them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from amends.engine.decisions.graph import Element
from amends.engine.decisions.item_types import kind_name, limited
from amends.engine.decisions.tables import Input
from amends.engine.expressions.feel.functions import FUNCTIONS
from amends.engine.expressions.feel.types import ANY, Type

_MOST_SUGGESTED = 100
_DEEPEST = 3


class Parameter(NamedTuple):
    path: tuple[str, ...]
    """The variable, and the way into it."""
    kind: str
    """FEEL's name for its type, which is `Any` if the model does not say."""
    suggestions: list[str]


def parameters_of(decision: Element) -> list[Parameter]:
    tested = {each.column.text: each for table in decision.tables() for each in table.inputs}
    types: dict[str, Type] = {}
    if decision.kind == "service":
        types = {each.name: each.type for _, each in decision.requires}
    for element in decision.reachable() if decision.kind == "decision" else ():
        for prefix, each in element.named if element.logic else ():
            is_read = element.logic and (prefix or each.name) in element.logic.reads
            if is_read and each.logic is None and each.kind != "service":
                types[each.name] = each.type
        for name in element.free_names:
            is_given = name in element.producers or element.required(name)
            if not is_given and (name in tested or name not in FUNCTIONS):
                types.setdefault(name, ANY)
    return [each for name, kind in types.items() for each in _flattened((name,), kind, tested)]


def _flattened(path: tuple[str, ...], kind: Type, tested: dict[str, Input]) -> Iterator[Parameter]:
    text, members = ".".join(path), kind.root.members
    if kind.root.kind == "Any" and text not in tested:
        inside = (each.removeprefix(f"{text}.") for each in tested if each.startswith(f"{text}."))
        members = {name: ANY for each in inside if (name := each.partition(".")[0]).isidentifier()}
    if members and len(path) < _DEEPEST:
        for name, member in members.items():
            yield from _flattened((*path, name), member, tested)
        return
    column, name = tested.get(text), kind_name(kind)
    if column and name == "Any":
        name = kind_name(column.column.type)
        name = (column.axis.family or name) if name == "Any" else name
    yield Parameter(path, name, _suggested(kind, column)[:_MOST_SUGGESTED])


def _suggested(kind: Type, column: Input | None) -> list[str]:
    if column:
        return [each for each in column.axis.points if isinstance(each, str)]
    allowed = limited(kind)
    return re.findall(r'"([^"\\]*)"', allowed.allowed_text) if allowed else []
