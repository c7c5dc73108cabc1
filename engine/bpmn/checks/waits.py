"""Warns of waits that nothing ends. Tasks are exempt, as somebody's list shows them."""

from amends.engine.bpmn.checks.outline import Outline
from amends.engine.runtime.specs.element import Element
from amends.engine.runtime.specs.events import CatchEvent, Terminate
from amends.engine.runtime.specs.gateways import EventGateway
from amends.engine.runtime.specs.scope import ScopeSpec

_CAUSE = "This wait has no deadline, so a case can stay here for ever and nobody is told."


def check(outline: Outline) -> None:
    if not outline.has_all_events:
        return
    timed: set[ScopeSpec] = set()
    for scope, elements in outline.scopes.items():
        around = outline.around(scope)
        if (
            _has_timer(scope.start)
            or (around and (_has_timer(around) or around.scope in timed))
            or (any(map(_is_timer, elements)) and any(isinstance(e, Terminate) for e in elements))
        ):
            timed.add(scope)
            continue
        for element in elements:
            if mend := None if _has_timer(element) else _mend_for(element):
                outline.node(element).warn(_CAUSE, mend)


def _mend_for(element: Element) -> str | None:
    if isinstance(element, EventGateway):
        return "Add a timer event behind the gateway."
    if not isinstance(element.activity, CatchEvent) or _is_timer(element):
        return None
    if any(isinstance(flow.source, EventGateway) for flow in element.incoming):
        return None
    if element.tag == "receiveTask":
        return "Attach a timer boundary event."
    return "Put an event-based gateway before it, with a timer as the other way."


def _has_timer(element: Element) -> bool:
    return any(each.trigger.kind == "timer" for each in element.listeners)


def _is_timer(element: Element) -> bool:
    return isinstance(element, CatchEvent) and element.trigger.kind == "timer"
