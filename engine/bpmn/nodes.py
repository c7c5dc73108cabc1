"""The XML of a model, seen through namespaces and dialects. It notes which extensions were read."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Literal, TypeVar

from lxml import etree

from amends.engine.bpmn.dialects import (
    ARENA_TEMPLATE,
    BPMN,
    CAMUNDA,
    DIALECTS,
    HARMLESS,
    IGNORED_ON,
    PLATFORM,
    SPIFF,
    WHY_REFUSED,
    ZEEBE,
)
from amends.engine.bpmn.parsing import parse
from amends.engine.errors import Invalid
from amends.engine.expressions import ExpressionError
from amends.engine.expressions.compiled import Compiled
from amends.engine.findings import Finding
from amends.engine.forms.fields import Form

T = TypeVar("T")
_OFF = ("", "false")
"""Modelers write out the switches that are off."""


class Document:
    def __init__(self, name: str, content: bytes) -> None:
        self.name = name
        self.findings: list[Finding] = []
        self.forms: Sequence[Form] | None = None
        self.beside: Mapping[str, bytes] | None = None
        """The schemas and decisions that come with it, by path. None if that is not known."""
        self.used: dict[str, bytes] = {}
        """Those that the process which is being built has named."""
        self.decision_roots: dict[str, etree._Element] | None = None
        self.is_deployed = False
        self.root = Node(self, None, parse(name, content))
        self.by_id: dict[str, Node] = {}
        for node in self.root.descendants():
            if node.kind and node.id and self.by_id.setdefault(node.id, node) is not node:
                node.refuse(f"The id '{node.id}' is used twice.", "Give one of the two another id.")
        self._referrers: dict[tuple[str, str], dict[str | None, list[Node]]] = {}
        self.is_camunda_8 = self._is_for_camunda_8()
        for node in self.root.descendants() if self.is_camunda_8 else ():
            node.drop_camunda_7()
        is_marked = self.uses(SPIFF) or self.root.id == ARENA_TEMPLATE
        self.is_spiff = is_marked and not self.is_camunda_8

    @cached_property
    def is_from_arena(self) -> bool:
        """With the namespace alone, a file may be for SpiffWorkflow's plain parser."""
        has_extension = any(node.dialect == SPIFF for node in self.root.descendants())
        return has_extension or self.root.id == ARENA_TEMPLATE

    @cached_property
    def lanes(self) -> dict[str, str]:
        """By the id of an element. Outer lanes come first, so the innermost named one is kept."""
        return {
            lane.local_id(member.text): lane.label
            for lane in self.root.descendants()
            if lane.kind == "lane" and lane.get("name")
            for member in lane.children("flowNodeRef")
        }

    @cached_property
    def heights(self) -> dict[str, float]:
        """By the id of an element, how far down the diagram it is drawn."""
        found = {}
        for shape in self.root.xml.iter("{*}BPMNShape"):
            for bounds in shape.iterchildren("{*}Bounds"):
                with suppress(ValueError):
                    found[shape.get("bpmnElement", "")] = float(bounds.get("y", ""))
        return found

    def _is_for_camunda_8(self) -> bool:
        """The modeler says so. A file that was converted may keep the other version's namespace."""
        platform = self.root.xml.get(PLATFORM)
        if platform != "Camunda Cloud" and not self.uses(ZEEBE):
            return False
        used = {dialect for node in self.root.descendants() for dialect, _ in node.that_matter()}
        if ZEEBE in used:
            return platform != "Camunda Platform"
        return platform == "Camunda Cloud" and CAMUNDA not in used

    def referrers(self, kind: str, attribute: str, target: Node) -> list[Node]:
        """The elements of a kind, anywhere in the file, whose attribute names the target."""
        if (kind, attribute) not in self._referrers:
            index = self._referrers[kind, attribute] = {}
            for node in self.root.descendants():
                if node.kind == kind:
                    index.setdefault(node.reference(attribute), []).append(node)
        return self._referrers[kind, attribute].get(target.id, [])

    def associated(self, node: Node) -> list[Node]:
        """An association may be drawn in either direction."""
        others = (
            association.referenced(far)
            for near, far in (("sourceRef", "targetRef"), ("targetRef", "sourceRef"))
            for association in self.referrers("association", near, node)
        )
        return list(dict.fromkeys(filter(None, others)))

    def uses(self, dialect: str) -> bool:
        return any(DIALECTS.get(uri) == dialect for uri in self.root.xml.nsmap.values())


