"""Sets up what waits beside other work: boundary events, event subprocesses, event gateways."""

from amends.engine.bpmn.nodes import Node
from amends.engine.bpmn.triggers import definition_of
from amends.engine.runtime.specs.element import Element
from amends.engine.runtime.specs.events import BoundaryEvent, CatchEvent
from amends.engine.runtime.specs.gateways import EventGateway
from amends.engine.runtime.specs.listeners import (
    BoundaryListener,
    EventSubprocessListener,
    GatewayListener,
    Listener,
)
from amends.engine.runtime.specs.scope import ScopeSpec
from amends.engine.runtime.specs.subprocesses import Subprocess
from amends.engine.runtime.specs.triggers import (
    CodedTrigger,
    EscalationTrigger,
    MessageTrigger,
    SignalTrigger,
    Trigger,
)

_MAY_ESCALATE = ("subProcess", "transaction", "adHocSubProcess", "callActivity", "userTask")


def _is_activity(node: Node) -> bool:
    return not node.tag.endswith(("Event", "Gateway"))


def is_outside_the_flow(node: Node) -> bool:
    return node.flag("isForCompensation") or node.flag("triggeredByEvent")


class Listeners:
    def __init__(self, scope: ScopeSpec, built: dict[Node, Element]) -> None:
        self._scope = scope
        self._built = built
        self._undone: set[Element] = set()
        self._awaited: dict[tuple[Element, str], set[object]] = {}
        """By host and kind of trigger: the names or codes that its listeners have taken."""

    def attach(self, node: Node, event: BoundaryEvent) -> None:
        host_node = node.referenced("attachedToRef")
        if host_node not in self._built or not _is_activity(host_node):
            node.refuse(
                "A boundary event must be attached to an activity of its own scope.",
                "Drop it onto the edge of a task or subprocess.",
            )
            return
        if is_outside_the_flow(host_node):
            node.refuse(
                "An undo handler or event subprocess cannot have boundary events.",
                "Put a subprocess inside it, or make the handler one.",
            )
        host = event.attached_to = self._built[host_node]
        if event.trigger is None:
            return
        if event.trigger.kind == "compensation":
            self._set_handler(node, event, host.activity)
            return
        if event.trigger.kind == "escalation" and host_node.kind not in _MAY_ESCALATE:
            (node.warn if node.document.is_spiff else node.refuse)(
                f"No escalation can come out of '{host_node.label}'.",
                "Attach it to a subprocess, call activity or user task.",
            )
        if event.trigger.kind == "cancel":
            if host_node.kind != "transaction":
                node.refuse(
                    "A cancel boundary event may only be attached to a transaction.",
                    "Make the subprocess a transaction.",
                )
            if any(catcher.trigger.kind == "cancel" for catcher in host.catchers):
                node.refuse(
                    "A transaction may have only one cancel boundary event.", "Remove the others."
                )
        always = event.trigger.kind in ("error", "cancel")
        interrupting = event.cancel_activity = always or node.flag("cancelActivity", default=True)
        self._add(
            node, host, BoundaryListener(host, event, event.trigger, interrupting=interrupting)
        )

    def _set_handler(self, node: Node, event: Element, activity: Element) -> None:
        if event.flows:
            node.refuse(
                "A compensation boundary event leads to its handler by an association.",
                "Replace the sequence flow with one.",
            )
        targets = [
            other
            for other in node.document.associated(node)
            if other.kind != "textAnnotation" and not other.tag.startswith("data")
        ]
        is_second = activity in self._undone or activity.handler is not None
        self._undone.add(activity)
        if is_second or len(targets) > 1:
            node.refuse(
                "An activity has only one undo handler or compensation event subprocess.",
                "Put the handlers into one subprocess.",
            )
        elif not targets:
            node.warn(
                "No handler is associated with this event, so nothing undoes its activity.",
                "Connect it to a handler, or remove it.",
            )
        elif targets[0] not in self._built or not _is_activity(targets[0]):
            node.refuse(
                "An undo handler must be an activity in the same process or subprocess.",
                "Move the handler beside its activity.",
            )
        elif not targets[0].flag("isForCompensation"):
            targets[0].refuse(
                "It is an undo handler, so it must be marked as being for compensation.",
                "Set isForCompensation on it.",
            )
        else:
            _make_handler(activity, self._built[targets[0]])

    def arm_event_subprocess(self, node: Node, subprocess: Element) -> None:
        starts = node.children("startEvent")
        if not isinstance(subprocess, Subprocess) or len(starts) != 1:
            node.refuse(
                "An event subprocess has exactly one start event, and is not repeated.",
                "Give it one start event and no loop.",
            )
            return
        event = next(iter(subprocess.inside.start_events), None)
        if event is None or event.trigger is None:
            return
        if event.trigger.kind != "compensation":
            root, interrupting = self._scope.start, starts[0].flag("isInterrupting", default=True)
            if event.trigger.kind == "error" and not interrupting:
                starts[0].refuse(
                    "An error always interrupts.", "Make the start event an interrupting one."
                )
            listener = EventSubprocessListener(
                root, event, event.trigger, interrupting=interrupting
            )
            listener.subprocess = subprocess
            self._add(starts[0], root, listener)
        elif self._scope.activity is None:
            node.refuse(
                "A compensation event subprocess must stand inside a subprocess.",
                "Wrap it and what it undoes in a subprocess.",
            )
        elif self._scope.activity.handler is not None:
            node.refuse(
                "A subprocess may have only one compensation event subprocess.", "Merge them."
            )
        else:
            _make_handler(self._scope.activity, subprocess)

    def arm_gateway(self, node: Node, gateway: EventGateway) -> None:
        for event in dict.fromkeys(flow.target for flow in gateway.flows):
            has_definition = definition_of(node.document.by_id[event.bpmn_id]) is not None
            if has_definition and isinstance(event, CatchEvent) and type(event.trigger) is Trigger:
                continue  # Its trigger has been refused.
            if not isinstance(event, CatchEvent) or type(event.trigger) is Trigger:
                node.refuse(
                    f"'{event.label}' follows an event-based gateway, but awaits no event.",
                    "Make it a catch event with a trigger, or a receive task with a message.",
                )
            elif any(source is not gateway for source in event.inputs):
                node.refuse(
                    f"'{event.label}' follows this gateway, so no other flow may enter it.",
                    "Lead the other flow into the gateway.",
                )
            elif event.listeners or event.catchers:
                node.refuse(
                    f"'{event.label}' follows this gateway, so it can have no boundary event.",
                    "Put that event behind the gateway too.",
                )
            else:
                self._add(
                    node, gateway, GatewayListener(gateway, event, event.trigger, interrupting=True)
                )
        if not gateway.flows:
            node.refuse(
                "An event-based gateway needs events to wait for.", "Connect it to catch events."
            )

    def _add(self, node: Node, host: Element, listener: Listener) -> None:
        trigger = listener.trigger
        (host.catchers if isinstance(trigger, CodedTrigger) else host.listeners).append(listener)
        taken = self._awaited.setdefault((host, trigger.kind), set())
        awaited: object
        match trigger:
            case MessageTrigger(name, key, conversation):
                own = [each.in_case for each in conversation.properties] if conversation else [key]
                awaited = name.source, *(each and each.source for each in own)
            case SignalTrigger(name):
                awaited = name.source
            case EscalationTrigger(code):
                awaited = code
            case _:
                return
        # An escalation event without a code catches every escalation.
        if awaited in taken or (taken and (awaited is None or None in taken)):
            node.refuse(
                f"Another event waits here for the same {trigger.kind}.",
                "Remove one, or let it wait for another.",
            )
        taken.add(awaited)


def _make_handler(activity: Element, handler: Element) -> None:
    activity.handler = handler
    handler.activity.is_handler = True
