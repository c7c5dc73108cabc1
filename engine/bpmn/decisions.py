"""Builds the specs of tasks that call a decision, as Camunda and Flowable write them."""

from amends.engine.bpmn import data
from amends.engine.bpmn.nodes import Node
from amends.engine.expressions import Expression
from amends.engine.runtime.specs.decisions import SHAPES, DecisionTask
from amends.engine.runtime.specs.scope import ScopeSpec

_FLOWABLE_KEY = "decisionTableReferenceKey"


def decision_task(scope: ScopeSpec, name: str, node: Node) -> DecisionTask | None:
    """None for a task that calls no decision."""
    if node.option("type") == "dmn":
        return _as_in_flowable(DecisionTask(scope, name, node.id), node)
    if node.kind == "businessRuleTask" and node.option("decisionRef"):
        return _as_in_camunda(DecisionTask(scope, name, node.id), node)
    return None


def _as_in_camunda(task: DecisionTask, node: Node) -> DecisionTask:
    task.called = data.juel(node, node.option("decisionRef"), "The decision") or data.Constant(None)
    pins = {
        "version": node.option("decisionRefVersion"),
        "versionTag": node.option("decisionRefVersionTag"),
    }
    match node.option("decisionRefBinding") or "latest":
        case "latest" | "deployment" as binding:
            task.binding = binding
        case "version" | "versionTag" as binding:
            task.binding, task.pinned = binding, data.juel(node, pins[binding], "The version")
            if pins[binding] is None:
                node.refuse(
                    "It is bound to a version of the decision, but does not say which.",
                    "Enter the version, or bind it to latest.",
                )
        case other:
            mend = "Use latest, deployment, version or versionTag."
            node.refuse(f"The binding '{other}' is not supported.", mend)
    result = node.option("resultVariable")
    task.result_variable = data.variable_name(node, result, "The result variable")
    task.shape = node.option("mapDecisionResult") or task.shape
    if task.shape not in SHAPES:
        node.refuse(f"There is no result mapping '{task.shape}'.", f"Use {', '.join(SHAPES)}.")
    return task


def _as_in_flowable(task: DecisionTask, node: Node) -> DecisionTask:
    fields = dict(data.read_fields(node))
    if not (key := _written(fields.pop(_FLOWABLE_KEY, None))):
        node.refuse("It does not say which decision it calls.", f"Set the field {_FLOWABLE_KEY}.")
    task.called = data.juel(node, key, "The decision") or data.Constant(None)
    task.is_flowable = True
    task.needs_a_hit = fields.pop("decisionTaskThrowErrorOnNoHits", None)
    same = _written(fields.pop("sameDeployment", None)) or "true"
    task.binding = "deployment" if same.lower() == "true" else "latest"
    for name in fields.keys() - {"fallbackToDefaultTenant"}:
        node.refuse(f"The field {name} is not supported on a decision task.", "Remove it.")
    return task


def _written(field: Expression | None) -> str | None:
    text = field.value if isinstance(field, data.Constant) else field and field.source
    return text.strip() if text else None
