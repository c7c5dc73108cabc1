"""Which element of one version stands for which of another."""

from collections import defaultdict
from collections.abc import Mapping

from amends.engine.errors import Conflict, Invalid, part_of_sentence
from amends.engine.runtime.migration import paths
from amends.engine.runtime.process import Process
from amends.engine.runtime.specs.element import Element, Flow
from amends.engine.runtime.specs.events import TriggeredEvent
from amends.engine.runtime.specs.jobs import JobTask
from amends.engine.runtime.specs.loops import MultiInstance, Repeated


class Misfit(Conflict):
    """A case cannot be migrated. The text has no case data, so equal causes can be grouped."""


class StepMap:
    """Maps element ids of `source` to those of `target`. An id not in `names` maps to itself."""

    def __init__(self, source: Process, target: Process, names: Mapping[str, str]) -> None:
        if source.key != target.key or source.version_id == target.version_id:
            raise Invalid("Cases are migrated from one version of a process to another one.")
        self.source, self.target = source, target
        self.names = {old: new for old, new in names.items() if old != new}
        for old, new in self.names.items():
            before, after = step_of(source, old), step_of(target, new)
            if not is_alike(before, after):
                raise Invalid(
                    f"'{before.label}' and '{after.label}' are not the same kind of step."
                )

    def name(self, element_id: str) -> str:
        return self.names.get(element_id, element_id)

    def find(self, element: Element) -> Element | None:
        """Its counterpart, if there is one of the same kind."""
        # The specs that the model does not draw are named ID#role, or EVENT#HOST#role.
        *ids, role = element.name.split("#")
        name = "#".join([*map(self.name, ids), role]) if ids else self.name(role)
        found = self.target.elements.get(name)
        return found if found is not None and is_alike(element, found) else None

    def require(self, element: Element) -> Element:
        found, number = self.find(element), self.target.number
        at = part_of_sentence(f"It stands at '{element.label}'")
        if found is None and self.name(element.bpmn_id) in self.target.elements:
            raise Misfit(f"{at}, which is another kind of step in version {number}.")
        if found is None:
            raise Misfit(f"{at}, which version {number} does not have. Map it to another step.")
        if found.scope.start is not self.find(element.scope.start):
            raise Misfit(f"{at}, which lies in another subprocess in version {number}.")
        if found.activity.is_handler and not element.activity.is_handler:
            raise Misfit(f"{at}, which is an undo handler in version {number}.")
        return found

    def flow_into(self, join: Element, via: str | None) -> str:
        """The flow of the join's counterpart on which a token waits that came by `via`."""
        flows = self.require(join).incoming
        came_from = next(flow.source for flow in join.incoming if flow.id == via)
        origin = self.target.elements.get(self.name(came_from.bpmn_id))
        direct = [flow for flow in flows if flow.source is origin]
        choices: list[list[Flow]] = [
            [flow for flow in direct if flow.id == via],
            direct,
            [flow for flow in flows if origin and paths.leads_to(origin, flow)],
            [flow for flow in flows if flow.id == via],
        ]
        for matching in choices:
            if len(matching) == 1:
                return matching[0].id
        raise Misfit(
            f"It waits at '{join.label}', and version {self.target.number} has no one flow "
            f"that stands for the branch from '{came_from.label}'."
        )


def steps_of(process: Process) -> list[Element]:
    """The elements that the model draws, in the order of its file."""
    return [element for name, element in process.elements.items() if "#" not in name]


def step_of(process: Process, element_id: str) -> Element:
    if "#" in element_id or element_id not in process.elements:
        raise Invalid(f"Version {process.number} has no step {element_id!r:.80}.")
    return process.elements[element_id]


def is_alike(one: Element, other: Element) -> bool:
    """Whether a token's saved state at one element is valid at the other."""
    return kind_of(one) == kind_of(other)


def kind_of(element: Element) -> tuple[object, ...]:
    if isinstance(element, MultiInstance):
        collects = element.collection is None, element.body.collected_output
        return type(element), element.sequential, collects, kind_of(element.body)
    if isinstance(element, Repeated):
        return Repeated, kind_of(element.body)
    if isinstance(element, JobTask):
        return (JobTask,)
    trigger = getattr(element, "trigger", None)
    # An event that has happened is only passed through.
    awaits = None if trigger is None or isinstance(element, TriggeredEvent) else trigger.kind
    return type(element), element.is_event_subprocess, awaits


def likely_names(source: Process, target: Process) -> dict[str, str]:
    """A step that was drawn anew has a new id. It is known by its place, or else by its label."""
    gone = [each for each in steps_of(source) if each.name not in target.elements]
    new = [each for each in steps_of(target) if each.name not in source.elements]
    names: dict[str, str] = {}

    def marks(step: Element, by_label: bool) -> tuple[object, ...]:
        host = step.attached_to and names.get(step.attached_to.name, step.attached_to.name)
        return step.tag, kind_of(step), host, step.label if by_label or host is None else None

    # Hosts are matched in the first round, and their events by the last.
    for by_label in (True, True, False):
        alike: dict[object, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
        for side, (steps, taken) in enumerate([(gone, {*names}), (new, {*names.values()})]):
            for step in (each for each in steps if each.name not in taken):
                alike[marks(step, by_label)][side].append(step.name)
        names |= {old[0]: new[0] for old, new in alike.values() if len(old) == len(new) == 1}
    return names
