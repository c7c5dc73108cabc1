"""Reads event definitions."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial

from amends.engine.bpmn.data import condition, juel, variable_name
from amends.engine.bpmn.nodes import Document, Node
from amends.engine.bpmn.properties import Properties
from amends.engine.bpmn.zeebe import texts
from amends.engine.expressions import Expression, compile_juel, compile_value, to_text
from amends.engine.expressions.standalone import Standalone
from amends.engine.runtime.names import checked_name
from amends.engine.runtime.specs.triggers import (
    CancelTrigger,
    CompensationTrigger,
    ConditionTrigger,
    ErrorTrigger,
    EscalationTrigger,
    MessageTrigger,
    SignalTrigger,
    TimerKind,
    TimerTrigger,
    Trigger,
)
from amends.engine.timing import parse_timer

_TIMER_FORMS: dict[str, TimerKind] = {
    "timeDate": "date",
    "timeDuration": "duration",
    "timeCycle": "cycle",
}
_NUMBERED_QUARTZ_WEEKDAY = re.compile(r"(\S+\s+){3}\?\s+\S+\s+\d")


def check_declarations(document: Document) -> None:
    for node in document.root.children("signal", "escalation"):
        if not node.id:
            node.refuse(f"This {node.tag} has no id.", "Give it one, or remove it.")
    names: dict[str | None, Node] = {}
    for node in document.root.children("signal"):
        # Some tools leave nameless ones behind. An event that uses one is refused.
        if node.get("name") and names.setdefault(node.get("name"), node) is not node:
            node.refuse(
                f"Two signals have the name '{node.label}'.", "Use one of them for both events."
            )
        if node.option("scope") not in (None, "global"):
            node.refuse(
                "A signal goes to every case, so it can have no scope.",
                "Remove the scope, or use a message.",
            )


def definition_of(event: Node) -> Node | None:
    found = [node for node in event.nodes if node.kind and node.kind.endswith("EventDefinition")]
    for reference in event.children("eventDefinitionRef"):
        if shared := event.document.by_id.get(event.local_id(reference.text)):
            found.append(shared)
        else:
            event.refuse(
                f"There is no event definition '{reference.text}'.",
                "Choose the event's trigger again.",
            )
    if len(found) > 1:
        event.refuse("An event with several triggers is not supported.", "Draw one event for each.")
    return found[0] if found else None


def kind_of(definition: Node | None) -> str | None:
    return definition.tag.removesuffix("EventDefinition") if definition else None


def read_trigger(event: Node, definition: Node, properties: Properties) -> Trigger | None:
    """None if it has been refused."""
    readers: dict[str | None, Callable[[], Trigger | None]] = {
        "timer": lambda: _timer(event, definition, properties),
        "message": lambda: read_message(event, definition),
        "signal": lambda: read_signal(event, definition),
        "conditional": lambda: _condition(event, definition),
        "error": lambda: ErrorTrigger(*_caught(definition, "error")),
        "escalation": lambda: EscalationTrigger(*_caught(definition, "escalation")),
        "cancel": CancelTrigger,
        "compensate": CompensationTrigger,
    }
    return readers[kind_of(definition)]()


def code_of(definition: Node, kind: str) -> str | None:
    """The code of an error or escalation. An undeclared error's code is its reference."""
    declared, reference = definition.referenced(f"{kind}Ref"), definition.reference(f"{kind}Ref")
    if declared is not None and declared.kind == kind:
        return declared.get(f"{kind}Code")
    if reference and kind == "escalation":
        definition.refuse(f"There is no escalation '{reference}'.", "Choose or create one.")
    return reference


def read_message(event: Node, referrer: Node) -> MessageTrigger | None:
    name = _name(event, referrer, "message")
    message = referrer.referenced("messageRef")
    if name is None or message is None:
        return None
    return MessageTrigger(name, _correlation_key(event, message))


def read_signal(event: Node, referrer: Node) -> SignalTrigger | None:
    name = _name(event, referrer, "signal")
    return SignalTrigger(name) if name else None


def with_fixed_name(start: Node, trigger: SignalTrigger) -> SignalTrigger:
    """A signal that starts a case has no variables to take its name from."""

    def fix(_source: str) -> Expression:
        name = trigger.name.evaluate(Standalone({}, datetime.fromtimestamp(0, UTC)))
        return compile_juel(checked_name("It", to_text(name)))

    return SignalTrigger(start.parse(fix, trigger.name.source, "The signal's name") or trigger.name)


