"""Which elements of their models the scenarios have reached."""

from dataclasses import dataclass, field
from pathlib import Path

from amends.engine.runtime.process import Process
from amends.engine.runtime.specs.element import Element


@dataclass
class Covered:
    labels: dict[str, str]
    """Of all the elements of one process, by id."""
    reached: set[str] = field(default_factory=set)

    def add(self, process: Process, element_ids: set[str]) -> None:
        self.reached |= element_ids
        self.reached.update(
            name for name in self.labels if _undo_handler(process.elements[name]) in element_ids
        )

    @property
    def missed(self) -> dict[str, str]:
        return {name: label for name, label in self.labels.items() if name not in self.reached}


Coverage = dict[tuple[Path, str], Covered]
"""By file and process."""


def model_elements(process: Process) -> dict[str, str]:
    """The labels of the events, activities and gateways that the modeler drew, by id."""
    return {
        name: element.label
        for name, element in process.elements.items()
        if element.tag and name == element.bpmn_id
    }


def _undo_handler(event: Element) -> str:
    """No token passes a compensation boundary event, so it is reached when its handler is."""
    trigger, host = getattr(event, "trigger", None), event.attached_to
    if host and host.activity.handler and trigger and trigger.kind == "compensation":
        return host.activity.handler.bpmn_id
    return ""
