"""What a stock program reads on a task's spec, and the server has no use for."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from SpiffWorkflow.spiff.parser.task_spec import SpiffTaskParser
from SpiffWorkflow.util.event import Event

from amends.engine.bpmn import parsing
from amends.engine.bpmn.dialects import BPMN
from amends.engine.deployment.files import File
from amends.engine.runtime.process import Process
from amends.engine.runtime.specs.loops import Repeated
from amends.engine.spiff.refusals import refused

_EXTENSIONS = f"{{{BPMN}}}extensionElements"
_CAMUNDA_PROPERTY = "{http://camunda.org/schema/1.0/bpmn}property"
_EVENTS = ("update", "ready", "run", "completed", "cancelled", "error")


class _NoEvent(Event):
    connect = listen = refused(
        "a spec's events",
        "all workflows of a model share its specs; use the callbacks of do_engine_steps",
    )


def complete_specs(file: File, processes: Iterable[Process]) -> None:
    """`processes` are those of that file."""
    extensions, no_event = _extensions_in(file), _NoEvent()
    for process in processes:
        for element in process.elements.values():
            element.extensions = extensions.get(element.bpmn_id, {})
            for name in _EVENTS:
                setattr(element, f"{name}_event", no_event)
            if isinstance(element, Repeated):
                element.task_info = element.body.task_info = refused(
                    "task_info for a loop", "an instance has its item and loopCounter in its data"
                )


def _extensions_in(file: File) -> dict[str, dict[str, Any]]:
    """By element, what the stock parsers for Camunda's and SpiffArena's models would give."""
    found: dict[str, dict[str, Any]] = {}
    for element in parsing.parse(file.name, file.content).iterfind(f".//{_EXTENSIONS}/.."):
        properties = element.iterfind(f"{_EXTENSIONS}//{_CAMUNDA_PROPERTY}")
        own = {each.get("name", ""): each.get("value") for each in properties}
        found[element.get("id", "")] = own
        with suppress(KeyError, IndexError, ValueError):  # The model's findings name that fault.
            own |= SpiffTaskParser._parse_extensions(element)
    return found
