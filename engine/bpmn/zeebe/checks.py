"""Refuses what Camunda 8 would ignore or read otherwise, and Amends would act on."""

from amends.engine.bpmn.dialects import ZEEBE
from amends.engine.bpmn.nodes import Node

_CATCHING = ("boundaryEvent", "startEvent")
_CHOOSING = ("exclusiveGateway", "inclusiveGateway", "parallelGateway", "eventBasedGateway")


def check(process: Node) -> None:
    for node in [process, *process.descendants()]:
        if node.kind == "standardLoopCharacteristics":
            node.refuse("Camunda 8 ignores a loop marker.", "Draw the loop with a gateway.")
        elif node.kind == "sequenceFlow" and node.child_text("conditionExpression"):
            source = node.referenced("sourceRef")
            if source is not None and source.kind not in _CHOOSING:
                node.refuse(
                    "Camunda 8 looks at a condition only after a gateway.", "Add the gateway."
                )
        elif node.kind in ("errorEventDefinition", "escalationEventDefinition"):
            kind = node.tag.removesuffix("EventDefinition")
            declared = node.referenced(f"{kind}Ref")
            is_caught = node.parent is not None and node.parent.kind in _CATCHING
            if is_caught and declared and (declared.get(f"{kind}Code") or "").startswith("="):
                node.refuse(
                    "A code that is caught cannot be an expression.", "Enter the code itself."
                )
        elif node.kind == "timeCycle" and _has_numbered_weekday(node.text.strip('="')):
            node.refuse("After ?, Camunda 8 numbers the weekdays otherwise.", "Write MON, TUE, ….")
        elif (
            node.dialect == ZEEBE and node.tag == "property" and node.get("name") == "inbound.type"
        ):
            node.warn(
                "Amends has no connectors, so nothing listens for this event.",
                "Have a service of yours send its message, or start the case.",
            )


def _has_numbered_weekday(cron: str) -> bool:
    fields = cron.split()
    return len(fields) == 6 and fields[3] == "?" and any(map(str.isdecimal, fields[5]))
