"""Where tokens can get to from where they stand, whatever the conditions say."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from heapq import heappop, heappush
from typing import NamedTuple

from amends.engine.runtime.specs.element import Element, Flow
from amends.engine.runtime.specs.gateways import ParallelGateway
from amends.engine.runtime.specs.jobs import JobTask
from amends.engine.runtime.specs.loops import Repeated
from amends.engine.runtime.specs.scope import ScopeSpec
from amends.engine.runtime.specs.subprocesses import CallActivity, Subprocess


class Position(NamedTuple):
    element: Element
    via: str | None = None


Positions = tuple[Position, ...]
"""Where the tokens of one running scope stand."""


def is_merge(element: Element) -> bool:
    return element.is_join and len(element.incoming) > 1


def leads_to(origin: Element, last: Flow) -> bool:
    """Whether a token can get from `origin` to the flow `last` without passing its target."""
    found, pending = {last.target}, [origin]
    while pending:
        if (element := pending.pop()) not in found:
            found.add(element)
            pending += [each.element for each in _next(element)]
    return last.source in found


@lru_cache(maxsize=4096)
def sent_after(element: Element, *, has_begun: bool, may_loop: bool) -> frozenset[Element]:
    """The jobs and calls that a token here can still set off."""
    found = ahead_of(element, has_begun=has_begun, may_loop=may_loop)
    return frozenset(each for each in found if isinstance(each, JobTask | CallActivity))


@lru_cache(maxsize=4096)
def ahead_of(element: Element, *, has_begun: bool, may_loop: bool) -> frozenset[Element]:
    def onward(origin: Element) -> list[Element]:
        rank = _ranks(origin.scope)
        following = (each.element for each in _next(origin))
        return [each for each in following if may_loop or rank[each] > rank[origin]]

    pending = onward(element) if has_begun else [element]
    if has_begun and may_loop and (element.is_scope_root or isinstance(element, Repeated)):
        pending += _inside(element)
    if has_begun:
        pending += element.after
    found: set[Element] = set()
    while pending:
        if (reached := pending.pop()) not in found:
            found.add(reached)
            pending += [*onward(reached), *_inside(reached), *reached.before, *reached.after]
    return frozenset(found)


def until_they_meet(branches: Sequence[Sequence[Element]]) -> dict[Element, int]:
    """What some of these branches reach, but not all. Each has a bit for each that does.

    A branch is given by the elements at which it begins.
    """
    ways: dict[Element, int] = {}
    pending: list[tuple[int, Element]] = []
    found: dict[Element, int] = {}
    apart: set[Element] = set()
    everyone = (1 << len(branches)) - 1

    def reach(element: Element, bits: int) -> None:
        if element not in ways:
            heappush(pending, (_ranks(element.scope)[element], element))
        ways[element] = ways.get(element, 0) | bits
        (apart.discard if ways[element] == everyone else apart.add)(element)

    for place, starts in enumerate(branches):
        for start in starts:
            reach(start, 1 << place)
    while apart:
        rank, element = heappop(pending)
        if element in apart:
            apart.remove(element)
            found |= dict.fromkeys(with_inside(element), ways[element])
        for following, _ in _next(element):
            if _ranks(element.scope)[following] > rank:
                reach(following, ways[element])
    return found


@lru_cache(maxsize=1024)
def starved_joins(positions: Positions) -> tuple[Element, ...]:
    """The parallel joins that some of these tokens reach, and that can never fire."""
    filled: defaultdict[Element, set[str | None]] = defaultdict(set)
    passed: set[Element] = set()
    pending = list(positions)
    while pending:
        element, via = pending.pop()
        if isinstance(element, ParallelGateway) and is_merge(element) and via is not None:
            filled[element].add(via)
            if len(filled[element]) < len(element.incoming):
                continue
        if element not in passed:
            passed.add(element)
            pending += _next(element)
    return tuple(join for join in filled if join not in passed)


@lru_cache(maxsize=1024)
def reached_twice(positions: Positions) -> tuple[Element, ...]:
    """The activities that two of these tokens come to, with no join to make them one."""
    if len(positions) < 2:
        return ()
    arriving: defaultdict[Position, set[object]] = defaultdict(set)
    for token, position in enumerate(positions):
        arriving[position].add(token)
    twice = []
    for element in _ranks(positions[0].element.scope):
        tokens = set(arriving[Position(element)])
        if is_merge(element):
            by_flow = [arriving[Position(element, flow.id)] for flow in element.incoming]
            # A token that can arrive by every flow has yet to pass the split, so it merges with no
            # other.
            alone = set.intersection(*by_flow)
            tokens |= alone | ({element} if set.union(*by_flow) - alone else set())
        if len(tokens) > 1 and not element.tag.endswith(("Event", "Gateway")):
            twice.append(element)
        for following in _next(element):
            arriving[following] |= tokens
    return tuple(twice)


def _next(element: Element) -> Iterator[Position]:
    for flow in filter(None, [*element.flows, element.default_flow]):
        yield Position(flow.target, flow.id if is_merge(flow.target) else None)
    for listener in element.listeners + element.catchers:
        if listener.subprocess is None:
            yield Position(listener.event)


def _inside(element: Element) -> list[Element]:
    if isinstance(element, Repeated):
        return [element.body]
    if isinstance(element, Subprocess) and not isinstance(element, CallActivity):
        return [element.inside.start, *element.inside.start_events, *element.inside.implicit_starts]
    return [each.subprocess for each in element.listeners + element.catchers if each.subprocess]


@lru_cache(maxsize=256)
def _ranks(scope: ScopeSpec) -> dict[Element, int]:
    """Its elements, in an order in which only a flow that closes a loop leads backwards."""
    finished: dict[Element, None] = {}
    seen: set[Element] = set()
    roots = [*scope.start_events, *scope.implicit_starts, *scope.task_specs.values()]
    pending = [(root, False) for root in reversed(roots)]
    while pending:
        element, is_finished = pending.pop()
        if is_finished:
            finished[element] = None
        elif element not in seen:
            seen.add(element)
            pending.append((element, True))
            pending += [(each.element, False) for each in _next(element)]
    return {element: rank for rank, element in enumerate(reversed(finished))}


def with_inside(element: Element) -> set[Element]:
    """The element, and all that runs within it."""
    within = (ahead_of(each, has_begun=False, may_loop=True) for each in _inside(element))
    return {element, *element.before, *element.after}.union(*within)
