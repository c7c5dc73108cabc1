"""What an event waits for: a time, a message, a signal, a condition, or something thrown."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from SpiffWorkflow.bpmn.specs import event_definitions as stock
from SpiffWorkflow.bpmn.specs.event_definitions.base import EventDefinition
from SpiffWorkflow.bpmn.specs.event_definitions.item_aware_event import CodeEventDefinition
from SpiffWorkflow.bpmn.specs.event_definitions.timer import TimerEventDefinition

from amends.engine.expressions import Expression, UndefinedVariable, to_text
from amends.engine.runtime.names import checked_name
from amends.engine.runtime.watchers import ANY_VARIABLE, signal_topic, variable_topic, watch
from amends.engine.runtime.work import ConditionWait, Deadline, Delivery, Subscription, TimerWait
from amends.engine.timing import Place, WarnAt, parse_timer

if TYPE_CHECKING:
    from amends.engine.runtime.host import Host
    from amends.engine.runtime.payloads import Conversation
    from amends.engine.runtime.token import Token

TimerKind = Literal["date", "duration", "cycle"]


@dataclass(frozen=True)
class Timing:
    """How an element counts time, and when its deadline is at risk."""

    zone: str | None
    calendar: str | None
    warn_at: WarnAt

    def place(self, host: Host) -> Place:
        return host.place(self.zone, self.calendar)

    def deadline(self, token: Token, due_at: datetime, start: datetime | None = None) -> Deadline:
        start = start or token.instant
        warn_at = self.warn_at.moment(start, due_at, self.place(token.case.host))
        return Deadline(start=start, warn_at=warn_at, due_at=due_at)


class Trigger(EventDefinition):
    kind: ClassVar[str] = "none"

    def arm(self, token: Token) -> None:
        pass

    def time_is_up(self, token: Token) -> None:
        pass

    def variables_written(self, token: Token, written: dict[str, bool]) -> None:
        pass


@dataclass(frozen=True)
class TimerTrigger(Trigger, TimerEventDefinition):
    kind = "timer"
    form: TimerKind
    expression: Expression
    timing: Timing

    def arm(self, token: Token) -> None:
        text = to_text(self.expression.evaluate(token)).strip()
        due_at = self.first(text, token.case.host)
        token.work = TimerWait(text, token.instant, due_at, token.case.heard or 0)
        token.case.armed.append(token)
        if due_at is not None and due_at <= token.case.host.now:
            token.case.is_due_again = True

    def time_is_up(self, token: Token) -> None:
        wait, host = token.work, token.case.host
        if isinstance(wait, TimerWait) and wait.due_at is not None and wait.due_at <= host.now:
            wait.due_at = self.following(wait.text, wait.start, host)
            token.deliver(Delivery())

    def first(self, text: str, host: Host) -> datetime | None:
        return parse_timer(self.form, text).first(host.now, self.timing.place(host))

    def following(self, text: str, start: datetime, host: Host) -> datetime | None:
        return parse_timer(self.form, text).following(start, host.now, self.timing.place(host))


def _subscribe(token: Token, kind: str, name: str, key: str | None) -> None:
    token.work = Subscription(kind, name, key, token.case.last_heard())
    token.case.armed.append(token)


@dataclass(frozen=True)
class MessageTrigger(Trigger, stock.MessageEventDefinition):
    kind = "message"
    name: Expression
    correlation_key: Expression | None = None
    conversation: Conversation | None = None

    def arm(self, token: Token) -> None:
        _subscribe(token, self.kind, self.name_for(token), self.key_for(token))

    def name_for(self, token: Token) -> str:
        return checked_name("A message's name", to_text(self.name.evaluate(token)))

    def key_for(self, token: Token) -> str | None:
        if self.conversation is not None:
            return self.conversation.awaited_key(token)
        if self.correlation_key is None:
            return token.business_key
        return checked_name("A correlation key", to_text(self.correlation_key.evaluate(token)))


@dataclass(frozen=True)
class SignalTrigger(Trigger, stock.SignalEventDefinition):
    kind = "signal"
    name: Expression

    def arm(self, token: Token) -> None:
        name = self.name_for(token)
        _subscribe(token, self.kind, name, None)
        watch(token, signal_topic(name))

    def name_for(self, token: Token) -> str:
        return checked_name("A signal's name", to_text(self.name.evaluate(token)))


@dataclass(frozen=True)
class ConditionTrigger(Trigger, stock.ConditionalEventDefinition):
    """Fires when it comes true, and again when a variable that it reads is written and it holds."""

    kind = "condition"
    condition: Expression
    variable: str | None = None
    variable_events: frozenset[str] = frozenset()

    def arm(self, token: Token) -> None:
        held, _ = self._check_and_watch(token)
        token.work = ConditionWait(held=held)
        if held:
            token.inbox += (Delivery(),)

    def variables_written(self, token: Token, written: dict[str, bool]) -> None:
        relevant = {
            name
            for name, created in written.items()
            if self.variable in (None, name)
            and (
                not self.variable_events
                or ("create" if created else "update") in self.variable_events
            )
        }
        if not relevant:
            return
        holds, read = self._check_and_watch(token)
        wait = token.work_as(ConditionWait)
        if holds and (
            not wait.held or self.variable or not read.isdisjoint(map(variable_topic, relevant))
        ):
            token.interject(Delivery())
        if holds != wait.held:
            wait.held = holds
            token.touch()

    def _check_and_watch(self, token: Token) -> tuple[bool, set[str]]:
        holds, read = self.check(token)
        if self.variable:
            watch(token, variable_topic(self.variable))
        else:
            watch(token, *([ANY_VARIABLE] if self.variable_events else read))
        return holds, read

    def check(self, context: Any) -> tuple[bool, set[str]]:
        """Whether the condition holds, and the topics that this depends on."""
        reader = _Reader(context)
        try:
            return bool(self.condition.evaluate(reader)), reader.read
        except UndefinedVariable:
            return False, reader.read


class _Reader:
    def __init__(self, context: Any) -> None:
        self._context = context
        self.read: set[str] = set()

    def lookup(self, name: str) -> Any:
        self.read.add(variable_topic(name))
        return self._context.lookup(name)

    def __getattr__(self, name: str) -> Any:
        # It reads more than variables (the time, say), so recheck it on every write.
        self.read.add(ANY_VARIABLE)
        return getattr(self._context, name)


@dataclass(frozen=True, eq=False)  # The stock `catches` goes by the stock equality.
class CodedTrigger(Trigger, CodeEventDefinition):
    """Catches an error, escalation or cancel with its code. With no code, it catches any."""

    code: str | None = None
    code_variable: str | None = None
    message_variable: str | None = None

    def variables(self, code: str | None, message: str) -> Iterable[tuple[str, Any]]:
        if self.code_variable:
            yield self.code_variable, code
        if self.message_variable:
            yield self.message_variable, message or None


class ErrorTrigger(CodedTrigger, stock.ErrorEventDefinition):
    kind = "error"


class EscalationTrigger(CodedTrigger, stock.EscalationEventDefinition):
    kind = "escalation"


class CancelTrigger(CodedTrigger, stock.CancelEventDefinition):
    kind = "cancel"


class CompensationTrigger(Trigger):
    kind = "compensation"
