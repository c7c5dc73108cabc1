"""Steps that an interruption leaves standing: a throw undoes only completed activities."""

from amends.engine.bpmn.checks.outline import (
    TAKES_TIME,
    Outline,
    boundary_events,
    exits,
    inside_of,
    is_throw,
    listeners,
    reach,
)
from amends.engine.runtime.specs.element import Element
from amends.engine.runtime.specs.events import ThrowError, ThrowEscalation
from amends.engine.runtime.specs.jobs import JobTask
from amends.engine.runtime.specs.scope import ScopeSpec
from amends.engine.runtime.specs.subprocesses import CallActivity

_FROM_OUTSIDE = frozenset({"timer", "message", "signal", "condition"})


def check(outline: Outline) -> None:
    scopes = _Scopes(outline)
    for element in outline.elements:
        if element in outline.undoing:
            continue
        inside = inside_of(element)
        standing = scopes.standing.get(inside, {}) if inside else {}
        mend = (
            "Catch the event in an event subprocess inside, and throw the undo there. "
            "Or use a transaction with a cancel end event."
        )
        if element.activity is not element and element.activity.handler:
            standing = dict.fromkeys(scopes.openings(element), element)
            mend = "Put the step and this event inside a repeated subprocess."
        for each in listeners(element):
            if each.interrupting and (step := standing.get(each.trigger.kind)):
                outline.node(each.event).warn(
                    f"When this interrupts '{element.label}', what '{step.label}' has done is left "
                    "standing: a throw undoes only activities that are complete.",
                    mend,
                )


class _Scopes:
    def __init__(self, outline: Outline) -> None:
        self._openings: dict[ScopeSpec, set[str]] = {}
        self._undoable: dict[ScopeSpec, Element | None] = {}
        self.standing: dict[ScopeSpec, dict[str, Element]] = {}
        """By scope and kind of trigger: a finished step that the interruption does not undo."""
        for scope, elements in reversed(outline.scopes.items()):
            self._add(scope, [each for each in elements if each not in outline.undoing])

    def openings(self, element: Element) -> set[str]:
        """The kinds of trigger that can strike while a token is here."""
        activity, found = element.activity, set[str]()
        if inside := inside_of(element):
            return self._openings.get(inside, found)
        if isinstance(activity, TAKES_TIME):
            found |= _FROM_OUTSIDE
        if isinstance(activity, JobTask | CallActivity | ThrowError):
            found.add("error")
        if isinstance(activity, CallActivity | ThrowEscalation):
            found.add("escalation")
        return found

    def _add(self, scope: ScopeSpec, elements: list[Element]) -> None:
        done = {each: step for each in elements if (step := self._undoable_in(each))}
        passed_on = {each: self.openings(each) - _caught_by(each) for each in elements}
        openings = self._openings[scope] = set[str]().union(*passed_on.values())
        standing: dict[str, Element] = {}
        starts = [(flow.target, step) for each, step in done.items() for flow in exits(each)]
        for element, step in reach(starts, _until_undo).items():
            # At a join, it waits for a branch that can be anywhere.
            is_join = element.is_join and len(element.incoming) > 1
            for kind in openings if is_join else passed_on.get(element, ()):
                standing.setdefault(kind, step)
        for element in elements:
            inner = self.standing.get(inside, {}) if (inside := inside_of(element)) else {}
            if not element.is_event_subprocess:
                standing |= {kind: inner[kind] for kind in passed_on[element] if kind in inner}
        caught = _caught_by(scope.start)
        self.standing[scope] = {kind: step for kind, step in standing.items() if kind not in caught}
        self._undoable[scope] = next(iter(done.values()), None)

    def _undoable_in(self, element: Element) -> Element | None:
        if element.activity.handler:
            return element
        return self._undoable.get(inside) if (inside := inside_of(element)) else None


def _caught_by(element: Element) -> set[str]:
    return {each.trigger.kind for each in element.catchers}


def _until_undo(element: Element) -> list[Element]:
    if is_throw(element):
        return []
    return [*(flow.target for flow in exits(element)), *boundary_events(element)]
