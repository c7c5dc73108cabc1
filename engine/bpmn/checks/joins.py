"""Parallel joins that can never fire."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import reduce

from amends.engine.bpmn.checks.outline import Outline, boundary_events, exits, listeners
from amends.engine.runtime.specs.element import Element, Flow
from amends.engine.runtime.specs.gateways import EventGateway, ExclusiveGateway, ParallelGateway
from amends.engine.runtime.specs.scope import ScopeSpec

_MERGE = "Merge these flows with an exclusive gateway."


class _Choices:
    """The choices that a token must have made to be somewhere: the latest, and those before it."""

    def __init__(self, before: _Choices | None, at: Element | None = None, ways: int = 0) -> None:
        self.before = before or self
        self.at = at
        self.ways = ways
        """One bit for each way out of `at` that it may have taken."""
        self.depth: int = before.depth + 1 if before else 0
        # Skew-binary jumps reach any earlier choice in a logarithmic number of steps.
        self.jump: _Choices = self.before
        if before and before.depth + before.jump.jump.depth == 2 * before.jump.depth:
            self.jump = before.jump.jump

    def back_to(self, depth: int) -> _Choices:
        found = self
        while found.depth > depth:
            found = found.jump if found.jump.depth >= depth else found.before
        return found

    def parting(self, other: _Choices) -> tuple[_Choices, _Choices]:
        """The first choices in which the two differ, or else the last that they share."""
        one, two = self.back_to(other.depth), other.back_to(self.depth)
        while one.before is not two.before:
            same_jump = one.jump is two.jump
            one, two = (one.before, two.before) if same_jump else (one.jump, two.jump)
        return one, two

    def either(self, other: _Choices) -> _Choices:
        one, two = self.parting(other)
        if one is two:
            return one
        return _Choices(one.before, one.at, one.ways | two.ways) if one.at is two.at else one.before


def check(outline: Outline) -> None:
    for scope, elements in outline.scopes.items():
        if any(map(_is_join, elements)):
            order = _in_flow_order([*scope.start_events, *scope.implicit_starts])
            _check_alternatives(outline, scope, order)
            if outline.has_all_events:
                _check_starved(outline, scope, order)


def _is_join(element: Element) -> bool:
    return isinstance(element, ParallelGateway) and len(element.incoming) > 1


def _check_alternatives(outline: Outline, scope: ScopeSpec, order: list[Element]) -> None:
    none = _Choices(None)
    made: dict[Flow | Element, _Choices] = dict.fromkeys(scope.implicit_starts, none)
    for number, event in enumerate(scope.start_events):
        made[event] = _Choices(none, scope.start, 1 << number)
    for element in order:
        arriving = [made[flow] for flow in element.incoming if flow in made]
        if _is_join(element) and (choice := _choice_between(arriving)):
            where = "the start" if choice is scope.start else f"'{choice.label}'"
            outline.node(element).warn(
                f"This join never fires: it waits for flows of which {where} takes only one.",
                _MERGE,
            )
        here = reduce(_Choices.either, arriving) if arriving else made.get(element, none)
        made.update(_ways_out(element, here))


def _choice_between(arriving: Sequence[_Choices]) -> Element | None:
    """The element, if any, whose choice lets only one of two arriving flows get a token."""
    earlier = arriving[0]
    for each in arriving[1:]:
        one, two = earlier.parting(each)
        if one is not two and one.at is two.at and not one.ways & two.ways:
            return one.at
        earlier = earlier.either(each)
    return None


def _ways_out(element: Element, here: _Choices) -> Iterator[tuple[Flow | Element, _Choices]]:
    if isinstance(element, ExclusiveGateway | EventGateway) and len(exits(element)) > 1:
        for number, flow in enumerate(exits(element)):
            yield flow, _Choices(here, element, 1 << number)
        return
    completed = here
    for number, each in enumerate(listeners(element), 1):
        if each.interrupting:
            completed = _Choices(here, element, 1)
        yield each.event, _Choices(here, element, 1 << number) if each.interrupting else here
    for flow in exits(element):
        yield flow, completed


def _check_starved(outline: Outline, scope: ScopeSpec, order: list[Element]) -> None:
    """Joins that wait for a flow which nothing reaches, or which comes from behind them."""
    passed: set[Element] = set()
    arrivals: Counter[Element] = Counter()
    pending = [*scope.start_events, *scope.implicit_starts]
    while pending:
        element = pending.pop()
        arrivals[element] += 1
        if arrivals[element] == (len(element.incoming) if _is_join(element) else 1):
            passed.add(element)
            pending += _next_to(element)
    position = {element: number for number, element in enumerate(order)}
    for join in filter(_is_join, arrivals.keys() - passed):
        for source in (flow.source for flow in join.incoming if flow.source not in passed):
            if position.get(source, len(order)) >= position[join]:
                outline.node(join).warn(
                    f"This join never fires: it waits for '{source.label}', "
                    "which cannot run before it.",
                    _MERGE,
                )


def _next_to(element: Element) -> list[Element]:
    return [*(flow.target for flow in exits(element)), *boundary_events(element)]


def _in_flow_order(starts: Sequence[Element]) -> list[Element]:
    """Each element that can be reached comes after those that lead to it, loops aside."""
    seen: set[Element] = set()
    finished: list[Element] = []
    pending = [(start, False) for start in starts]
    while pending:
        element, is_finished = pending.pop()
        if is_finished:
            finished.append(element)
        elif element not in seen:
            seen.add(element)
            pending += [(element, True), *((each, False) for each in _next_to(element))]
    return finished[::-1]
