"""Builds the spec that repeats an activity."""

from amends.engine.bpmn import data
from amends.engine.bpmn.nodes import Node
from amends.engine.expressions import Expression, compile_value
from amends.engine.runtime.specs.loops import CollectedOutput, MultiInstance, Repeated, StandardLoop
from amends.engine.runtime.specs.scope import ScopeSpec


def read_loop(scope: ScopeSpec, activity: Node) -> Repeated | None:
    if node := activity.child("standardLoopCharacteristics"):
        return _standard_loop(scope, activity, node)
    if node := activity.child("multiInstanceLoopCharacteristics"):
        return _multi_instance(scope, activity, node)
    return None


def read_collected_output(activity: Node) -> str | None:
    node = activity.child("multiInstanceLoopCharacteristics")
    if node is None or not node.child_text("loopDataOutputRef"):
        return None
    return data.variable_name(node, _item(node.child("outputDataItem")) or "", "The output element")


def _standard_loop(scope: ScopeSpec, activity: Node, node: Node) -> StandardLoop:
    loop = StandardLoop(scope, activity.id)
    loop.condition = data.condition(node.child("loopCondition"))
    loop.test_before = node.flag("testBefore")
    maximum = node.parse(data.number, node.get("loopMaximum"), "The loop's maximum")
    loop.maximum = None if maximum is None else int(maximum)
    if not node.child_text("loopCondition") and not node.get("loopMaximum"):
        node.refuse(
            "A loop needs a condition or a maximum.", "Enter one, or remove the loop marker."
        )
    return loop


def _multi_instance(scope: ScopeSpec, activity: Node, node: Node) -> MultiInstance:
    loop = MultiInstance(scope, activity.id)
    loop.sequential = node.flag("isSequential")
    cardinality = node.child_text("loopCardinality")
    collection = node.option("collection") or _variable(node, node.child_text("loopDataInputRef"))
    if not cardinality and not collection:
        node.refuse(
            "A multi-instance activity needs a collection or a number of instances.",
            "Enter one, or remove the marker.",
        )
    loop.cardinality = node.parse(compile_value, cardinality, "The number of instances")
    loop.collection = _collection(node, collection)
    item = node.option("elementVariable") or _item(node.child("inputDataItem"))
    loop.item_variable = data.variable_name(node, item, "The element variable")
    index = node.option("elementIndexVariable")
    loop.index_variable = data.variable_name(node, index, "The index variable")
    loop.completion_condition = data.condition(node.child("completionCondition"))
    if output := _variable(node, node.child_text("loopDataOutputRef")):
        loop.output_collection = data.variable_name(node, output, "The output collection")
        loop.collected = CollectedOutput(scope, f"{activity.id}#output", activity.id)
    return loop


def _collection(node: Node, text: str | None) -> Expression | None:
    if text is None:
        return None
    return data.juel(node, text if "{" in text else f"${{{text}}}", "The collection")


def _variable(node: Node, reference: str | None) -> str | None:
    """A reference names a variable itself, or a declaration that has the variable's name."""
    declared = node.document.by_id.get(reference or "")
    is_data = declared and declared.kind in ("dataInput", "dataOutput", "dataObject", "property")
    return (declared.get("name") or reference) if declared and is_data else reference


def _item(node: Node | None) -> str | None:
    return (node.get("name") or node.id) if node else None
