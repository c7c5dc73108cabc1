"""Events that wait beside other work: on a boundary, behind a gateway, or for a subprocess."""

from __future__ import annotations

from typing import TYPE_CHECKING

from amends.engine.runtime.effects import Happened
from amends.engine.runtime.specs.element import Element
from amends.engine.runtime.specs.events import Awaiting
from amends.engine.runtime.specs.scope import interrupt_scope
from amends.engine.runtime.specs.subprocesses import FOR_THE_START
from amends.engine.runtime.specs.triggers import CodedTrigger, TimerTrigger, Trigger
from amends.engine.runtime.values import Values
from amends.engine.runtime.work import Delivery, TimerWait

if TYPE_CHECKING:
    from amends.engine.runtime.token import Token


class Listener(Awaiting):
    """Waits for an event. Its token is a child of the host's token, and ends with it."""

    is_recorded = False
    subprocess: Element | None = None

    def __init__(
        self, host: Element, event: Element, trigger: Trigger, *, interrupting: bool
    ) -> None:
        super().__init__(host.scope, f"{event.bpmn_id}#{host.bpmn_id}#listener", event.bpmn_id)
        self.event = event
        self.label, self.form = event.label, event.form
        self.trigger = trigger
        self.interrupting = interrupting
        self.fires_again = not interrupting

    @property
    def coded(self) -> CodedTrigger:
        assert isinstance(self.trigger, CodedTrigger)
        return self.trigger

    def begin(self, token: Token) -> None:
        self.trigger.arm(token)
        if isinstance(self.trigger, TimerTrigger) and (due_at := token.work_as(TimerWait).due_at):
            token.holder.tighten_deadline(self.trigger.timing.deadline(token, due_at))

    def receive(self, token: Token, delivery: Delivery) -> None:
        host = token.holder
        if isinstance(self.trigger, TimerTrigger):
            token.case.note(Happened.DEADLINE_PASSED, host, timer=self.bpmn_id)
            if token.work_as(TimerWait).due_at is None:
                self.retire(token)
        self.fire(host, delivery.variables.unpack(), delivery.by)

    def fire(self, host: Token, variables: Values, by: str | None) -> None:
        raise NotImplementedError

    def keeps_scope_open(self, token: Token) -> bool:
        return False

    def _happen(self, scope_root: Token, variables: Values, by: str | None) -> None:
        """Put a token on the event itself, which has already happened."""
        case = scope_root.case
        case.spawn(scope_root, self.event).interject(
            Delivery(variables=case.pack(variables), by=by)
        )


class BoundaryListener(Listener):
    def fire(self, host: Token, variables: Values, by: str | None) -> None:
        if self.interrupting:
            host.cancel()
        self._happen(host.holder, variables, by)


class GatewayListener(Listener):
    def fire(self, host: Token, variables: Values, by: str | None) -> None:
        host.task_spec.finish(host)
        host.task_spec.retire(host)
        self._happen(host.holder, variables, by)


class EventSubprocessListener(Listener):
    subprocess: Element

    def fire(self, host: Token, variables: Values, by: str | None) -> None:
        if self.interrupting:
            interrupt_scope(host)
        token = host.case.spawn(host, self.subprocess)
        if self.event.takes_results_itself:
            token.data.update({FOR_THE_START + name: value for name, value in variables.items()})
        else:
            token.store(variables)
        token.interject()
