"""Events that stand in the flow: start, catch and throw."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from SpiffWorkflow import TaskState
from SpiffWorkflow.bpmn.specs import defaults
from SpiffWorkflow.bpmn.specs.event_definitions import NoneEventDefinition
from SpiffWorkflow.bpmn.specs.mixins import BpmnSpecMixin
from SpiffWorkflow.bpmn.specs.mixins.events.event_types import CatchingEvent, ThrowingEvent

from amends.engine.expressions import Expression, to_text
from amends.engine.expressions.values import describe
from amends.engine.runtime import chains
from amends.engine.runtime.effects import Happened, StepKind, StepRow, Thrown
from amends.engine.runtime.names import checked_name
from amends.engine.runtime.payloads import payload_of
from amends.engine.runtime.routing import throw_error, throw_escalation
from amends.engine.runtime.specs.element import Element
from amends.engine.runtime.specs.scope import interrupt_scope
from amends.engine.runtime.specs.subprocesses import Passed, pass_variables
from amends.engine.runtime.specs.triggers import MessageTrigger, SignalTrigger, Trigger
from amends.engine.runtime.values import Values
from amends.engine.runtime.watchers import signal_topic, watching
from amends.engine.runtime.work import (
    CaseState,
    Chain,
    Delivery,
    Fault,
    Stage,
    Subscription,
    TimerWait,
)

if TYPE_CHECKING:
    from amends.engine.runtime.case import Case
    from amends.engine.runtime.token import Token

OWN_MESSAGE = "own message"
"""The kind for a message with no key that is resent. Only its own case may receive it."""


class Catching(Element, CatchingEvent, BpmnSpecMixin):
    _stock_arguments = {"event_definition": None}
    trigger: Trigger | None

    @property
    def event_definition(self) -> Any:
        """SpiffWorkflow's name for its trigger."""
        return getattr(self, "trigger", None) or NoneEventDefinition()

    @event_definition.setter
    def event_definition(self, trigger: Trigger | None) -> None:
        if trigger is not None:
            self.trigger = trigger


class Throwing(Element, ThrowingEvent):
    """By itself, an end or throw event that throws nothing."""

    _stock_arguments = {"event_definition": None}
    payload: Expression | None = None


class TriggeredEvent(Catching):
    """A token is put here once the trigger has fired, so it passes straight through."""

    trigger: Trigger | None = None
    button: str | None = None
    """The label under which whoever does a task can set off the signal on its boundary."""


class BoundaryEvent(TriggeredEvent, defaults.BoundaryEvent):
    _stock_arguments = {"event_definition": None, "cancel_activity": True}
    cancel_activity: bool


class StartEvent(TriggeredEvent, defaults.StartEvent):
    initiator_variable: str | None = None

    @property
    def trigger_kind(self) -> str | None:
        return self.trigger.kind if self.trigger else None


class Awaiting(Catching):
    state_at_rest = TaskState.WAITING
    trigger: Trigger
    fires_again = False

    def time_is_up(self, token: Token) -> None:
        if self.is_listening(token):
            self.trigger.time_is_up(token)

    def variables_written(self, token: Token, written: dict[str, bool]) -> None:
        if self.is_listening(token):
            self.trigger.variables_written(token, written)

    def is_listening(self, token: Token) -> bool:
        is_taken = bool(token.inbox) and not self.fires_again
        return token.stage is Stage.WAIT and token.incident is None and not is_taken

    def accept(self, token: Token, variables: Values, by: str | None) -> None:
        """Take what was awaited. A suspended case acts on it when it resumes."""
        case = token.case
        if isinstance(token.work, Subscription) and token.work.kind == "message":
            case.note(Happened.MESSAGE_RECEIVED, token, by=by, message=token.work.name)
        token.deliver(Delivery(variables=case.pack(variables), by=by))

    def _on_cancel(self, token: Token) -> None:
        """Resend any message that this step received but did not act on, so it is not lost."""
        work = token.work
        goes_on = token.case.state in (CaseState.ACTIVE, CaseState.SUSPENDED)
        if goes_on and isinstance(work, Subscription) and work.kind == "message":
            kind = "message" if work.key else OWN_MESSAGE
            for delivery in token.inbox:
                _send(token, kind, work.name, work.key, delivery.variables.unpack(), None)
        super()._on_cancel(token)

    def retry(self, token: Token) -> None:
        # Enter again: a condition that failed may hold now, and no write would recheck it.
        token._drop_children()
        token.stage = Stage.ENTER if token.stage is Stage.WAIT else token.stage
        token.wake()


