"""Builds the specs of the activities that mean something else in SpiffArena."""

from amends.client.values import TAKES_ANY_VALUE
from amends.engine.bpmn import data
from amends.engine.bpmn.activities import read_job_properties
from amends.engine.bpmn.nodes import Node
from amends.engine.bpmn.properties import Properties
from amends.engine.bpmn.spiff import decisions, events, tasks
from amends.engine.bpmn.spiff.extensions import extension, python, text
from amends.engine.expressions.compiled import Constant, literal
from amends.engine.runtime.names import checked_name
from amends.engine.runtime.payloads import Intake
from amends.engine.runtime.specs.element import Element
from amends.engine.runtime.specs.operations import OperationTask
from amends.engine.runtime.specs.scope import ScopeSpec

_SECRETS = ("secret:", "SPIFF_SECRET:")


def build(scope: ScopeSpec, name: str, node: Node, properties: Properties) -> Element | None:
    """None for an element that is built as in any other model."""
    if not node.document.is_spiff:
        return None
    events.mark_as_read(node)
    match node.kind:
        case "userTask" | "manualTask" | "task":
            return tasks.human_task(scope, name, node, properties)
        case "serviceTask" if extension(node, "serviceTaskOperator"):
            return _operation(scope, name, node, properties)
        case "businessRuleTask" if key := text(node, "calledDecisionId"):
            return decisions.table_task(scope, name, node, key)
        case "sendTask":
            return events.send_task(scope, name, node)
    return None


def _operation(scope: ScopeSpec, name: str, node: Node, properties: Properties) -> Element:
    job, operator = OperationTask(scope, name, node.id), extension(node, "serviceTaskOperator")
    topic = node.parse(lambda text: checked_name("It", text), operator["name"], "The operator")
    job.topic = literal(topic or "")
    written = {key: each["value"].strip() for key, each in operator["parameters"].items()}
    job.input_parameters = [
        (key, value)
        for key, code in written.items()
        if data.variable_name(node, key, "A parameter")
        and (value := python(node, code or None, f"The parameter {key}"))
    ]
    result = operator["resultVariable"] or f"spiff__{node.id.replace('-', '_')}_result"
    job.intake = Intake(data.variable_name(node, result, "The result variable"), if_empty={})
    job.headers = {"resultVariable": result, TAKES_ANY_VALUE: "true"}
    read_job_properties(job, node, properties)
    if "retries" in operator and job.waits is None:
        job.most_attempts = Constant(max(operator["retries"], 0) + 1)
    if secret := [key for key, code in written.items() if any(map(code.__contains__, _SECRETS))]:
        node.warn(
            f"Secrets are never put into a case, so {', '.join(secret)} will only name one.",
            "Have the handler look it up.",
        )
    return job