def _name(event: Node, referrer: Node, kind: str) -> Expression | None:
    declared = referrer.referenced(f"{kind}Ref")
    if declared is None or declared.kind != kind:
        event.refuse(f"It names no {kind}.", "Choose or create one.")
        return None
    texts.extension(declared, "subscription", "correlationKey")
    declared.refuse_unread_extensions()
    text = declared.get("name")
    if text is None:
        event.refuse(f"Its {kind} has no name.", "Give it one.")
    return (texts.value if event.document.is_camunda_8 else juel)(
        event, event.parse(partial(checked_name, "Its name"), text, f"The {kind}"), f"The {kind}"
    )


def _correlation_key(event: Node, message: Node) -> Expression | None:
    """From the process's binding of the message's correlation property, or else its own path."""
    document = event.document
    stated = texts.extension(message, "subscription", "correlationKey")
    if stated is not None and stated.get("correlationKey"):
        return texts.correlation_key(event, stated.get("correlationKey"))
    if document.is_spiff or not (paths := retrieval_paths(message)):
        return None  # `spiff.events` reads SpiffWorkflow's.
    if len(paths) > 1:
        event.refuse(
            "Its message has several correlation properties; a message has one key.",
            "Keep one, and join the values in its expression.",
        )
    (declared, text), *_ = paths.items()
    return event.parse(compile_value, bound_path(event, declared) or text, "The correlation key")


def retrieval_paths(message: Node) -> dict[Node, str]:
    """For each correlation property of a message, where in the message its value is."""
    referrers = message.document.referrers
    return {
        retrieval.parent: next((each.text for each in retrieval.nodes if each.text), "")
        for retrieval in referrers("correlationPropertyRetrievalExpression", "messageRef", message)
        if retrieval.parent is not None
    }


def bound_path(event: Node, declared: Node) -> str | None:
    """Where the event's process has the value of a correlation property."""
    referrers = event.document.referrers
    paths = [
        binding.child_text("dataPath")
        for binding in referrers("correlationPropertyBinding", "correlationPropertyRef", declared)
        if _process_of(binding) is _process_of(event)
    ]
    return next(filter(None, reversed(paths)), None)


def _process_of(node: Node) -> Node:
    while node.kind != "process" and node.parent is not None:
        node = node.parent
    return node


def _timer(event: Node, definition: Node, properties: Properties) -> TimerTrigger | None:
    timing = properties.timing()
    given = [node for node in definition.children(*_TIMER_FORMS) if node.text]
    if len(given) != 1:
        event.refuse(
            "A timer needs exactly one of a date, a duration and a cycle.",
            "Enter one, such as the duration P2D.",
        )
        return None
    form = _TIMER_FORMS[given[0].tag]
    read = texts.feel if texts.is_feel(event, given[0].text) else compile_value
    expression = given[0].parse(read, given[0].text, "The timer")
    if expression is None:
        return None
    if expression.is_literal:
        given[0].parse(partial(parse_timer, form), expression.source, "The timer")
        if _NUMBERED_QUARTZ_WEEKDAY.match(expression.source):
            event.warn("Engines differ on weekday numbers; here 1 is Sunday.", "Write MON, TUE, ….")
    return TimerTrigger(form, expression, timing)


def _condition(event: Node, definition: Node) -> ConditionTrigger | None:
    variable = definition.option("variableName")
    events = definition.option("variableEvents")
    if stated := texts.extension(
        definition, "conditionalFilter", "variableNames", "variableEvents"
    ):
        variable, events = stated.get("variableNames"), stated.get("variableEvents")
        if "," in (variable or ""):
            stated.refuse("A filter can name one variable.", "Remove the names.")
    changes = frozenset((events or "").replace(",", " ").split())
    if not definition.child_text("condition"):
        event.refuse("A conditional event needs a condition.", "Enter one, such as ${approved}.")
    if texts.is_feel(event, text := definition.child_text("condition") or ""):
        expression = event.parse(texts.awaited, text, "The condition")
    else:
        expression = condition(definition.child("condition"))
    return ConditionTrigger(expression, variable, changes) if expression else None


def _caught(definition: Node, kind: str) -> tuple[str | None, str | None, str | None]:
    code, message = (
        variable_name(definition, definition.option(f"{kind}{part}Variable"), f"The {kind}")
        for part in ("Code", "Message")
    )
    return code_of(definition, kind), code, message
