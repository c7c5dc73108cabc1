"""SpiffWorkflow carries the engine: with one of its parts disabled, a case no longer runs."""

import pytest
from SpiffWorkflow import TaskState
from SpiffWorkflow.bpmn.serializer.helpers.bpmn_converter import BpmnConverter
from SpiffWorkflow.bpmn.specs.event_definitions.base import EventDefinition
from SpiffWorkflow.specs.base import TaskSpec
from SpiffWorkflow.task import Task

from amends.engine import commands
from amends.engine.runtime import state
from amends.engine.testing.kit import Kit
from tests.support import diagrams as d

MODEL = d.model(
    d.line(d.sub("s", d.line(d.user("a"), d.end(None, d.error("E")))[:-1])),
    [d.boundary("b", "s", d.error("E")), d.user("z")],
)


def reaches_its_last_task():
    """On the server's write path."""
    try:
        with Kit(MODEL) as kit:
            kit.start("p", None, {})
            for step in kit.steps():
                kit.engine.execute(commands.CompleteTask(step.case_id, step.step, {}))
            return kit.open() == ["z"]
    except Exception:
        return False


def nothing(*args, **kwargs):
    return None


@pytest.fixture
def fresh_serializer():
    state.serializer.cache_clear()
    yield
    state.serializer.cache_clear()


@pytest.mark.usefixtures("fresh_serializer")
@pytest.mark.parametrize(
    "disabled",
    [
        [],
        [(TaskState, name, 0) for name in TaskState._names],
        [(TaskSpec, "connect", nothing)],
        [(BpmnConverter, "__init__", nothing)],
        [(Task, "complete", nothing)],
        [(EventDefinition, "catches", nothing)],
    ],
    ids=["nothing", "TaskState", "connect", "converters", "complete", "catches"],
)
def test_a_case_runs_only_with_all_parts(monkeypatch, disabled):
    for each in disabled:
        monkeypatch.setattr(*each)
    assert reaches_its_last_task() == (not disabled)