class Node:
    def __init__(self, document: Document, parent: Node | None, xml: etree._Element) -> None:
        self.document = document
        self.parent = parent
        self.xml = xml
        namespace, self.tag = _split(xml.tag)
        self.kind = self.tag if namespace == BPMN else None
        self.dialect = DIALECTS.get(namespace)
        self.id = (xml.get("id") or "").strip()
        self.was_read = False
        self._unread: dict[tuple[str, str], str] = {
            (DIALECTS[uri], name): str(value)
            for (uri, name), value in ((_split(str(key)), value) for key, value in xml.items())
            if uri in DIALECTS
        }
        self._extension_attributes = dict(self._unread)
        is_ours = self.kind or self.dialect
        self.nodes = [Node(document, self, child) for child in xml] if is_ours else []

    def descendants(self) -> Iterator[Node]:
        pending = self.nodes[::-1]
        while pending:
            node = pending.pop()
            yield node
            pending.extend(reversed(node.nodes))

    def get(self, name: str) -> str | None:
        return (self.xml.get(name) or "").strip() or None

    def flag(self, name: str, *, default: bool = False) -> bool:
        value = self.get(name)
        return default if value is None else value.lower() in ("true", "1")

    @property
    def text(self) -> str:
        return (self.xml.text or "").strip()

    @property
    def label(self) -> str:
        return " ".join((self.get("name") or self.id).split())

    def children(self, *tags: str) -> list[Node]:
        return [node for node in self.nodes if node.tag in tags and (node.kind or node.dialect)]

    def child(self, *tags: str) -> Node | None:
        return next(iter(self.children(*tags)), None)

    def child_text(self, tag: str) -> str | None:
        child = self.child(tag)
        return (child.text or None) if child else None

    def reference(self, attribute: str) -> str | None:
        value = self.get(attribute)
        return None if value is None else self.local_id(value)

    def local_id(self, reference: str) -> str:
        """A reference is a qualified name, and some tools write it with a prefix."""
        return reference if reference in self.document.by_id else reference.rpartition(":")[2]

    def referenced(self, attribute: str) -> Node | None:
        return self.document.by_id.get(self.reference(attribute) or "")

    def option(self, name: str, dialect: str = CAMUNDA) -> str | None:
        """An extension attribute."""
        self._unread.pop((dialect, name), None)
        return self._extension_attributes.get((dialect, name), "").strip() or None

    def extensions(self, tag: str, dialect: str = CAMUNDA) -> list[Node]:
        found = [
            node for node in self._extension_nodes() if (node.dialect, node.tag) == (dialect, tag)
        ]
        for node in found:
            node.was_read = True
        return found

    def _extension_nodes(self) -> list[Node]:
        return [node for holder in self.children("extensionElements") for node in holder.nodes]

    def that_matter(self) -> list[tuple[str, str]]:
        """Its extensions that change a run, each as its dialect and its name."""
        if self.kind is None:
            return []
        stated = [key for key, text in self._extension_attributes.items() if text not in _OFF]
        stated += [(each.dialect, each.tag) for each in self._extension_nodes() if each.dialect]
        return [(dialect, name) for dialect, name in stated if name not in HARMLESS[dialect]]

    def drop_camunda_7(self) -> None:
        """A converted model may keep such extensions. Only the modeler's mark tells its home."""
        left = [name for dialect, name in self.that_matter() if dialect == CAMUNDA]
        if not left:
            return
        names = ", ".join(f"camunda:{name}" for name in dict.fromkeys(left))
        if self.document.root.xml.get(PLATFORM) == "Camunda Cloud":
            self.warn(f"As in Camunda 8, this is ignored: {names}.", "Remove it.")
        else:
            self.refuse(f"It has {names} in a model for Camunda 8.", "Save it for one version.")
        for name in left:
            self._unread.pop((CAMUNDA, name), None)
            self._extension_attributes.pop((CAMUNDA, name), None)
        for holder in self.children("extensionElements"):
            holder.nodes = [n for n in holder.nodes if n.dialect != CAMUNDA or n.tag not in left]

    def refuse_unread_extensions(self) -> None:
        """Refuse the extensions, here or inside, that nothing read, as they would do nothing."""
        for node in [self, *self.descendants()]:
            if node.kind is None:
                continue
            unread = [key for key, value in node._unread.items() if value not in _OFF]
            unread += [
                (each.dialect, each.tag)
                for each in node._extension_nodes()
                if each.dialect and not each.was_read
            ]
            for dialect, name in unread:
                if dialect == CAMUNDA and node.kind in IGNORED_ON.get(name, ()):
                    node.warn(
                        f"As in Camunda 7, this is ignored here: camunda:{name}.", "Remove it."
                    )
                elif name not in HARMLESS[dialect]:
                    mend = WHY_REFUSED.get(name, "Remove it.")
                    if dialect == ZEEBE and not self.document.is_camunda_8:
                        mend = "The file is marked for Camunda 7. Save it for one version only."
                    prefix = node._prefix_of(dialect)
                    node.refuse(f"The extension {prefix}:{name} is not supported here.", mend)

    def _prefix_of(self, dialect: str) -> str:
        """The file's own prefix for a dialect, so that a message uses the name its author knows."""
        prefixes = [name for name, uri in self.xml.nsmap.items() if DIALECTS.get(uri) == dialect]
        return (prefixes[0] or dialect) if dialect == CAMUNDA and len(prefixes) == 1 else dialect

    def parse(self, parser: Callable[[str], T], text: str | None, what: str) -> T | None:
        """None if there is no text, or if it is refused."""
        if text is None:
            return None
        try:
            parsed = parser(text)
        except (ExpressionError, Invalid, ValueError) as error:
            cause = f"{what}: {str(error).removesuffix('.')}."
            self.refuse(cause, f"Correct {what[0].lower()}{what[1:]}.")
            return None
        # It stays as it is, so that a version which is deployed already fails where it did.
        for lacking in parsed.lacking if isinstance(parsed, Compiled) else ():
            self.refuse(
                f"{what}: there is no {lacking} in Amends.",
                "Have a service task put the value in a variable.",
            )
        return parsed

    def refuse(self, cause: str, mend: str = "") -> None:
        self._report("error", cause, mend)

    def warn(self, cause: str, mend: str = "") -> None:
        self._report("warning", cause, mend)

    def _report(self, severity: Literal["error", "warning"], cause: str, mend: str) -> None:
        drawn: Node | None = self
        while drawn is not None and not (drawn.id and drawn.kind and drawn.is_drawn):
            drawn = drawn.parent
        finding = Finding(
            severity,
            self.document.name,
            self.xml.sourceline,  # type: ignore[arg-type]
            drawn.id if drawn else None,
            cause.strip(),
            mend,
        )
        self.document.findings.append(finding)

    @property
    def is_drawn(self) -> bool:
        """Whether a modeler can select it, unlike a detail inside an element."""
        is_detail = self.tag.endswith(
            ("Definition", "Characteristics", "Expression", "Association")
        )
        return self.parent is not None and self.parent.kind in _CONTAINERS and not is_detail


_CONTAINERS = ("definitions", "process", "subProcess", "transaction", "adHocSubProcess")


def _split(name: str) -> tuple[str, str]:
    namespace, _, local = name.rpartition("}")
    return namespace[1:], local
