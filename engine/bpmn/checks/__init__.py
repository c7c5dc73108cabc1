"""Advice on a model that would run, but perhaps not as its author means. It refuses nothing."""

from amends.engine.bpmn.checks import handlers, interruptions, joins, no_return, scripts, waits
from amends.engine.bpmn.checks.outline import Outline
from amends.engine.bpmn.model import Model

_CHECKS = (joins, handlers, no_return, interruptions, waits, scripts)


def advise(model: Model) -> None:
    """Adds warnings to the model's findings."""
    for process in model.processes:
        outline = Outline(model.document, process)
        for each in _CHECKS:
            each.check(outline)