class CatchEvent(Awaiting):
    def begin(self, token: Token) -> None:
        self.trigger.arm(token)
        if isinstance(token.work, TimerWait) and token.work.due_at is None:
            raise Fault(f"The timer '{token.work.text}' will never fire again.")

    def step_kind(self, token: Token) -> StepKind:
        return StepKind(self.trigger.kind)

    def fill_row(self, token: Token, row: StepRow) -> None:
        if isinstance(token.work, TimerWait):
            row.follow_up_at = token.work.due_at


class ReceiveTask(CatchEvent, defaults.ReceiveTask):
    """With no message, it waits until it is told to go on."""

    trigger = Trigger()

    def step_kind(self, token: Token) -> StepKind:
        return StepKind.RECEIVE


class Terminate(Throwing):
    def begin(self, token: Token) -> None:
        interrupt_scope(token.holder, sparing=token)
        self.finish(token)


def _code(token: Token, stated: Expression) -> str:
    if not isinstance(code := stated.evaluate(token), str):
        raise Fault(f"A code must be text, not {describe(code)}.")
    return code if stated.is_literal else checked_name("A code", code)


class ThrowError(Throwing):
    code: Expression
    message: Expression | None = None

    def begin(self, token: Token) -> None:
        message = to_text(self.message.evaluate(token)) if self.message else ""
        variables = token.case.pack(payload_of(self.payload, token))
        error = Delivery(variables, error_code=_code(token, self.code), error_message=message)
        throw_error(token, error, is_modelled=True)


class ThrowEscalation(Throwing):
    code: Expression

    def begin(self, token: Token) -> None:
        throw_escalation(token, _code(token, self.code), payload_of(self.payload, token))


class ThrowMessage(Throwing):
    """Without a payload, its mapped inputs are the message's variables."""

    message: MessageTrigger

    def begin(self, token: Token) -> None:
        message = self.message
        variables = payload_of(self.payload, token) if self.payload else token.data
        if self.payload and message.conversation:
            key: str | None = message.conversation.remember(token, variables)
        else:
            key = message.key_for(token)
        _send(token, "message", message.name_for(token), key, variables, chains.extend(token))
        self.finish(token)


class ThrowSignal(Throwing):
    signal: SignalTrigger
    passed: Sequence[Passed] = ()
    key: Expression | None = None
    """The business key for the cases that the signal starts."""
    stays_in_case = False

    def begin(self, token: Token) -> None:
        case, name = token.case, self.signal.name_for(token)
        variables = pass_variables(self.passed, token) | payload_of(self.payload, token)
        text = to_text(self.key.evaluate(token)) if self.key else ""
        key = checked_name("A key", text) if text else None
        chain = None if self.stays_in_case else chains.extend(token)
        _send(token, "signal", name, key, variables, chain).is_private = self.stays_in_case
        # The case's own listeners hear it at once, before the thrower can move on.
        signal_within(case, name, variables)
        self.finish(token)


def signal_within(case: Case, name: str, variables: Values, by: str | None = None) -> None:
    for listener in hearers(case, name):
        listener.interject(Delivery(variables=case.pack(variables), by=by))


def hearers(case: Case, signal: str) -> list[Token]:
    return [
        listener
        for listener in watching(case, [signal_topic(signal)])
        if isinstance(work := awaited_by(listener), Subscription)
        and (work.kind, work.name) == ("signal", signal)
    ]


def awaited_by(token: Token) -> Subscription | TimerWait | None:
    """What the token is listening for, if that is a message, a signal or a time."""
    spec, work = token.task_spec, token.work
    if isinstance(work, Subscription | TimerWait) and token.alive and isinstance(spec, Awaiting):
        return work if spec.is_listening(token) else None
    return None


def _send(
    token: Token, kind: str, name: str, key: str | None, values: Values, chain: Chain | None
) -> Thrown:
    case = token.case
    variables = {variable: case.read(value) for variable, value in values.items()}
    case.host.effects.thrown.append(thrown := Thrown(kind, name, key, variables, case.id, chain))
    return thrown
