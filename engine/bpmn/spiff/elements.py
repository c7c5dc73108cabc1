"""What SpiffWorkflow reads on any element: scripts around it, data objects, the order of flows."""

from dataclasses import dataclass
from typing import Any

from amends.engine.bpmn import data
from amends.engine.bpmn.dialects import SPIFF
from amends.engine.bpmn.nodes import Node
from amends.engine.bpmn.spiff import events
from amends.engine.bpmn.spiff.extensions import extension
from amends.engine.expressions import Context, Expression
from amends.engine.runtime.process import Interface, Process
from amends.engine.runtime.specs.element import Element
from amends.engine.runtime.specs.loops import MultiInstance, Repeated
from amends.engine.runtime.specs.operations import OperationTask
from amends.engine.runtime.specs.scope import ScopeSpec
from amends.engine.runtime.specs.subprocesses import CallActivity
from amends.engine.runtime.specs.tasks import UserTask


@dataclass(frozen=True)
class _DataObject:
    source: str
    is_literal = False

    def evaluate(self, context: Context) -> Any:
        try:
            return context.lookup(self.source)
        except KeyError:
            return None


def read_element(node: Node, element: Element, loop: Repeated | None) -> None:
    events.read_event(node, element)
    marker = node.child("multiInstanceLoopCharacteristics", "standardLoopCharacteristics")
    is_each = marker is not None and marker.option("scriptsOnInstances", SPIFF) == "true"
    around = element if is_each or loop is None else loop
    before, after = _script(node, "preScript"), _script(node, "postScript")
    if isinstance(around, OperationTask):
        around.before_inputs = before
    else:
        around.on_enter = [*before, *around.on_enter]
    written = _data_objects(node, "dataOutputAssociation", "targetRef")
    around.on_leave = [*after, *around.on_leave]
    outer = loop or element
    read = _data_objects(node, "dataInputAssociation", "sourceRef")
    if not isinstance(outer, OperationTask) and not node.tag.endswith("Event"):
        # It works on a copy of what it only reads.
        copies = [(name, _DataObject(name)) for name in read if name not in written]
        outer.input_parameters = [*copies, *outer.input_parameters]
    if isinstance(element, CallActivity):
        element.keeps_to_interfaces, element.lent = True, tuple(read)
    if isinstance(loop, MultiInstance):
        loop.keeps_keys = True
        # At home an instance hands on nothing but its output and the data objects it writes.
        shares = any(each.kind == "dataOutputAssociation" for each in node.descendants())
        element.keeps_writes = bool(element.collected_output) and not shares
        if isinstance(element, OperationTask) and loop.item_variable:
            element.instance_variables = (loop.item_variable,)
    if (limits := node.child("ioSpecification")) and limits.children("dataInput", "dataOutput"):
        node.warn("Its inputs and outputs hide no other variable here, and drop none.")
    if not isinstance(element, UserTask) and extension(node, "instructionsForEndUser"):
        node.warn("Its instructions are not shown: only a task's are.", "Put them on a task.")
    if not node.tag.endswith("Gateway"):
        flows = node.document.referrers("sequenceFlow", "sourceRef", node)
        if len(flows) == 1 and flows[0].child_text("conditionExpression"):
            node.warn(
                "SpiffArena ignores the condition of the flow out of it. Here it must hold.",
                "Remove the condition, or use a gateway.",
            )


def _script(node: Node, tag: str) -> list[Expression]:
    code = extension(node, tag)
    return [script] if code and (script := data.script(node, None, code)) else []


def _data_objects(node: Node, association: str, end: str) -> list[str]:
    """A data object's variable is named by its id."""
    names = []
    for reference in (
        each for holder in node.children(association) for each in holder.children(end)
    ):
        target = node.document.by_id.get(reference.text)
        if (
            target is not None
            and target.kind == "dataStoreReference"
            and target.get("dataStoreRef")
        ):
            node.refuse("Amends has no data stores.", "Read and write it in a service task.")
        elif target is not None and (found := target.referenced("dataObjectRef")):
            names.append(found.id)
    return names


def read_scope(scope: ScopeSpec, node: Node) -> None:
    """Call it before the flows are connected."""
    stated = {name for name, _ in scope.initial_variables}
    unset = [each.id for each in node.children("dataObject") if each.id not in stated]
    scope.initial_variables = [*scope.initial_variables, *((n, data.Constant(None)) for n in unset)]
    flows = [each for each in node.children("sequenceFlow") if _is_a_choice(each)]
    heights = node.document.heights if flows else {}
    ordered = iter(
        sorted(
            flows,
            key=lambda flow: (
                not flow.child_text("conditionExpression"),
                heights.get(flow.reference("targetRef") or "", 0),
            ),
        )
    )
    # An exclusive gateway tests its flows from the top of the diagram down.
    chosen = set(flows)
    node.nodes = [next(ordered) if each in chosen else each for each in node.nodes]


def _is_a_choice(flow: Node) -> bool:
    source = flow.referenced("sourceRef")
    return source is not None and source.kind == "exclusiveGateway"


def read_process(node: Node, process: Process) -> None:
    def declared(tag: str) -> tuple[str, ...]:
        return tuple(e.id for each in node.children("ioSpecification") for e in each.children(tag))

    objects = tuple(each.id for each in node.children("dataObject"))
    process.interface = Interface(declared("dataInput"), declared("dataOutput"), objects)
    if process.interface.inputs and not process.interface.outputs:
        node.warn(
            "It declares inputs but no outputs. In SpiffArena its caller then loses all other "
            "variables; here it keeps them.",
            "Declare its outputs.",
        )
    process.remembers_people = True
    events.check_conversations(node, process)
