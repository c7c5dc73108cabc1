"""Gateways. Joins count tokens per incoming flow."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from amends.engine.runtime.effects import StepKind
from amends.engine.runtime.specs.element import Element, Flow, is_open
from amends.engine.runtime.work import Stage

if TYPE_CHECKING:
    from amends.engine.runtime.token import Token


class ExclusiveGateway(Element):
    def choose_flows(self, token: Token) -> Sequence[Flow]:
        for flow in self.flows:
            if is_open(flow, token):
                return [flow]
        return self.fall_back()


class EventGateway(Element):
    """Its listeners stand for the events behind it; the first to fire takes the token."""

    def begin(self, token: Token) -> None:
        pass

    def choose_flows(self, token: Token) -> Sequence[Flow]:
        return ()

    def step_kind(self, token: Token) -> StepKind:
        return StepKind.GATEWAY


class Join(Element):
    is_join = True

    def _arrived(self, root: Token) -> dict[str | None, Token]:
        """The token that has waited longest on each incoming flow."""
        arrived: dict[str | None, Token] = {}
        for token in root.loaded_children.values():
            if token.task_spec is self and token.stage is Stage.WAIT:
                arrived.setdefault(token.via, token)
        return arrived

    def _merge(self, arrived: dict[str | None, Token]) -> None:
        *others, last = sorted(arrived.values(), key=lambda token: token.id)
        for token in others:
            self.retire(token)
        self.complete(last, {})


class ParallelGateway(Join):
    def begin(self, token: Token) -> None:
        if len(self.incoming) <= 1:
            self.finish(token)
        elif len(arrived := self._arrived(token.holder)) == len(self.incoming):
            self._merge(arrived)

    def choose_flows(self, token: Token) -> Sequence[Flow]:
        return self.flows


class InclusiveGateway(Join):
    def begin(self, token: Token) -> None:
        if len(self.incoming) <= 1:
            self.finish(token)
        else:
            token.holder.wake()

    def fire_if_complete(self, root: Token) -> None:
        """It waits for each token that can reach an empty incoming flow but no filled one."""
        arrived = self._arrived(root)
        if not arrived:
            return
        reachable = _reachable_flows(self)
        for token in root.loaded_children.values():
            if token.task_spec is self:
                flows = {token.via} if token.stage is Stage.ENTER else set()
            elif token.task_spec.keeps_scope_open(token):
                flows = {flow for flow, sources in reachable if token.task_spec in sources}
            else:
                continue
            if flows and flows.isdisjoint(arrived):
                return
        self._merge(arrived)


@lru_cache(maxsize=1024)
def _reachable_flows(gateway: InclusiveGateway) -> list[tuple[str, set[Element]]]:
    """For each incoming flow, the elements that lead to it without passing the gateway."""
    return [(flow.id, _upstream(flow.source, gateway)) for flow in gateway.incoming]


def _upstream(start: Element, barrier: Element) -> set[Element]:
    found: set[Element] = set()
    pending = [start]
    while pending:
        element = pending.pop()
        if element is not barrier and element not in found:
            found.add(element)
            pending.extend(flow.source for flow in element.incoming)
            if element.attached_to is not None:
                pending.append(element.attached_to)
    return found
