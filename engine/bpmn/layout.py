"""Shapes and edges for what a file does not draw."""

from contextlib import suppress
from dataclasses import astuple, dataclass
from math import isfinite

from lxml import etree

from amends.engine.bpmn.dialects import BPMN
from amends.engine.bpmn.nodes import Document, Node
from amends.engine.bpmn.scopes import is_flow_node

DI = "http://www.omg.org/spec/BPMN/20100524/DI"
_DC = "http://www.omg.org/spec/DD/20100524/DC"
_DD = "http://www.omg.org/spec/DD/20100524/DI"
DRAWING_NAMESPACES = (BPMN, DI, _DC, _DD)
_PREFIXES = dict(zip(("bpmn", "bpmndi", "dc", "di"), DRAWING_NAMESPACES, strict=True))

MOST_ARRANGED = 300
"""A process with more elements is laid out in plain rows, as arranging it would be slow."""
_PER_ROW = 20


@dataclass(frozen=True)
class Bounds:
    x: float
    y: float
    width: float
    height: float

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.width / 2, self.y + self.height / 2

    def border_towards(self, other: "Bounds") -> tuple[float, float]:
        (x, y), (far_x, far_y) = self.centre, other.centre
        steps = max(2 * abs(far_x - x) / self.width, 2 * abs(far_y - y) / self.height, 1)
        return x + (far_x - x) / steps, y + (far_y - y) / steps


def bounds_of(shape: etree._Element) -> Bounds | None:
    for found in shape.findall(f"{{{_DC}}}Bounds"):
        with suppress(ValueError):
            bounds = Bounds(*(float(found.get(name, "")) for name in Bounds.__annotations__))
            if all(map(isfinite, astuple(bounds))) and min(bounds.width, bounds.height) > 0:
                return bounds
    return None


def add_plane(process: Node) -> None:
    plane = _new_plane(process.document.root.xml, process.xml.get("id", ""))
    steps = [each for each in process.descendants() if is_flow_node(each) and each.id]
    for step in steps:
        if step.tag.endswith(("task", "Task", "callActivity")):
            step.xml.set("name", step.label)
    if len(steps) <= MOST_ARRANGED:
        from bpmn_io import layout_process  # Most files come drawn.

        # Refused models are drawn too, and the library can raise anything on those.
        with suppress(Exception):
            arranged = etree.fromstring(layout_process(_skeleton(process)).encode())
            plane.extend(arranged.findall(f"*/{{{DI}}}BPMNPlane/*"))
    for each in list(plane):
        each.attrib.pop("id", "")
        if not (bounds_of(each) or each.tag.endswith("Edge")):
            plane.remove(each)
    placed = {each.get("bpmnElement"): bounds_of(each) for each in plane}
    top = max((each.y + each.height + 60 for each in placed.values() if each), default=0)
    left_out = [s for s in steps if s.parent is process and s.xml.get("id") not in placed]
    for number, step in enumerate(left_out):
        row, column = divmod(number, _PER_ROW)
        width, height = (50, 50) if step.tag.endswith(("Event", "Gateway")) else (100, 80)
        bounds = Bounds(150 * column - width / 2, top + 40 + 140 * row - height / 2, width, height)
        shape = etree.SubElement(plane, f"{{{DI}}}BPMNShape", bpmnElement=step.xml.get("id", ""))
        etree.SubElement(shape, f"{{{_DC}}}Bounds", {k: str(v) for k, v in vars(bounds).items()})


def add_missing_edges(document: Document) -> None:
    """Straight lines, wherever both ends are on one plane."""
    root = document.root.xml
    drawn = {each.get("bpmnElement") for each in root.iter(f"{{{DI}}}BPMNEdge")}
    shapes = {each.get("bpmnElement"): each for each in root.iter(f"{{{DI}}}BPMNShape")}
    for line in list(root.iter(f"{{{BPMN}}}sequenceFlow", f"{{{BPMN}}}association")):
        source, target = (shapes.get(line.get(end, "")) for end in ("sourceRef", "targetRef"))
        if source is None or target is None or line.get("id") in drawn or not line.get("id"):
            continue
        plane, one, other = source.getparent(), bounds_of(source), bounds_of(target)
        if one and other and plane is not None and plane is target.getparent():
            edge = etree.SubElement(plane, f"{{{DI}}}BPMNEdge", bpmnElement=line.get("id", ""))
            for x, y in (one.border_towards(other), other.border_towards(one)):
                etree.SubElement(edge, f"{{{_DD}}}waypoint", x=str(x), y=str(y))


def _new_plane(root: etree._Element, element_id: str) -> etree._Element:
    diagram = etree.SubElement(root, f"{{{DI}}}BPMNDiagram", nsmap=_PREFIXES)
    return etree.SubElement(diagram, f"{{{DI}}}BPMNPlane", bpmnElement=element_id)


def _skeleton(process: Node) -> str:
    """The process as XML for the layout library, with only the elements that take up room."""
    root = etree.Element(f"{{{BPMN}}}definitions", nsmap=_PREFIXES)
    copy = etree.SubElement(root, process.xml.tag, id=process.xml.get("id", ""))
    _copy_scope(process, copy, _new_plane(root, process.xml.get("id", "")))
    return etree.tostring(root, encoding="unicode")


def _copy_scope(scope: Node, into: etree._Element, plane: etree._Element) -> None:
    copies: dict[str, etree._Element] = {}
    for step in filter(is_flow_node, scope.nodes):
        if (step_id := step.xml.get("id")) and step_id not in copies:
            copies[step_id] = etree.SubElement(into, step.xml.tag, id=step_id)
            if host := step.get("attachedToRef"):
                copies[step_id].set("attachedToRef", host)
            if any(map(is_flow_node, step.nodes)):
                shape = etree.SubElement(plane, f"{{{DI}}}BPMNShape", id=f"{step_id}.shape")
                shape.attrib.update({"bpmnElement": step_id, "isExpanded": "true"})
                _copy_scope(step, copies[step_id], plane)
    # An association to an undo handler is placed like a flow.
    for line in scope.children("sequenceFlow", "association"):
        line_id, source, target = (
            line.get(name) or "" for name in ("id", "sourceRef", "targetRef")
        )
        if line_id and source in copies and target in copies:
            etree.SubElement(
                into, f"{{{BPMN}}}sequenceFlow", id=line_id, sourceRef=source, targetRef=target
            )
            etree.SubElement(copies[source], f"{{{BPMN}}}outgoing").text = line_id
            etree.SubElement(copies[target], f"{{{BPMN}}}incoming").text = line_id
