"""The files that belong to a model and are stored with it: JSON schemas, and Python tables."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

from amends.engine import xml_files
from amends.engine.bpmn.nodes import Document, Node
from amends.engine.bpmn.parsing import MAX_FILE_BYTES
from amends.engine.decisions import is_decision_file
from amends.engine.findings import ModelRefused

SCHEMA_PROPERTIES = "formJsonSchemaFilename", "formUiSchemaFilename"


def is_schema_file(name: str) -> bool:
    return name.lower().endswith(".json")


def schemas_named_in(content: bytes) -> set[str]:
    """So that a folder or an archive brings these along, and no other JSON."""
    with suppress(ModelRefused):
        root = xml_files.parse("", content, "BPMN", ".*definitions", MAX_FILE_BYTES)
        stated = (
            each for each in root.iter("{*}property") if each.get("name") in SCHEMA_PROPERTIES
        )
        return {PurePosixPath(each.get("value", "").strip()).name for each in stated}
    return set()


def schema(node: Node, name: str) -> bytes | None:
    beside = node.document.beside or {}
    name = PurePosixPath(name).name
    found = {path: beside[path] for path in beside if PurePosixPath(path).name == name}
    path = _chosen(node, found, f"The file '{name}'", "it")
    return None if path is None else found[path]


def decision(node: Node, key: str) -> list[Any]:
    """The root of the DMN file that has it, or nothing."""
    document, roots = node.document, _decision_roots(node.document)
    found = {
        path: (document.beside or {})[path]
        for path, root in roots.items()
        if any(each.get("id") == key for each in root.iterchildren("{*}decision"))
    }
    path = _chosen(node, found, f"The decision '{key}'", "its .dmn file")
    return [] if path is None else [roots[path]]


def _decision_roots(document: Document) -> dict[str, Any]:
    if document.decision_roots is None:
        document.decision_roots = {}
        for path, content in (document.beside or {}).items():
            with suppress(ModelRefused):  # It is refused where it is read as a decision by itself.
                if is_decision_file(path):
                    root = xml_files.parse(path, content, "DMN", ".*definitions", MAX_FILE_BYTES)
                    document.decision_roots[path] = root
    return document.decision_roots


def _chosen(node: Node, found: Mapping[str, bytes], what: str, which: str) -> str | None:
    """Of several, the one in the model's own folder. The choice is noted on the document."""
    document = node.document
    if document.beside is None:
        return None
    folder = PurePosixPath(document.name).parent
    paths = [path for path in found if PurePosixPath(path).parent == folder] or list(found)
    if not paths:
        node.refuse(f"{what} is missing.", f"Deploy {which} with the model, or their folder.")
        return None
    name, content = PurePosixPath(paths[0]).name, found[paths[0]]
    if any(found[path] != content for path in paths) or (
        document.used.setdefault(name, content) != content
    ):
        node.refuse(f"{what} is in several files that differ.", "Deploy each folder by itself.")
    return paths[0]
