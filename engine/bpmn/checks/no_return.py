"""Undo that is thrown after a point of no return."""

from amends.engine.bpmn.checks.outline import Outline, reach
from amends.engine.runtime.specs.element import Element
from amends.engine.runtime.specs.scope import ScopeSpec
from amends.engine.runtime.specs.undo import ThrowCompensation


def check(outline: Outline) -> None:
    points = [each for each in outline.elements if each.activity.irreversible]
    after: dict[Element | ScopeSpec, Element] = reach(
        ((successor, point) for point in points for successor in outline.after_completing(point)),
        outline.successors,
    )
    for throw, point in after.items():
        if not isinstance(throw, ThrowCompensation):
            continue
        # An undo that covers only later steps takes back nothing that led to the point.
        only_later = outline.process.elements.get(throw.target or "") in after
        if not only_later and _widest_scope(throw) in outline.outwards(point.scope):
            outline.node(throw).warn(
                f"This undo can be thrown after '{point.label}', which cannot be undone. "
                "It would take back the steps that led to it.",
                "Move the point of no return behind all that can fail, "
                "or let this path go on without an undo.",
            )


def _widest_scope(throw: ThrowCompensation) -> ScopeSpec:
    around = throw.scope.activity
    return around.scope if around and around.is_event_subprocess else throw.scope
