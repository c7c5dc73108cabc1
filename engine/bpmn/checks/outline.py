"""A process as the checks see it: what is drawn in each scope, and where a token can go."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

from amends.engine.bpmn.nodes import Document, Node
from amends.engine.runtime.process import Process
from amends.engine.runtime.specs.element import Element, Flow
from amends.engine.runtime.specs.events import CatchEvent, ThrowError
from amends.engine.runtime.specs.gateways import EventGateway
from amends.engine.runtime.specs.jobs import JobTask
from amends.engine.runtime.specs.listeners import Listener
from amends.engine.runtime.specs.scope import ScopeSpec
from amends.engine.runtime.specs.subprocesses import CallActivity, Subprocess
from amends.engine.runtime.specs.tasks import UserTask
from amends.engine.runtime.specs.undo import CancelEnd, ThrowCompensation

T = TypeVar("T", bound=Hashable)
TAKES_TIME = (JobTask, UserTask, CatchEvent, EventGateway, CallActivity)


class Outline:
    def __init__(self, document: Document, process: Process) -> None:
        self._document = document
        self.process = process
        self.elements = [each for name, each in process.elements.items() if "#" not in name]
        """What stands in the flow: for a repeated activity, the loop around it."""
        self.scopes: dict[ScopeSpec, list[Element]] = defaultdict(list)
        """The elements of each scope. Outer scopes come first."""
        for element in self.elements:
            self.scopes[element.scope].append(element)
        self.undoing: set[Element] = set()
        """The handlers, and all that is inside them."""
        for element in self.elements:
            if element.activity.is_handler or self.around(element.scope) in self.undoing:
                self.undoing.add(element)
        refused = {each.element for each in document.findings if each.severity == "error"}
        self.has_all_events = not any(
            each.bpmn_id in refused and each.tag.endswith("Event") for each in self.elements
        )
        """False if an event was refused. Its paths are then missing, so reachability is unknown."""

    def node(self, element: Element) -> Node:
        return self._document.by_id[element.bpmn_id]

    def around(self, scope: ScopeSpec) -> Element | None:
        return self.process.elements[scope.activity.bpmn_id] if scope.activity else None

    def outwards(self, scope: ScopeSpec) -> Iterator[ScopeSpec]:
        yield scope
        while scope.activity is not None:
            scope = scope.activity.scope
            yield scope

    def after_completing(self, element: Element) -> list[Element]:
        """What a token enters next, leaving the subprocesses that end with this element."""
        around = self.around(element.scope)
        if exits(element) or around is None or isinstance(element, ThrowError | CancelEnd):
            return [flow.target for flow in exits(element)]
        return self.after_completing(around)

    def successors(self, place: Element | ScopeSpec) -> list[Element | ScopeSpec]:
        """Where a token that has entered an element can be next.

        A scope stands for a pause inside it, in which the events around it can happen.
        """
        if isinstance(place, ScopeSpec):
            own = [each.subprocess for each in listeners(place.start) if each.subprocess]
            around = self.around(place)
            return [*own, *boundary_events(around), around.scope] if around else [*own]
        if inside := inside_of(place):
            return [*inside.start_events, *inside.implicit_starts]
        pauses = isinstance(place.activity, (*TAKES_TIME, ThrowError, CancelEnd))
        paused: list[Element | ScopeSpec] = [*boundary_events(place), place.scope] if pauses else []
        return [*self.after_completing(place), *paused]


def exits(element: Element) -> list[Flow]:
    return [*element.flows, element.default_flow] if element.default_flow else [*element.flows]


def listeners(element: Element) -> list[Listener]:
    return [*element.listeners, *element.catchers]


def boundary_events(element: Element) -> list[Element]:
    return [each.event for each in listeners(element) if each.event.attached_to is element]


def inside_of(element: Element) -> ScopeSpec | None:
    activity = element.activity
    is_embedded = isinstance(activity, Subprocess) and not isinstance(activity, CallActivity)
    return activity.inside if is_embedded else None


def is_throw(place: object) -> bool:
    return isinstance(place, ThrowCompensation)


def reach(
    starts: Iterable[tuple[T, Element]], step: Callable[[T], Iterable[T]]
) -> dict[T, Element]:
    """Maps each reachable place to the element paired with a start that leads to it."""
    origins: dict[T, Element] = {}
    pending = list(starts)
    while pending:
        place, origin = pending.pop()
        if place not in origins:
            origins[place] = origin
            pending += [(each, origin) for each in step(place)]
    return origins
