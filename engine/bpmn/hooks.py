"""Gives an element the steps that run inside it, before it begins or before it is left."""

from typing import TypeVar

from amends.engine.bpmn.nodes import Node
from amends.engine.runtime.specs import events
from amends.engine.runtime.specs.element import Element
from amends.engine.runtime.specs.gateways import EventGateway
from amends.engine.runtime.specs.scope import ScopeSpec
from amends.engine.runtime.specs.undo import CancelEnd

E = TypeVar("E", bound=Element)


def add(node: Node, element: Element, kind: type[E], *, is_before: bool) -> E:
    if not is_before and isinstance(element, EventGateway | events.ThrowError | CancelEnd):
        node.refuse(
            "It is never left in the ordinary way, so its end listener would not run.",
            "Put the listener on the event that follows.",
        )
    role = f"before{len(element.before) + 1}" if is_before else f"after{len(element.after) + 1}"
    hook = kind(element.scope, f"{node.id}#{role}")
    hook.is_hook, hook.tag, hook.label = True, "serviceTask", node.label
    if is_before:
        element.before = [*element.before, hook]
    else:
        element.after = [*element.after, hook]
    return hook


def hand_to_starts(process: ScopeSpec) -> None:
    """A process's root is never entered, so its first token runs what is to come before."""
    root = process.start
    for start in process.start_events or process.implicit_starts[:1]:
        start.before = [*root.before, *start.before]
    root.before = ()
