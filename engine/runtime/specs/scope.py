"""The inside of a process or subprocess, and the token at its root."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from SpiffWorkflow.bpmn.specs import BpmnProcessSpec

from amends.engine.runtime.effects import Happened
from amends.engine.runtime.specs.element import Element, Parameters
from amends.engine.runtime.specs.gateways import settle_joins
from amends.engine.runtime.values import Values
from amends.engine.runtime.work import CaseState

if TYPE_CHECKING:
    from amends.engine.runtime.case import Case
    from amends.engine.runtime.process import Process
    from amends.engine.runtime.specs.events import StartEvent
    from amends.engine.runtime.token import Token


class ScopeSpec(BpmnProcessSpec):
    def __init__(
        self,
        process: Process,
        name: str,
        activity: Element | None = None,
        root: type[ScopeRoot] | None = None,
    ) -> None:
        super().__init__(name)
        # Drop SpiffWorkflow's "Start" and "End" specs, as models may use those ids.
        self.task_specs.clear()
        self.end = None
        self.process = process
        self.activity = activity
        """The subprocess whose inside this is; None for a process."""
        self.start = (root or ScopeRoot)(self, f"{name}#scope", name)
        self.start.holds_process_variables = self.start.keeps_writes = activity is None
        self.implicit_starts: list[Element] = []
        """Where tokens begin in a scope that has no start event."""
        self.has_inclusive_joins = False
        self.initial_variables: Parameters = ()

    @property
    def start_events(self) -> list[StartEvent]:
        events: list[StartEvent] = self.bpmn_start_events
        return events

    def default_starts(self) -> Sequence[Element]:
        """Where a scope begins when no event says otherwise; empty if that is ambiguous."""
        events = self.start_events
        for kind in (None, "timer"):
            if matching := [event for event in events if event.trigger_kind == kind]:
                return matching[:1]
        return events if len(events) == 1 else self.implicit_starts

    def open(
        self, case: Case, owner: Token | None, starts: Sequence[Element], variables: Values
    ) -> Token:
        root = case.spawn(owner, self.start)
        for name, expression in self.initial_variables:
            root.assign_local(name, expression.evaluate(root))
        is_mapped = len(starts) == 1 and starts[0].takes_results_itself
        is_mapped = is_mapped and starts[0] in self.start_events
        if is_mapped and owner is not None and owner.task_spec.calls_a_process:
            is_mapped = starts[0].keeps_results  # A caller's variables are no payload.
        root.store({} if is_mapped else variables)
        root.start_waiting()
        for start in reversed(starts):
            token = case.spawn(root, start)
            if is_mapped:
                start.take(token, variables)
            if start.output_parameters and start in self.start_events:
                case.run_token(token)  # The scope's listeners may need what it maps.
            else:
                token.wake()
        if not starts:
            root.wake()
        self.start.start_listening(root)
        return root


class ScopeRoot(Element):
    is_scope_root = True
    is_recorded = False

    def outer_of(self, token: Token) -> Token | None:
        return None if self.holds_process_variables else token.owner

    def start_listening(self, token: Token) -> None:
        for listener in self.listeners:
            if not token.interrupted:
                token.case.run_token(token.case.spawn(token, listener))

    def child_ended(self, token: Token, child: Token) -> None:
        if not child.exits or self.scope.has_inclusive_joins:
            token.wake()

    def resume(self, token: Token) -> None:
        case = token.case
        if case.state is CaseState.COMPENSATING and token is case.task_tree:
            for child in token.loaded_children.values():
                child.wake()
        elif is_busy(token):
            settle_joins(token)
        else:
            interrupt_scope(token)
            is_running = case.state is CaseState.ACTIVE
            if self.after and is_running and self.waits_for_hooks(token, self.after):
                return
            if token.owner is not None:
                token.owner.wake()
            elif case.state is CaseState.ACTIVE:
                case.end(CaseState.COMPLETED, Happened.CASE_COMPLETED)


def is_busy(root: Token) -> bool:
    return any(child.task_spec.keeps_scope_open(child) for child in root.loaded_children.values())


def interrupt_scope(root: Token, *, sparing: Token | None = None) -> None:
    root.deadline = None
    root.interrupted = True
    root.touch()
    for child in list(root.loaded_children.values()):
        if child is not sparing and not child.task_spec.outlives_interruption(child):
            child.cancel()
