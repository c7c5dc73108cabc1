"""Plain SpiffWorkflow: each step locks the case, loads it whole, runs and saves it whole."""

import threading
from collections import Counter
from itertools import pairwise
from typing import Any

import psycopg
from lxml import etree
from SpiffWorkflow import TaskState
from SpiffWorkflow.bpmn import BpmnEvent, BpmnWorkflow
from SpiffWorkflow.bpmn.parser import BpmnParser
from SpiffWorkflow.bpmn.serializer import BpmnWorkflowSerializer
from SpiffWorkflow.bpmn.specs.event_definitions import ErrorEventDefinition

from benchmarks.contenders import MODELS, STEPS

_BPMN = "{http://www.omg.org/spec/BPMN/20100524/MODEL}"


def _without_compensation(model: Any) -> Any:
    """It has no compensation, so the saga's undo steps are drawn into the error path."""
    process = model.find(f"{_BPMN}process")
    for node in list(process):
        is_compensation = node.find(f"{_BPMN}compensateEventDefinition") is not None
        if is_compensation or node.tag == f"{_BPMN}association" or "undo_all" in node.get("id"):
            process.remove(node)
    for source, target in pairwise(["refused", "undo_c", "undo_b", "undo_a", "undone"]):
        attributes = {"id": f"{source}-{target}", "sourceRef": source, "targetRef": target}
        etree.SubElement(process, f"{_BPMN}sequenceFlow", attributes)
    return model


class Contender:
    def __init__(self, url: str, workload: str) -> None:
        self.url, self.workload = url, workload
        model = etree.parse(MODELS / f"{workload}.bpmn").getroot()
        for task in model.iter(f"{_BPMN}serviceTask"):
            task.tag = f"{_BPMN}manualTask"  # Waits for its caller, and can be serialized.
        parser = BpmnParser()
        parser.add_bpmn_xml(_without_compensation(model) if workload == "saga" else model)
        self.spec = parser.get_spec(workload)
        self.per_thread = threading.local()
        with psycopg.connect(url) as connection:
            connection.execute(
                "CREATE TABLE IF NOT EXISTS cases "
                "(id bigserial PRIMARY KEY, workflow text, steps text[])"
            )

    def run_case(self) -> None:
        mine = self.per_thread
        if not hasattr(mine, "connection"):
            mine.connection = psycopg.connect(self.url, autocommit=True)
            mine.serializer = BpmnWorkflowSerializer(BpmnWorkflowSerializer.configure())
        workflow = BpmnWorkflow(self.spec)
        workflow.task_tree.set_data(amount=800)
        workflow.do_engine_steps()
        insert = "INSERT INTO cases (workflow, steps) VALUES (%s, '{}') RETURNING id"
        [case_id] = mine.connection.execute(
            insert, [mine.serializer.serialize_json(workflow)]
        ).fetchone()
        while not workflow.is_completed():
            workflow = self._run_step(mine.connection, mine.serializer, case_id)

    run_case_alone = run_case

    def _run_step(self, connection: Any, serializer: Any, case_id: int) -> Any:
        with connection.transaction():
            query = "SELECT workflow FROM cases WHERE id = %s FOR UPDATE"
            workflow = serializer.deserialize_json(
                connection.execute(query, [case_id]).fetchone()[0]
            )
            task = workflow.get_next_task(state=TaskState.STARTED | TaskState.READY)
            name = task.task_spec.name
            if name == "d":
                workflow.catch(BpmnEvent(ErrorEventDefinition("error_REFUSED", code="REFUSED")))
            else:
                task.set_data(**{name: "done"})
                task.complete()
            workflow.do_engine_steps()
            connection.execute(
                "UPDATE cases SET workflow = %s, steps = steps || %s::text WHERE id = %s",
                [serializer.serialize_json(workflow), name, case_id],
            )
        return workflow

    def wait_for_all(self) -> None:
        """Each case has ended when `run_case` returns."""

    def steps_run(self) -> dict[str, int]:
        with psycopg.connect(self.url) as connection:
            rows = connection.execute("SELECT steps FROM cases").fetchall()
        return Counter(step for [steps] in rows for step in steps if step in STEPS[self.workload])

    def close(self) -> None:
        """Each thread's connection has closed with its thread."""
