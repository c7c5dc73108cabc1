"""Reads who chooses the steps of an ad-hoc subprocess, and what it collects from them."""

from typing import Any

from amends.engine.bpmn import data
from amends.engine.bpmn.activities import read_job_properties
from amends.engine.bpmn.dialects import ZEEBE
from amends.engine.bpmn.nodes import Node
from amends.engine.bpmn.properties import Properties
from amends.engine.bpmn.zeebe import texts
from amends.engine.bpmn.zeebe.workers import read_definition, read_priority
from amends.engine.expressions.feel.embedded import tool_parameters
from amends.engine.runtime.specs.ad_hoc import AdHocSubprocess
from amends.engine.runtime.specs.ad_hoc_paths import Path, SteeringJob
from amends.engine.runtime.specs.scope import ScopeSpec


def definition_of(node: Node) -> Node | None:
    return texts.extension(node, "taskDefinition", "type", "retries")


def read(node: Node, subprocess: AdHocSubprocess, properties: Properties) -> None:
    known = "activeElementsCollection", "outputCollection", "outputElement"
    stated, definition = texts.extension(node, "adHoc", *known), definition_of(node)
    chosen = stated.get("activeElementsCollection") if stated else None
    subprocess.chosen = node.parse(texts.feel, chosen, "The active elements")
    subprocess.checks_every_step = False
    starts = [node.document.by_id[each.bpmn_id] for each in subprocess.inside.implicit_starts]
    subprocess.own_variables = {"adHocSubProcessElements": list(map(_described, starts))}
    if stated and (output := stated.get("outputCollection")):
        subprocess.output_collection = data.variable_name(stated, output, "The output collection")
        element = texts.required(stated, "outputElement", "The output element")
        subprocess.output_element = stated.parse(texts.feel, element, "The output element")
    if definition is not None:
        job = subprocess.steering = SteeringJob(subprocess.inside, f"{node.id}#worker")
        job.tag, job.label = "serviceTask", node.label
        read_job_properties(job, node, properties)
        read_definition(job, definition, node)
        job.priority = read_priority(node)
        if chosen or subprocess.completion_condition:
            node.refuse(
                "Its worker starts its steps and ends it.",
                "Remove the active elements collection and the completion condition.",
            )
    elif chosen is None:
        node.refuse(
            "Nothing says which of its steps start: no API call can choose them.",
            "Enter the active elements collection, or let a job worker run it.",
        )
    if definition or subprocess.output_collection:
        _add_paths(node, subprocess)


def _add_paths(node: Node, subprocess: AdHocSubprocess) -> None:
    inside = ScopeSpec(subprocess.process, f"{node.id}#paths", subprocess)
    inside.has_inclusive_joins = subprocess.inside.has_inclusive_joins
    subprocess.paths = paths = {}
    for first in subprocess.inside.implicit_starts:
        path = paths[first.name] = Path(subprocess.inside, f"{first.name}#path")
        path.first, path.inside, path.tag, path.label = first, inside, "subProcess", first.label
        path.collected_output = texts.variable_in(subprocess.output_element)


def _described(node: Node) -> dict[str, Any]:
    """What a worker is told of a step that it can start. What is empty is left out."""
    holders = node.extensions("properties", ZEEBE)
    inputs = (e for each in node.extensions("ioMapping", ZEEBE) for e in each.children("input"))
    sources = (text for each in inputs if "fromAi" in (text := each.get("source") or ""))
    parameters = (node.parse(tool_parameters, e, "A mapping") for e in sources if e[0] == "=")
    described = {
        "elementId": node.id,
        "elementName": node.get("name"),
        "documentation": node.child_text("documentation"),
        "properties": {
            name: each.get("value")
            for holder in holders
            for each in holder.children("property")
            if (name := each.get("name"))
        },
        "parameters": [each for found in parameters for each in found or ()],
    }
    return {name: value for name, value in described.items() if value}
