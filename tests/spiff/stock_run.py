"""Runs a model part of the way in stock SpiffWorkflow, 2 or 3. It imports nothing of Amends."""

import json
import sys
from datetime import UTC, datetime

import time_machine
from SpiffWorkflow.bpmn.serializer.workflow import BpmnWorkflowSerializer
from SpiffWorkflow.bpmn.workflow import BpmnWorkflow
from SpiffWorkflow.spiff.parser.process import SpiffBpmnParser
from SpiffWorkflow.spiff.serializer import config
from SpiffWorkflow.task import TaskState

BEGAN = datetime(2027, 3, 1, 12, tzinfo=UTC)


def serialized(models, data, moves):
    parser = SpiffBpmnParser()
    for text in models:
        parser.add_bpmn_str(text)
    with time_machine.travel(BEGAN, tick=False) as clock:
        workflow = BpmnWorkflow(parser.get_spec("p"), parser.get_subprocess_specs("p"))
        _ready(workflow)[0].set_data(**data)
        _run_engine_steps(workflow)
        for name, entered in moves:
            clock.shift(60)
            task = next(each for each in _ready(workflow) if each.task_spec.bpmn_id == name)
            if entered is None:
                task._set_state(TaskState.STARTED)
            else:
                task.set_data(**entered)
                task.complete() if _is_service(task) else task.run()
            _run_engine_steps(workflow)
    if hasattr(config, "SPIFF_CONFIG"):
        registry = BpmnWorkflowSerializer.configure(config.SPIFF_CONFIG)
    else:
        registry = BpmnWorkflowSerializer.configure_workflow_spec_converter(
            config.SPIFF_SPEC_CONFIG
        )
    return BpmnWorkflowSerializer(registry).serialize_json(workflow)


def _ready(workflow):
    return [task for task in workflow.get_tasks() if task.state == TaskState.READY]


def _is_service(task):
    return type(task.task_spec).__name__ == "ServiceTask"


def _run_engine_steps(workflow):
    """Service tasks are left to the moves."""
    refresh = getattr(workflow, "refresh_timers", None) or workflow.refresh_waiting_tasks
    while True:
        refresh()
        steps = [t for t in _ready(workflow) if not (t.task_spec.manual or _is_service(t))]
        if not steps:
            return
        steps[0].run()


if __name__ == "__main__":
    sys.stdout.write(serialized(**json.load(sys.stdin)))
