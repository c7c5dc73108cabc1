"""Finds the JSON Schema form of a user task."""

from amends.engine.bpmn.nodes import Node
from amends.engine.bpmn.spiff.extensions import extension
from amends.engine.forms.fields import Form


def read_form(node: Node) -> Form | None:
    if name := (extension(node, "properties") or {}).get("formJsonSchemaFilename"):
        node.refuse(f"The JSON Schema form '{name}' cannot be shown.", "Use a Camunda Form.")
    return None
