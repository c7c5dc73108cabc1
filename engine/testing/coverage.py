"""Which elements of their models, and which rules of their tables, the tests have reached."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from amends.engine.decisions.models import Model
from amends.engine.decisions.tables import Table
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


class RuleCoverage:
    def __init__(self) -> None:
        self.tables: dict[tuple[Path, str], Covered] = {}
        """By file and the table's key. A rule goes by its number."""
        self._of_table: dict[Table, Covered] = {}

    def add_model(self, file: Path, model: Model) -> None:
        for element in model.elements.values():
            for table, _ in element.logic.tables if element.logic else ():
                labels = {
                    f"rule {r.number}": " | ".join(t or "-" for t in r.texts) for r in table.rules
                }
                covered = self.tables.setdefault((file.resolve(), table.key), Covered(labels))
                self._of_table[table] = covered

    def reach(self, table: Table, numbers: Iterable[int]) -> None:
        self._of_table[table].reached.update(f"rule {number}" for number in numbers)


def model_elements(process: Process) -> dict[str, str]:
    """The labels of the events, activities and gateways that the modeler drew, by id."""
    return {
        name: element.label
        for name, element in process.elements.items()
        if element.tag and name == element.bpmn_id and not element.is_hook
    }


def _undo_handler(event: Element) -> str:
    """No token passes a compensation boundary event, so it is reached when its handler is."""
    trigger, host = getattr(event, "trigger", None), event.attached_to
    if host and host.activity.handler and trigger and trigger.kind == "compensation":
        return host.activity.handler.bpmn_id
    return ""
