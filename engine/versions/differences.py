"""What differs between two versions, by the ids of their elements. The layout does not count."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from hashlib import sha256
from typing import Literal, NamedTuple

from lxml import etree

from amends.engine.bpmn.nodes import Document, Node
from amends.engine.deployment.files import File
from amends.engine.runtime.process import Process
from amends.engine.transactions.reader import Reader
from amends.models.versions import processes, version_forms

_NOT_SETTINGS = ("incoming", "outgoing", "laneSet")
_WRAPPERS = ("extensionElements", "properties", "inputOutput", "formData", "validation")
_DECLARED = ("messageRef", "signalRef", "errorRef", "escalationRef")
_NAMED_BY = {"formField": "id", "value": "id", "entry": "key", "in": "target", "out": "target"}
_SCHEMA = "http://www.w3.org/2001/XMLSchema-instance"


class Changed(NamedTuple):
    setting: str
    before: str | None
    after: str | None


@dataclass(frozen=True)
class Difference:
    change: Literal["added", "removed", "changed"]
    element: str
    """Its id, or a form's file name."""
    kind: str
    """Its XML tag, or `form`."""
    label: str
    settings: list[Changed]


@dataclass(frozen=True)
class _Part:
    kind: str
    label: str
    settings: dict[str, str]


def compare(reader: Reader, old_id: int, new_id: int) -> list[Difference]:
    return _between(_deployed_parts(reader, old_id), _deployed_parts(reader, new_id))


def compare_with(
    reader: Reader, old_id: int, file: File, process: Process, forms: Mapping[str, bytes]
) -> list[Difference]:
    """With a process that is not deployed."""
    return _between(_deployed_parts(reader, old_id), _parts(file, process, forms))


def _between(old: dict[str, _Part], new: dict[str, _Part]) -> list[Difference]:
    found = []
    for element, part in (new | {key: old[key] for key in old if key not in new}).items():
        before, after = (each[element].settings if element in each else {} for each in (old, new))
        changed = [
            Changed(name, before.get(name), after.get(name))
            for name in before | after
            if before.get(name) != after.get(name)
        ]
        if element in old and element in new:
            if changed:
                found.append(Difference("changed", element, part.kind, part.label, changed))
        else:
            # The drawing and the label say the rest.
            plain = ("type", "name", "inside", "sourceRef", "targetRef")
            changed = [each for each in changed if each.setting not in plain]
            change: Literal["added", "removed"] = "added" if element in new else "removed"
            found.append(Difference(change, element, part.kind, part.label, changed))
    return found


def _deployed_parts(reader: Reader, version_id: int) -> dict[str, _Part]:
    row = processes.version_with_file(reader.connection, version_id)
    assert row is not None
    forms = {
        f.file_name: f.content for f in version_forms.of_version(reader.connection, version_id)
    }
    return _parts(File(row.file_name, row.content), reader.version(version_id), forms)


def _parts(file: File, process: Process, forms: Mapping[str, bytes]) -> dict[str, _Part]:
    root, elements = Document(file.name, file.content).by_id[process.key], process.elements
    parts = {}
    for node in [root, *filter(_is_element, root.descendants())]:
        settings = {"type": node.tag}
        for name, value in _settings(node, ()):
            # One that occurs several times, as listeners do, is shown as one.
            settings[name] = f"{settings[name]}\n{value}" if name in settings else value
        if node is not root and node.parent is not None:
            settings["inside"] = node.parent.id
        if spec := elements.get(node.id):
            settings |= {"lane": spec.lane} if spec.lane else {}
            if node.tag == "exclusiveGateway" and len(spec.flows) > 1:
                settings["order of conditions"] = ", ".join(
                    each.target.bpmn_id for each in spec.flows
                )
        parts[node.id] = _Part(node.tag, _label(node), settings)
    for name, content in forms.items():
        parts[name] = _Part("form", name, {"sha256": sha256(content).hexdigest()[:12]})
    return parts


def _is_element(node: Node) -> bool:
    is_setting = node.tag in ("documentation", "property", "ioSpecification", *_NOT_SETTINGS)
    return bool(node.id and node.kind and node.is_drawn and not is_setting)


def _label(node: Node) -> str:
    source, target = node.referenced("sourceRef"), node.referenced("targetRef")
    return f"{source.label} → {target.label}" if source and target else node.label


def _settings(node: Node, path: tuple[str, ...], named_by: str = "id") -> Iterator[tuple[str, str]]:
    for key, value in node.xml.items():
        name = etree.QName(key)
        if name.localname in _DECLARED and (declared := node.referenced(name.localname)):
            yield from _settings(declared, (declared.tag,))
        elif name.localname not in ("id", named_by) and name.namespace != _SCHEMA:
            is_value = path and name.localname == "value"
            yield " ".join(path if is_value else (*path, name.localname)), str(value)
    if node.text:
        yield " ".join(path), node.text
    for child in node.nodes:
        if not (child.kind or child.dialect) or child.tag in _NOT_SETTINGS or _is_element(child):
            continue
        title, naming = child.tag.removesuffix("EventDefinition"), _NAMED_BY.get(child.tag, "name")
        if title != child.tag:
            yield "event", title
        elif child.tag.endswith("Characteristics"):
            yield "loop", child.tag.removesuffix("LoopCharacteristics")
        words = () if child.tag in (*_WRAPPERS, "property") else (title,)
        own_name = child.get(naming)
        yield from _settings(child, (*path, *words, *filter(None, [own_name])), naming)
