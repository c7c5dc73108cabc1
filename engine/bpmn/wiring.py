"""Connects the elements of one scope: flows, links, boundary events and undo handlers."""

from amends.engine.bpmn.data import condition
from amends.engine.bpmn.nodes import Node
from amends.engine.bpmn.triggers import definition_of, kind_of
from amends.engine.runtime.specs.element import Element, Flow
from amends.engine.runtime.specs.events import CatchEvent, StartEvent, TriggeredEvent
from amends.engine.runtime.specs.gateways import EventGateway, ExclusiveGateway, InclusiveGateway
from amends.engine.runtime.specs.listeners import (
    BoundaryListener,
    EventSubprocessListener,
    GatewayListener,
    Listener,
)
from amends.engine.runtime.specs.scope import ScopeSpec
from amends.engine.runtime.specs.subprocesses import Subprocess
from amends.engine.runtime.specs.triggers import CodedTrigger, MessageTrigger, Trigger


def _is_activity(node: Node) -> bool:
    return not node.tag.endswith(("Event", "Gateway"))


def _is_outside_the_flow(node: Node) -> bool:
    return node.flag("isForCompensation") or node.flag("triggeredByEvent")


class Wiring:
    def __init__(self, scope: ScopeSpec, node: Node, built: dict[Node, Element]) -> None:
        self._scope = scope
        self._node = node
        self._built = built
        self._conditional: set[str] = set()

    def connect(self) -> None:
        for flow in self._node.children("sequenceFlow"):
            self._connect_flow(flow)
        self._connect_links()
        for node, element in self._built.items():
            if isinstance(element, StartEvent):
                self._scope.start_events.append(element)
            elif isinstance(element, TriggeredEvent):
                self._attach(node, element)
            elif node.flag("triggeredByEvent"):
                self._arm_event_subprocess(node, element)
            elif isinstance(element, InclusiveGateway) and len(element.incoming) > 1:
                self._scope.inclusive_joins.append(element)
        for node, element in self._built.items():
            if isinstance(element, EventGateway):
                self._arm_gateway(node, element)
            self._check_flows(node, element)
        self._find_starts()

    def _connect_flow(self, flow: Node) -> None:
        source, target = flow.referenced("sourceRef"), flow.referenced("targetRef")
        if source not in self._built or target not in self._built:
            flow.refuse(
                "A sequence flow must connect two elements of its own process or subprocess."
            )
            return
        if target.kind in ("startEvent", "boundaryEvent") or _is_outside_the_flow(target):
            flow.refuse(f"No sequence flow may lead into '{target.label}'.")
        if source.kind == "endEvent" or _is_outside_the_flow(source):
            flow.refuse(f"No sequence flow may lead out of '{source.label}'.")
        is_default = source.reference("default") == flow.id
        expression = flow.child("conditionExpression")
        if is_default or source.kind in ("parallelGateway", "eventBasedGateway"):
            if expression is not None and expression.text:
                flow.warn("The condition of this flow is never looked at.")
            expression = None
        origin = self._built[source]
        flow_id = flow.id or f"{source.id}#{len(origin.flows)}"
        if expression is not None and expression.text:
            self._conditional.add(flow_id)
        origin.add_flow(
            Flow(flow_id, origin, self._built[target], condition(expression)), is_default=is_default
        )

    def _connect_links(self) -> None:
        links = [
            (node, definition.get("name") or node.label)
            for node in self._built
            if (definition := node.child("linkEventDefinition"))
        ]
        targets: dict[str, Node] = {}
        for node, name in links:
            if node.kind == "intermediateCatchEvent" and targets.setdefault(name, node) is not node:
                node.refuse(f"Two events catch the link '{name}'.")
        for node, name in links:
            source = self._built[node]
            if node.kind != "intermediateThrowEvent":
                continue
            if name not in targets:
                node.refuse(
                    f"No event in the same process or subprocess catches the link '{name}'."
                )
            elif source.flows:
                node.refuse("No sequence flow may lead out of a link that is thrown.")
            else:
                source.add_flow(Flow(f"{node.id}#link", source, self._built[targets[name]]))

    def _attach(self, node: Node, event: TriggeredEvent) -> None:
        host_node = node.referenced("attachedToRef")
        if host_node not in self._built or not _is_activity(host_node):
            node.refuse("A boundary event must be attached to an activity of its own scope.")
            return
        if _is_outside_the_flow(host_node):
            node.refuse(
                "An undo handler or event subprocess cannot have boundary events. "
                "Put a subprocess inside it, or make the handler one."
            )
        host = event.attached_to = self._built[host_node]
        if event.trigger is None:
            return
        if event.trigger.kind == "compensation":
            self._set_handler(node, event, host.activity)
            return
        if event.trigger.kind == "cancel":
            if host_node.kind != "transaction":
                node.refuse("A cancel boundary event may only be attached to a transaction.")
            if any(catcher.trigger.kind == "cancel" for catcher in host.catchers):
                node.refuse("A transaction may have only one cancel boundary event.")
        interrupting = _interrupts(event.trigger, node, "cancelActivity")
        _add_listener(
            node, host, BoundaryListener(host, event, event.trigger, interrupting=interrupting)
        )

    def _set_handler(self, node: Node, event: Element, activity: Element) -> None:
        if event.flows:
            node.refuse("A compensation boundary event leads to its handler by an association.")
        targets = [
            other
            for other in node.document.associated(node)
            if other.kind != "textAnnotation" and not other.tag.startswith("data")
        ]
        if not targets:
            node.warn("No handler is associated with this event, so nothing undoes its activity.")
        elif len(targets) > 1 or activity.handler is not None:
            node.refuse("An activity has only one undo handler or compensation event subprocess.")
        elif targets[0] not in self._built or not _is_activity(targets[0]):
            node.refuse("An undo handler must be an activity in the same process or subprocess.")
        elif not targets[0].flag("isForCompensation"):
            targets[0].refuse(
                "It is an undo handler, so it must be marked as being for compensation."
            )
        else:
            _make_handler(activity, self._built[targets[0]])

    def _arm_event_subprocess(self, node: Node, subprocess: Element) -> None:
        starts = node.children("startEvent")
        if not isinstance(subprocess, Subprocess) or len(starts) != 1:
            node.refuse("An event subprocess has exactly one start event, and is not repeated.")
            return
        event = next(iter(subprocess.inside.start_events), None)
        if event is None or event.trigger is None:
            return
        if event.trigger.kind != "compensation":
            root, interrupting = (
                self._scope.start,
                _interrupts(event.trigger, starts[0], "isInterrupting"),
            )
            listener = EventSubprocessListener(
                root, event, event.trigger, interrupting=interrupting
            )
            listener.subprocess = subprocess
            _add_listener(starts[0], root, listener)
        elif self._scope.activity is None:
            node.refuse("A compensation event subprocess must stand inside a subprocess.")
        elif self._scope.activity.handler is not None:
            node.refuse("A subprocess may have only one compensation event subprocess.")
        else:
            _make_handler(self._scope.activity, subprocess)

    def _arm_gateway(self, node: Node, gateway: EventGateway) -> None:
        for event in dict.fromkeys(flow.target for flow in gateway.flows):
            if not isinstance(event, CatchEvent) or type(event.trigger) is Trigger:
                node.refuse(f"'{event.label}' follows an event-based gateway, but awaits no event.")
            elif event.listeners or event.catchers:
                node.refuse(
                    f"'{event.label}' follows this gateway, so it can have no boundary event."
                )
            else:
                _add_listener(
                    node, gateway, GatewayListener(gateway, event, event.trigger, interrupting=True)
                )
        if not gateway.flows:
            node.refuse("An event-based gateway needs events to wait for.")

    def _check_flows(self, node: Node, element: Element) -> None:
        if node.get("default") and element.default_flow is None:
            node.refuse(f"Its default flow '{node.get('default')}' does not lead out of it.")
        bare = [flow for flow in element.flows if flow.id not in self._conditional]
        if isinstance(element, ExclusiveGateway) and bare:
            if len(bare) > 1 or element.default_flow is not None:
                node.refuse("Every flow out of it but the default one needs a condition.")
            elif len(element.flows) > 1:
                node.warn(f"The flow '{bare[0].id}' has no condition. Mark it as the default.")

    def _find_starts(self) -> None:
        unreached = [
            (node, element)
            for node, element in self._built.items()
            if not element.incoming
            and not isinstance(element, TriggeredEvent)
            and not _is_outside_the_flow(node)
            and not (node.tag.endswith("Event") and kind_of(definition_of(node)) == "link")
        ]
        if not self._scope.start_events:
            self._scope.implicit_starts = [element for _, element in unreached]
            return
        for node, _ in unreached:
            node.warn("No flow leads here, so it never runs.")
        if sum(event.trigger is None for event in self._scope.start_events) > 1:
            self._node.refuse("It has several start events without a trigger.")


def _make_handler(activity: Element, handler: Element) -> None:
    activity.handler = handler
    handler.activity.is_handler = True


def _interrupts(trigger: Trigger, node: Node, attribute: str) -> bool:
    return trigger.kind in ("error", "cancel") or node.flag(attribute, default=True)


def _add_listener(node: Node, host: Element, listener: Listener) -> None:
    trigger = listener.trigger
    if isinstance(trigger, CodedTrigger):
        host.catchers.append(listener)
        return
    if isinstance(trigger, MessageTrigger) and any(
        trigger == other.trigger for other in host.listeners
    ):
        node.refuse("Another event waits here for the same message, so neither could take it.")
    host.listeners.append(listener)
