"""Connects the elements of one scope: flows, links, boundary events and undo handlers."""

from collections import Counter

from amends.engine.bpmn.data import condition
from amends.engine.bpmn.listeners import Listeners, is_outside_the_flow
from amends.engine.bpmn.nodes import Node
from amends.engine.bpmn.triggers import definition_of, kind_of
from amends.engine.runtime.specs.element import Element, FlowLabel, read_graph
from amends.engine.runtime.specs.events import BoundaryEvent, TriggeredEvent
from amends.engine.runtime.specs.gateways import EventGateway, ExclusiveGateway, InclusiveGateway
from amends.engine.runtime.specs.loops import MultiInstance
from amends.engine.runtime.specs.scope import ScopeSpec


class Wiring:
    def __init__(self, scope: ScopeSpec, node: Node, built: dict[Node, Element]) -> None:
        self._scope = scope
        self._node = node
        self._built = built
        self._conditional: set[str] = set()
        self._flows_out: Counter[Element] = Counter()
        """Numbers the flows that have no id. Default flows do not count."""
        self._listeners = Listeners(scope, built)

    def connect(self) -> None:
        for flow in self._node.children("sequenceFlow"):
            self._connect_flow(flow)
        self._connect_links()
        read_graph(self._built.values())
        for node, element in self._built.items():
            if isinstance(element, BoundaryEvent):
                self._listeners.attach(node, element)
            elif node.flag("triggeredByEvent"):
                self._listeners.arm_event_subprocess(node, element)
            elif isinstance(element, InclusiveGateway) and len(element.inputs) > 1:
                self._scope.has_inclusive_joins = True
        for node, element in self._built.items():
            if isinstance(element, EventGateway):
                self._listeners.arm_gateway(node, element)
            elif type(element) is MultiInstance:
                _check_outputs(node, element.body)
            self._check_flows(node, element)
        self._find_starts()

    def _connect_flow(self, flow: Node) -> None:
        source, target = flow.referenced("sourceRef"), flow.referenced("targetRef")
        if source not in self._built or target not in self._built:
            flow.refuse(
                "A sequence flow must connect two elements of its own process or subprocess.",
                "Connect both of its ends, or remove it.",
            )
            return
        if target.kind in ("startEvent", "boundaryEvent") or is_outside_the_flow(target):
            flow.refuse(f"No sequence flow may lead into '{target.label}'.", "Remove the flow.")
        if source.kind == "endEvent" or is_outside_the_flow(source):
            flow.refuse(f"No sequence flow may lead out of '{source.label}'.", "Remove the flow.")
        is_default = source.reference("default") == flow.id
        expression = flow.child("conditionExpression")
        if is_default or source.kind in ("parallelGateway", "eventBasedGateway"):
            if expression is not None and expression.text:
                flow.warn("The condition of this flow is never looked at.", "Remove it.")
            expression = None
        origin = self._built[source]
        flow_id = flow.id or f"{source.id}#{self._flows_out[origin]}"
        self._flows_out[origin] += not is_default
        if expression is not None and expression.text:
            self._conditional.add(flow_id)
        origin.add_flow(self._built[target], FlowLabel(flow_id, condition(expression), is_default))

    def _connect_links(self) -> None:
        links = [
            (node, definition.get("name") or node.label)
            for node in self._built
            if (definition := node.child("linkEventDefinition"))
        ]
        targets: dict[str, Node] = {}
        for node, name in links:
            if node.kind == "intermediateCatchEvent" and targets.setdefault(name, node) is not node:
                node.refuse(f"Two events catch the link '{name}'.", "Rename one of the links.")
        for node, name in links:
            source = self._built[node]
            if node.kind != "intermediateThrowEvent":
                continue
            if name not in targets:
                node.refuse(
                    f"No event in the same process or subprocess catches the link '{name}'.",
                    "Add a link catch event of that name.",
                )
            elif self._flows_out[source]:
                node.refuse(
                    "No sequence flow may lead out of a link that is thrown.", "Remove the flow."
                )
            else:
                source.add_flow(self._built[targets[name]], FlowLabel(f"{node.id}#link"))

    def _check_flows(self, node: Node, element: Element) -> None:
        if node.get("default") and element.default_flow is None:
            node.refuse(
                f"Its default flow '{node.get('default')}' does not lead out of it.",
                "Choose the default flow again.",
            )
        if isinstance(element, ExclusiveGateway) and not element.outputs:
            node.refuse(
                "No flow leads out of this gateway.",
                "Connect it to the next step, or to an end event.",
            )
        bare = [flow for flow in element.flows if flow.id not in self._conditional]
        if isinstance(element, ExclusiveGateway) and bare:
            if len(bare) > 1 or element.default_flow is not None:
                node.refuse(
                    "Every flow out of it but the default one needs a condition.",
                    "Give each a condition such as ${approved}, or mark one as the default.",
                )
            elif len(element.flows) > 1:
                node.warn(f"The flow '{bare[0].id}' has no condition.", "Mark it as the default.")

    def _find_starts(self) -> None:
        unreached = [
            (node, element)
            for node, element in self._built.items()
            if not element.inputs
            and not isinstance(element, TriggeredEvent)
            and not is_outside_the_flow(node)
            and not (node.tag.endswith("Event") and kind_of(definition_of(node)) == "link")
        ]
        if not self._scope.start_events:
            self._scope.implicit_starts = [element for _, element in unreached]
            if not unreached or any(node.kind == "endEvent" for node in self._built):
                self._node.refuse(
                    "It has no start event.", "Add one, and connect it to the first step."
                )
            return
        for node, _ in unreached:
            node.warn("No flow leads here, so it never runs.", "Connect it, or remove it.")
        if sum(event.trigger is None for event in self._scope.start_events) > 1:
            self._node.refuse(
                "It has several start events without a trigger.",
                "Keep one, and split the flow with a gateway.",
            )


def _check_outputs(node: Node, body: Element) -> None:
    if body.output_parameters and not (body.collected_output or body.handler):
        node.refuse(
            "Its instances would overwrite each other's mapped outputs.",
            "Collect them with loopDataOutputRef and outputDataItem.",
        )
