"""Gateways. Joins count tokens per incoming flow."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from SpiffWorkflow import TaskState
from SpiffWorkflow.bpmn.specs import defaults

from amends.engine.runtime.effects import StepKind
from amends.engine.runtime.specs.element import Element, Flow, is_open
from amends.engine.runtime.values import Values
from amends.engine.runtime.work import Fault, Stage

if TYPE_CHECKING:
    from amends.engine.runtime.token import Token


class ExclusiveGateway(Element, defaults.ExclusiveGateway):
    def choose_flows(self, token: Token) -> Sequence[Flow]:
        for flow in self.flows:
            if is_open(flow, token):
                return [flow]
        return self.fall_back()


class EventGateway(Element, defaults.EventBasedGateway):
    """Its listeners stand for the events behind it; the first to fire takes the token."""

    _stock_arguments = {"event_definition": None}
    state_at_rest = TaskState.WAITING

    def begin(self, token: Token) -> None:
        pass

    def choose_flows(self, token: Token) -> Sequence[Flow]:
        return ()

    def step_kind(self, token: Token) -> StepKind:
        return StepKind.GATEWAY


class Join(Element):
    is_join = True
    state_at_rest = TaskState.WAITING

    def _arrived(self, root: Token) -> dict[str | None, Token]:
        """The token that has waited longest on each incoming flow."""
        arrived: dict[str | None, Token] = {}
        for token in root.loaded_children.values():
            if token.task_spec is self and token.stage is Stage.WAIT:
                arrived.setdefault(token.via, token)
        return arrived

    def resume(self, token: Token) -> None:
        if self.scope.has_inclusive_joins or _deadlocked(token.holder):
            token.holder.wake()

    def complete(
        self, token: Token, results: Values, by: str | None = None, **details: Any
    ) -> None:
        self._absorb_others(token)
        super().complete(token, results, by, **details)

    def skip(self, token: Token, by: str | None) -> None:
        self._absorb_others(token)
        super().skip(token, by)

    def _absorb_others(self, token: Token) -> None:
        if token.stage is Stage.WAIT:
            for flow, other in self._arrived(token.holder).items():
                if flow != token.via:
                    self.retire(other)

    def _merge(self, arrived: dict[str | None, Token]) -> None:
        self.complete(max(arrived.values(), key=lambda token: token.id), {})


def settle_joins(root: Token) -> None:
    """Fire the inclusive joins that may, and report a scope in which nothing can move again."""
    if root.task_spec.scope.has_inclusive_joins:
        for spec in dict.fromkeys(child.task_spec for child in root.loaded_children.values()):
            if isinstance(spec, InclusiveGateway):
                spec.fire_if_complete(root)
    if stuck := _deadlocked(root):
        root.case.stop_at(stuck, Fault("It waits for a branch that can no longer arrive."))


def _deadlocked(root: Token) -> Token | None:
    """The first token of a scope in which all wait at joins, and none has an incident yet."""
    first = None
    for token in root.loaded_children.values():
        if token.task_spec.keeps_scope_open(token):
            if not token.task_spec.is_join or token.stage is not Stage.WAIT or token.incident:
                return None
            first = first or token
    return first


class ParallelGateway(Join, defaults.ParallelGateway):
    def begin(self, token: Token) -> None:
        if len(self.incoming) <= 1:
            self.finish(token)
        elif len(arrived := self._arrived(token.holder)) == len(self.incoming):
            self._merge(arrived)

    def choose_flows(self, token: Token) -> Sequence[Flow]:
        return self.flows


class InclusiveGateway(Join, defaults.InclusiveGateway):
    def begin(self, token: Token) -> None:
        if len(self.incoming) <= 1:
            self.finish(token)

    def fire_if_complete(self, root: Token) -> None:
        """Fire unless some token can still reach an empty incoming flow and no filled one."""
        arrived = self._arrived(root)
        if not arrived:
            return
        sources = _sources(self)
        for token in root.loaded_children.values():
            spec = token.task_spec
            if spec is self:
                if token.stage is Stage.ENTER and token.via not in arrived:
                    return
            elif spec.keeps_scope_open(token):
                may_come = any(spec in sources[flow][1] for flow in sources.keys() - arrived)
                if may_come and not any(spec in sources[flow][0] for flow in arrived if flow):
                    return
        self._merge(arrived)


@lru_cache(maxsize=256)
def _sources(gateway: InclusiveGateway) -> dict[str, tuple[set[Element], set[Element]]]:
    """For each incoming flow, what leads to it: by flows alone, and by boundary events too."""
    return {
        flow.id: (_upstream(flow, boundaries=False), _upstream(flow, boundaries=True))
        for flow in gateway.incoming
    }


def _upstream(last: Flow, *, boundaries: bool) -> set[Element]:
    found: set[Element] = set()
    pending = [last.source]
    while pending:
        element = pending.pop()
        if element is not last.target and element not in found:
            found.add(element)
            pending.extend(element.inputs)
            if boundaries and element.attached_to is not None:
                pending.append(element.attached_to)
    return found
