"""A model as the diagram viewer can read it: in one encoding, and with a shape for every step."""

import re
from dataclasses import dataclass

from lxml import etree

from amends.engine.bpmn import layout
from amends.engine.bpmn.dialects import BPMN
from amends.engine.bpmn.layout import DI, DRAWING_NAMESPACES
from amends.engine.bpmn.nodes import Document, Node
from amends.engine.bpmn.scopes import is_flow_node

_REFERENCES = ("bpmnElement", "sourceRef", "targetRef", "attachedToRef", "processRef", "default")
_READABLE_ID = re.compile(r"[A-Za-z_][\w.-]*", re.ASCII)
_ESCAPED = "_hex_"
"""Marks an id that was escaped because the viewer would drop it. The page turns it back."""


@dataclass(frozen=True)
class Drawing:
    xml: str
    planes: list[str]
    """The ids of the collaborations and processes that are drawn, each on a plane of its own."""


def draw(document: Document) -> Drawing:
    """Changes the document's XML in place, so call it last."""
    root = document.root
    processes = [each for each in root.children("process") if any(map(is_flow_node, each.nodes))]
    _drop_foreign_elements(root.xml)
    for element in root.xml.iter():
        for name in _REFERENCES:
            if value := element.get(name):
                element.set(name, _readable(root.local_id(value.strip())))
    for node in document.by_id.values():
        node.xml.set("id", _readable(node.id))
    for each in root.xml.iter(f"{{{BPMN}}}flowNodeRef"):
        each.text = _readable(root.local_id((each.text or "").strip()))
    _drop_unusable_shapes(document)
    shapes = {each.get("bpmnElement") for each in root.xml.iter(f"{{{DI}}}BPMNShape")}
    for process in processes:
        steps = filter(is_flow_node, process.nodes)
        if any(step.id and step.xml.get("id") not in shapes for step in steps):
            _drop_shapes_of(process)
            layout.add_plane(process)
        elif not process.child("laneSet"):
            # Without a pool or a set of lanes, the viewer leaves a process out of a collaboration.
            etree.SubElement(process.xml, f"{{{BPMN}}}laneSet")
    layout.add_missing_edges(document)
    tops = {each.xml.get("id"): each.id for each in root.children("process", "collaboration")}
    planes = [each.get("bpmnElement") for each in root.xml.iter(f"{{{DI}}}BPMNPlane")]
    return Drawing(
        etree.tostring(root.xml, encoding="unicode"),
        [tops[each] for each in dict.fromkeys(planes) if each in tops],
    )


def lay_out(root: etree._Element, same: Document) -> None:
    """Gives the file a layout if it has none, and changes nothing else. `same` is used up."""
    if root.find(f".//{{{DI}}}BPMNShape") is None:
        for empty in root.findall(f"{{{DI}}}BPMNDiagram"):
            root.remove(empty)
        draw(same)
        root.extend(same.root.xml.findall(f"{{{DI}}}BPMNDiagram"))


def _readable(element_id: str) -> str:
    return (
        element_id if _READABLE_ID.fullmatch(element_id) else _ESCAPED + element_id.encode().hex()
    )


def _drop_foreign_elements(root: etree._Element) -> None:
    """Remove non-BPMN elements: the viewer needs none, and a misplaced one makes it fail."""
    pending = [root]
    while pending:
        parent = pending.pop()
        for element in list(parent):
            if element.tag.partition("}")[0][1:] not in DRAWING_NAMESPACES:
                parent.remove(element)
            else:
                pending.append(element)


def _drop_unusable_shapes(document: Document) -> None:
    known = {each.xml.get("id"): each for each in document.by_id.values()}
    for diagram in document.root.xml.findall(f"{{{DI}}}BPMNDiagram"):
        for plane in diagram.findall(f"{{{DI}}}BPMNPlane"):
            for each in plane.findall("*[@bpmnElement]"):
                each.attrib.pop("id", "")
                is_placed = layout.bounds_of(each) or len(each.findall("{*}waypoint")) > 1
                shown = known.get(each.get("bpmnElement"))
                if not is_placed or shown is None:
                    plane.remove(each)
                elif shown.kind == "participant" and shown.parent is not None:
                    # Some tools draw pools on the plane of a process.
                    plane.set("bpmnElement", shown.parent.xml.get("id", ""))
            if plane.get("bpmnElement") not in known:
                diagram.remove(plane)
    _drop_empty_diagrams(document)


def _drop_shapes_of(process: Node) -> None:
    root = process.document.root.xml
    own = {each.xml.get("id") for each in process.descendants()}
    pools = process.document.referrers("participant", "processRef", process)
    own |= {pool.xml.get("id") for pool in pools}
    for plane in list(root.iter(f"{{{DI}}}BPMNPlane")):
        is_own = plane.get("bpmnElement") == process.xml.get("id")
        for each in plane.findall("*[@bpmnElement]"):
            if is_own or each.get("bpmnElement") in own:
                plane.remove(each)
    _drop_empty_diagrams(process.document)


def _drop_empty_diagrams(document: Document) -> None:
    root = document.root.xml
    for diagram in root.findall(f"{{{DI}}}BPMNDiagram"):
        if diagram.find(f"*/{{{DI}}}BPMNShape") is None:
            root.remove(diagram)
