"""The `spiffworkflow:` elements, as SpiffWorkflow's own parser reads them."""

from typing import Any

from amends.engine.bpmn.dialects import SPIFF
from amends.engine.bpmn.nodes import Node
from amends.engine.expressions import Expression, compile_python


def extension(node: Node | None, tag: str) -> Any:
    """Its text, or the parser's structure for one that has parts. None if it is absent or empty."""
    if node is None or not node.extensions(tag, SPIFF):
        return None
    from SpiffWorkflow.spiff.parser.task_spec import SpiffTaskParser  # Slow to import.

    try:
        found = SpiffTaskParser._parse_extensions(node.xml).get(tag)
    except (KeyError, IndexError, ValueError) as error:
        cause = f"Its spiffworkflow extensions are incomplete: {error!s:.200}."
        node.refuse(cause, "Enter them again in SpiffArena's editor.")
        return None
    return None if isinstance(found, str) and not found.strip() else found


def text(node: Node | None, tag: str) -> str | None:
    found = extension(node, tag)
    return found.strip() if found else None


def python(node: Node, code: str | None, what: str) -> Expression | None:
    return node.parse(compile_python, code, what)
