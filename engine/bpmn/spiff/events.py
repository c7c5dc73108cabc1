"""What events carry and where it goes, how messages find their case, and signal buttons."""

from dataclasses import replace

from amends.engine.bpmn import data
from amends.engine.bpmn.activities import IMPLEMENTATIONS
from amends.engine.bpmn.dialects import SPIFF
from amends.engine.bpmn.nodes import Node
from amends.engine.bpmn.spiff.extensions import python, text
from amends.engine.bpmn.triggers import bound_path, read_message, retrieval_paths
from amends.engine.expressions import compile_value
from amends.engine.runtime.payloads import Conversation, Intake, Property
from amends.engine.runtime.process import Process
from amends.engine.runtime.specs import events
from amends.engine.runtime.specs.element import Element
from amends.engine.runtime.specs.scope import ScopeSpec
from amends.engine.runtime.specs.triggers import MessageTrigger

_OF_MESSAGES = "messagePayload", "messageVariable"
_OF_OTHERS = "payloadExpression", "variableName"
_KINDS = ("message", "signal", "error", "escalation")


def _declaration(node: Node) -> tuple[Node, Node] | None:
    """What refers to a message, signal, error or escalation, and the declaration of that."""
    for referrer in [node, *node.children(*(f"{kind}EventDefinition" for kind in _KINDS))]:
        for kind in _KINDS:
            if declared := referrer.referenced(f"{kind}Ref"):
                return referrer, declared
    return None


def _carried(node: Node) -> tuple[str | None, str | None]:
    """The code of its payload, and the variable that takes it."""
    if (found := _declaration(node)) is None:
        return None, None
    referrer, declared = found
    tags = _OF_MESSAGES if declared.kind == "message" else _OF_OTHERS
    stated = [(text(each, tags[0]), text(each, tags[1])) for each in (declared, referrer, node)]
    return next(filter(any, stated), (None, None))


def mark_as_read(node: Node) -> None:
    """A declaration is checked for unread extensions as soon as the first event names it."""
    _carried(node)


def send_task(scope: ScopeSpec, name: str, node: Node) -> Element | None:
    if _carried(node)[0] and (message := read_message(node, node)):
        task = events.ThrowMessage(scope, name, node.id)
        task.message = message
        return task
    # Not read as an empty message: deployed versions have open jobs at such tasks.
    if not any(map(node.option, IMPLEMENTATIONS)) and not node.extensions("connector"):
        node.refuse(
            "It has no message with a payload.",
            "Give it one, even if that is {}. For a job, make it a service task.",
        )
    return None


def read_event(node: Node, element: Element) -> None:
    label = text(node, "signalButtonLabel")
    if isinstance(element, events.TriggeredEvent) and node.child("signalEventDefinition"):
        element.button = label
    if text(node, "allowGuest") == "true" and node.tag.endswith("Event"):
        node.warn("Amends opens nothing to the public, so its sender must sign in.")
    if (found := _declaration(node)) is None:
        return
    if isinstance(element, events.ThrowSignal):
        element.stays_in_case = True
        _check_heard(node, found[1])
    (code, variable), is_message = _carried(node), found[1].kind == "message"
    conversation = _conversation(node, *found) if is_message else None
    if isinstance(element, events.Throwing):
        element.payload = python(node, code, "The payload")
        if isinstance(element, events.ThrowMessage) and hasattr(element, "message"):
            element.message = replace(element.message, conversation=conversation)
    elif isinstance(element, events.TriggeredEvent | events.CatchEvent):
        if isinstance(element.trigger, MessageTrigger):
            element.trigger = replace(element.trigger, conversation=conversation)
        variable = data.variable_name(node, variable, "The variable")
        # What is entered into a form, or comes with a handler's error, is no payload.
        is_payload = node.document.is_from_arena and not element.form and found[1].kind != "error"
        is_dropped = bool(code) or is_payload
        if variable or is_dropped or conversation:
            element.intake = Intake(variable, {} if is_message else None, is_dropped, conversation)
        if is_message and is_dropped and not (variable or code):
            node.warn(
                "Its message names no variable, so its payload is dropped, as in SpiffArena.",
                "Name a variable for the payload.",
            )


def _check_heard(node: Node, signal: Node) -> None:
    definitions = node.document.referrers("signalEventDefinition", "signalRef", signal)
    throwing = ("intermediateThrowEvent", "endEvent")
    if all(each.parent and each.parent.kind in throwing for each in definitions):
        node.warn(
            "Its signal stays in its own case, where nothing in this file catches it.",
            "To reach another case, send a message.",
        )


def _conversation(node: Node, referrer: Node, message: Node) -> Conversation | None:
    own = {
        each.child_text("propertyId"): each.child_text("expression")
        for holder in (node, referrer)
        for each in holder.extensions("processVariableCorrelation", SPIFF)
    }
    properties = [
        Property(
            declared.id,
            in_payload,
            node.parse(compile_value, own.get(declared.id) or bound_path(node, declared), _WHAT),
        )
        for declared, path in sorted(retrieval_paths(message).items(), key=lambda each: each[0].id)
        if (in_payload := node.parse(compile_value, path, _WHAT))
    ]
    return Conversation(tuple(properties)) if properties else None


_WHAT = "The correlation key"


def check_conversations(node: Node, process: Process) -> None:
    """SpiffArena gives any message of the name to a case that knows none of its values yet."""
    elements = process.elements.values()
    opening = [each.message for each in elements if isinstance(each, events.ThrowMessage)]
    opening += [e.trigger for e in process.start_events if isinstance(e.trigger, MessageTrigger)]
    known = {p.id for each in opening if each.conversation for p in each.conversation.properties}
    for each in elements:
        trigger = each.trigger if isinstance(each, events.Awaiting) else None
        if isinstance(trigger, MessageTrigger) and trigger.conversation:
            unknown = [p for p in trigger.conversation.properties if not p.in_case]
            if names := ", ".join(p.id for p in unknown if p.id not in known):
                node.document.by_id[each.bpmn_id].warn(
                    f"No message of this process sets {names}. Unless variables give that, the "
                    "message must have the case's own key; SpiffArena would take any.",
                    "Match the correlation with the case's variables.",
                )
