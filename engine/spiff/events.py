"""Between SpiffWorkflow's event objects and what a case waits for and throws."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from SpiffWorkflow.bpmn import BpmnEvent
from SpiffWorkflow.bpmn.specs import event_definitions as stock
from SpiffWorkflow.bpmn.util.event import PendingBpmnEvent

from amends.client.values import BARE_VALUE
from amends.engine.expressions import to_text
from amends.engine.runtime.case import Case
from amends.engine.runtime.effects import Thrown
from amends.engine.runtime.payloads import carrying, joined_key
from amends.engine.runtime.specs.element import Element
from amends.engine.runtime.specs.events import Awaiting, awaited_by
from amends.engine.runtime.specs.triggers import MessageTrigger, SignalTrigger, TimerTrigger
from amends.engine.runtime.token import Token
from amends.engine.runtime.values import Values, admit, plain
from amends.engine.runtime.work import ConditionWait, Subscription, TimerWait
from amends.engine.spiff.refusals import NotSupported

_DEFINITIONS = {"message": stock.MessageEventDefinition, "signal": stock.SignalEventDefinition}
_TIMERS = {
    "date": stock.TimeDateEventDefinition,
    "duration": stock.DurationTimerEventDefinition,
    "cycle": stock.CycleTimerEventDefinition,
}


def pending(token: Token) -> Any:
    """What the token waits for, as a PendingBpmnEvent. None if that is no event."""
    spec, work = token.task_spec, token.work
    if not (isinstance(spec, Awaiting) and spec.is_listening(token)):
        return None
    if isinstance(work, Subscription):
        kind = _DEFINITIONS[work.kind]
        return PendingBpmnEvent(work.name, kind.__name__, None, _correlations(work.key))
    if isinstance(work, TimerWait) and isinstance(spec.trigger, TimerTrigger) and work.due_at:
        kind = _TIMERS[spec.trigger.form]
        return PendingBpmnEvent(spec.label, kind.__name__, work.due_at.isoformat())
    if isinstance(work, ConditionWait):
        return PendingBpmnEvent(spec.label, stock.ConditionalEventDefinition.__name__)
    return None


def as_event(thrown: Thrown) -> Any:
    definition = _DEFINITIONS["signal" if thrown.kind == "signal" else "message"]
    payload = thrown.variables.get(BARE_VALUE, thrown.variables)
    return BpmnEvent(definition(thrown.name), payload, _correlations(thrown.key))


def kind_of(event: Any) -> str:
    for kind, definition in _DEFINITIONS.items():
        if isinstance(event.event_definition, definition):
            return kind
    raise NotSupported(
        f"sending a {type(event.event_definition).__name__}",
        "send a message or a signal, or call throw_error on the task that has failed",
    )


def name_of(event: Any) -> str:
    """A program may pass the definition of a waiting task's spec, whose name is an expression."""
    definition = event.event_definition
    if not isinstance(definition, MessageTrigger | SignalTrigger):
        return str(definition.name)
    if not definition.name.is_literal:
        raise NotSupported("sending an event whose name is computed", "see waiting_events")
    return definition.name.source


def variables_of(event: Any) -> Values:
    return {} if event.payload is None else carrying(event.payload)


def waiting_for(case: Case, kind: str, name: str) -> list[Token]:
    return [
        token
        for token in case.tasks.values()
        if isinstance(work := awaited_by(token), Subscription)
        and (work.kind, work.name) == (kind, name)
    ]


def addressed_by(case: Case, event: Any) -> list[Token]:
    """Those that wait for it and whose key it has: in its correlations, or else in its payload.

    A step that has no key, or an event that gives none, matches any.
    """
    if event.target is not None:
        raise NotSupported("an event's target", "give it correlations")
    given = {name: value for each in event.correlations.values() for name, value in each.items()}
    stated = given and joined_key(to_text(admit(name, given[name])) for name in sorted(given))
    in_payload: dict[Element, str] = {}  # Once for each element: it may take the sandbox.

    def has_key_of(token: Token) -> bool:
        key, spec = token.work_as(Subscription).key, token.task_spec
        if key is None or stated:
            return key in (None, stated)
        trigger = spec.event_definition
        if not (isinstance(trigger, MessageTrigger) and trigger.conversation):
            return True
        if spec not in in_payload:
            in_payload[spec] = trigger.conversation.key_in(plain(variables_of(event)), token.now)
        return key == in_payload[spec]

    return list(filter(has_key_of, waiting_for(case, kind_of(event), name_of(event))))


def due_timers(tokens: Iterable[Token], now: datetime) -> list[Token]:
    """The earliest first."""
    due = {
        token: work.due_at
        for token in tokens
        if isinstance(work := awaited_by(token), TimerWait)
        and work.due_at is not None
        and work.due_at <= now
    }
    return sorted(due, key=due.__getitem__)


def _correlations(key: str | None) -> dict[str, dict[str, str]]:
    return {} if key is None else {"key": {"key": key}}
