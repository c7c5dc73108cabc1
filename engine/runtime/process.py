"""One version of a process, ready to run. Running a case never changes it."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from amends.engine.forms.fields import Field, Form

if TYPE_CHECKING:
    from amends.engine.runtime.specs.element import Element
    from amends.engine.runtime.specs.events import StartEvent
    from amends.engine.runtime.specs.scope import ScopeSpec
    from amends.engine.runtime.specs.subprocesses import CallActivity

UniqueKey = Literal["running", "ever", "no"]


@dataclass(frozen=True)
class Interface:
    """Which variables cross a call. Where none are declared, all do."""

    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    private: tuple[str, ...] = ()
    """These go neither to its callers nor to what it calls."""


@dataclass(eq=False)
class Process:
    key: str
    name: str
    version_id: int = 0
    number: int = 0
    unique_key: UniqueKey = "running"
    four_eyes: bool = True
    """False if `amends.fourEyes` lets one lead change its cases alone."""
    zone: str | None = None
    search: tuple[str, ...] = ()
    undo_in_parallel: bool = False
    documentation: str | None = None
    is_startable_in_lists: bool = True
    """What the model tells task lists of other makers."""
    interface: Interface = Interface()
    remembers_people: bool = False
    """Whether its cases keep who started them and who did each task."""
    files: dict[str, bytes] = field(default_factory=dict)
    """By name, the schemas and tables that it was built from."""
    spec: ScopeSpec = field(init=False)
    elements: dict[str, Element] = field(default_factory=dict)
    """The specs of all its scopes, by name. The model's own elements are named by their id."""
    awaited_messages: set[str] = field(default_factory=set)
    calls: list[CallActivity] = field(default_factory=list)
    remembered_tasks: set[str] = field(default_factory=set)
    """The tasks that some `amends.notSameAs` names."""
    deployed_with: dict[str, int] = field(default_factory=dict)
    """By key, the version numbers for the calls that are bound to the deployment."""
    decisions_deployed_with: dict[str, int | None] = field(default_factory=dict)

    @property
    def start_events(self) -> list[StartEvent]:
        return self.spec.start_events

    @cached_property
    def start_form(self) -> Form | None:
        return next((event.form for event in self.spec.default_starts() if event.form), None)

    @cached_property
    def fields(self) -> dict[str, list[Field]]:
        """The fields of all its forms, by id."""
        found: dict[str, list[Field]] = {}
        for form in filter(None, (element.form for element in self.elements.values())):
            for each in form.fields:
                found.setdefault(each.id, []).append(each)
        return found

    def label(self, element_id: str) -> str:
        # A deadline of the whole case stands in the history under the process itself.
        if element_id == self.key and element_id not in self.elements:
            return self.name
        return self.elements[element_id].label
