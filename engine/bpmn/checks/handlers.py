"""Undo handlers: those that are unsafe, unused or missing."""

from collections import defaultdict
from collections.abc import Iterator

from amends.engine.bpmn.checks.outline import Outline, is_throw, reach
from amends.engine.runtime.specs.element import Element
from amends.engine.runtime.specs.http import HttpTask
from amends.engine.runtime.specs.jobs import JobTask
from amends.engine.runtime.specs.scope import ScopeSpec


def check(outline: Outline) -> None:
    for element in outline.elements:
        node, activity = outline.node(element), element.activity
        if element in outline.undoing:
            if isinstance(activity, JobTask) and not activity.safe_to_repeat:
                node.warn(
                    "This undo step is not safe to repeat, so one lost answer halts the undo.",
                    "Let its service honour the idempotency key, and set amends.repeat to safe.",
                )
        elif node.flag("isForCompensation"):
            node.warn(
                "Nothing can trigger this undo handler.",
                "Connect it to a compensation boundary event on the step that it undoes.",
            )
    if any(element.activity.handler for element in outline.elements):
        _check_missing(outline)


def _check_missing(outline: Outline) -> None:
    before_undo = _before_undo(outline)
    after_throw = reach(((e, e) for e in outline.elements if is_throw(e)), outline.successors)
    for element in lacking_undo(outline):
        is_early = any(each in before_undo for each in outline.after_completing(element))
        if is_early or not (element.activity.safe_to_repeat or element in after_throw):
            outline.node(element).warn(
                "Other steps have an undo handler and this one has none, "
                "so an undo leaves it standing.",
                "Attach a handler, or set amends.irreversible: to true if it cannot be undone, "
                "to false if there is nothing to undo.",
            )


def lacking_undo(outline: Outline) -> Iterator[Element]:
    """The jobs that probably change something, and that no handler undoes."""
    for scope, elements in outline.scopes.items():
        if any(each.activity and each.activity.handler for each in outline.outwards(scope)):
            continue
        bare = [each for each in elements if _may_need_handler(outline, each)]
        # A safe step often only reads, so it counts only if most of its neighbours have a handler.
        most_have_one = sum(bool(each.activity.handler) for each in elements) >= len(bare)
        yield from (each for each in bare if most_have_one or not each.activity.safe_to_repeat)


def _may_need_handler(outline: Outline, element: Element) -> bool:
    job = element.activity
    return (
        isinstance(job, JobTask)
        and not (job.handler or job.irreversible or "amends.irreversible" in job.properties)
        and not (isinstance(job, HttpTask) and job.request.method == "GET")
        and not (element in outline.undoing or outline.node(element).flag("isForCompensation"))
        and not job.tag.endswith("Event")  # An event can have no boundary event.
    )


def _before_undo(outline: Outline) -> dict[Element | ScopeSpec, Element]:
    """The places from which a token can reach an undo throw, or a step with a handler."""
    sources: dict[Element | ScopeSpec, list[Element | ScopeSpec]] = defaultdict(list)
    places: list[Element | ScopeSpec] = [*outline.elements, *outline.scopes]
    for place in places:
        for successor in outline.successors(place):
            sources[successor].append(place)
    ends = (each for each in outline.elements if is_throw(each) or each.activity.handler)
    return reach(((each, each) for each in ends), sources.__getitem__)
