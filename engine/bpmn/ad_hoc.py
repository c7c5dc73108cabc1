"""Reads which steps an ad-hoc subprocess starts, and when it ends."""

from amends.engine.bpmn import data
from amends.engine.bpmn.nodes import Node
from amends.engine.bpmn.properties import Properties
from amends.engine.bpmn.zeebe import ad_hoc as zeebe
from amends.engine.runtime.specs.ad_hoc import AdHocSubprocess
from amends.engine.runtime.specs.tasks import UserTask


def read_ad_hoc(node: Node, subprocess: AdHocSubprocess, properties: Properties) -> None:
    subprocess.completion_condition = data.condition(node.child("completionCondition"))
    subprocess.cancels_the_rest = node.flag("cancelRemainingInstances", default=True)
    if node.children("startEvent", "endEvent"):
        node.refuse("An ad-hoc subprocess has no start or end events.", "Remove them.")
    if node.document.is_camunda_8:
        zeebe.read(node, subprocess, properties)
    elif node.get("ordering") == "Sequential":
        node.refuse("Its steps cannot be kept to one at a time.", "Set its ordering to Parallel.")
    elif not all(isinstance(each.activity, UserTask) for each in subprocess.inside.implicit_starts):
        node.refuse(
            "People choose among its steps by doing them, so each path begins with a user task.",
            "Put a user task first, or use a plain subprocess.",
        )
