"""Builds the specs of events."""

from amends.engine.bpmn import data
from amends.engine.bpmn.activities import IMPLEMENTATIONS, Builder, service_task
from amends.engine.bpmn.forms import read_form
from amends.engine.bpmn.nodes import Node
from amends.engine.bpmn.properties import Properties
from amends.engine.bpmn.triggers import (
    code_of,
    definition_of,
    kind_of,
    read_message,
    read_signal,
    read_trigger,
    with_fixed_name,
)
from amends.engine.bpmn.zeebe import texts
from amends.engine.runtime.specs import events
from amends.engine.runtime.specs.element import Element
from amends.engine.runtime.specs.scope import ScopeSpec
from amends.engine.runtime.specs.subprocesses import Passed
from amends.engine.runtime.specs.triggers import SignalTrigger
from amends.engine.runtime.specs.undo import CancelEnd, ThrowCompensation

_AWAITED = ("timer", "message", "signal", "conditional")
_THROWN = (None, "message", "signal", "escalation", "compensate")
_ALLOWED: dict[str, tuple[str | None, ...]] = {
    "the start of a process": (None, *_AWAITED),
    "the start of a subprocess": (None,),
    "the start of an event subprocess": (*_AWAITED, "error", "escalation", "compensate"),
    "a boundary event": (*_AWAITED, "error", "escalation", "cancel", "compensate"),
    "an intermediate catch event": (*_AWAITED, "link"),
    "an intermediate throw event": (*_THROWN, "link"),
    "an end event": (*_THROWN, "error", "cancel", "terminate"),
}
_POSITIONS = {
    "boundaryEvent": "a boundary event",
    "intermediateCatchEvent": "an intermediate catch event",
    "intermediateThrowEvent": "an intermediate throw event",
    "endEvent": "an end event",
}


def _position(node: Node) -> str:
    if node.tag in _POSITIONS:
        return _POSITIONS[node.tag]
    if node.parent is None or node.parent.kind == "process":
        return "the start of a process"
    is_event_subprocess = node.parent.flag("triggeredByEvent")
    return (
        "the start of an event subprocess" if is_event_subprocess else "the start of a subprocess"
    )


def _allowed_definition(node: Node) -> Node | None:
    definition, position = definition_of(node), _position(node)
    kind = kind_of(definition)
    if kind in _ALLOWED[position]:
        return definition
    what = f"The trigger '{kind}' is not allowed on" if kind else "A trigger is needed for"
    node.refuse(f"{what} {position}.", "Change the type of the event.")
    return None


def triggered_event(scope: ScopeSpec, name: str, node: Node, properties: Properties) -> Element:
    event = (events.StartEvent if node.kind == "startEvent" else events.BoundaryEvent)(scope, name)
    event.form = read_form(node)
    if definition := _allowed_definition(node):
        event.trigger = read_trigger(node, definition, properties)
    if isinstance(event, events.StartEvent):
        if isinstance(event.trigger, SignalTrigger) and scope.activity is None:
            event.trigger = with_fixed_name(node, event.trigger)
        event.initiator_variable = data.variable_name(
            node, node.option("initiator"), "The initiator"
        )
    return event


def catch_event(scope: ScopeSpec, name: str, node: Node, properties: Properties) -> Element:
    definition = _allowed_definition(node)
    if definition is None or kind_of(definition) == "link":
        return Element(scope, name)
    event = events.CatchEvent(scope, name)
    event.form = read_form(node)
    event.trigger = read_trigger(node, definition, properties) or events.ReceiveTask.trigger
    return event


def throw_event(scope: ScopeSpec, name: str, node: Node, properties: Properties) -> Element:
    definition = _allowed_definition(node)
    if definition is None:
        return events.Throwing(scope, name)
    match kind_of(definition):
        case "message":
            return _throw_message(scope, node, definition, properties)
        case "signal":
            signal = events.ThrowSignal(scope, name)
            signal.passed = data.read_passed(definition, "in")
            if node.document.is_camunda_8:
                signal.passed = [Passed(local=True)]  # Its mapped inputs.
            signal.key = data.read_passed_key(definition)
            if trigger := read_signal(node, definition):
                signal.signal = trigger
            return signal
        case "error":
            return _throw_error(scope, node, definition)
        case "escalation":
            escalation = events.ThrowEscalation(scope, name)
            code = code_of(definition, "escalation")
            escalation.code = texts.value(node, code, "The code") or data.Constant(None)
            if code is None:
                node.refuse(
                    "An escalation that is thrown needs a code.",
                    "Choose an escalation, and give it a code.",
                )
            return escalation
        case "compensate" | "cancel":
            return _throw_compensation(scope, node, definition, properties)
        case "terminate":
            return events.Terminate(scope, name)
    return events.Throwing(scope, name)


def _throw_message(
    scope: ScopeSpec, node: Node, definition: Node, properties: Properties
) -> Element:
    if any(map(definition.option, IMPLEMENTATIONS)) or definition.extensions("connector"):
        return service_task(scope, node.id, node, properties, definition)
    declared = definition.referenced("messageRef")
    if definition.get("messageRef") is None or (declared and declared.get("name") is None):
        node.warn(
            "It names no message and no service, so it sends nothing.",
            "Choose a message, or give it a topic.",
        )
        return events.Throwing(scope, node.id)
    event = events.ThrowMessage(scope, node.id)
    if trigger := read_message(node, definition):
        event.message = trigger
    return event


def _throw_error(scope: ScopeSpec, node: Node, definition: Node) -> Element:
    event = events.ThrowError(scope, node.id)
    declared = definition.referenced("errorRef")
    code = code_of(definition, "error")
    event.code = texts.value(node, code, "The code") or data.Constant(None)
    if not code:
        node.refuse(
            "An error end event needs an error with a code.", "Choose an error, and give it a code."
        )
    if declared is not None:
        event.message = data.juel(node, declared.option("errorMessage"), "The error's message")
    return event


def _throw_compensation(
    scope: ScopeSpec, node: Node, definition: Node, properties: Properties
) -> Element:
    is_cancel = kind_of(definition) == "cancel"
    if is_cancel and (node.parent is None or node.parent.kind != "transaction"):
        node.refuse(
            "A cancel end event must stand directly in a transaction.",
            "Make its subprocess a transaction, or use an error end event.",
        )
    event = (CancelEnd if is_cancel else ThrowCompensation)(scope, node.id)
    event.parallel = properties.get("compensation") == "parallel"
    event.waits = definition.flag("waitForCompletion", default=True)
    event.target = definition.reference("activityRef")
    if event.target is not None:
        target, around = definition.referenced("activityRef"), node.parent
        scopes = [around, around.parent] if around and around.flag("triggeredByEvent") else [around]
        if target is None or target.parent not in scopes:
            node.refuse(
                f"It undoes '{event.target}', which is no activity of its own scope.",
                "Choose an activity beside it, or none to undo them all.",
            )
    return event


BUILDERS: dict[str, Builder] = {
    "startEvent": triggered_event,
    "boundaryEvent": triggered_event,
    "intermediateCatchEvent": catch_event,
    "intermediateThrowEvent": throw_event,
    "endEvent": throw_event,
}
