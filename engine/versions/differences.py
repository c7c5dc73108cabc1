"""What differs between two versions, by the ids of their elements. The layout does not count."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from lxml import etree

from amends.client.values import encode
from amends.engine.bpmn.nodes import Document, Node
from amends.engine.deployment.files import File
from amends.engine.runtime.process import Process
from amends.engine.transactions.reader import Reader
from amends.engine.versions import behaviour
from amends.models.versions import processes

WORDS = ("name", "documentation")
_PLAIN = ("type", "name", "inside", "sourceRef", "targetRef")
_DEFAULTS = {
    "startQuantity": "1",
    "completionQuantity": "1",
    "isForCompensation": "false",
    "isSequential": "false",
    "triggeredByEvent": "false",
    "cancelActivity": "true",
    "isInterrupting": "true",
    "gatewayDirection": "Unspecified",
}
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
    inside: tuple[str, ...] = ()
    """The subprocesses around it, outermost first."""


@dataclass(frozen=True)
class _Part:
    kind: str
    label: str
    settings: dict[str, str]
    """As the file has them."""
    runs: behaviour.Behaviour
    inside: tuple[str, ...]


def compare(reader: Reader, old_id: int, new_id: int) -> list[Difference]:
    return _between(_deployed_parts(reader, old_id), _deployed_parts(reader, new_id))


def compare_with(reader: Reader, old_id: int, file: File, process: Process) -> list[Difference]:
    """With a process that is not deployed."""
    return _between(_deployed_parts(reader, old_id), _parts(file, process))


def _between(old: dict[str, _Part], new: dict[str, _Part]) -> list[Difference]:
    found = []
    for element, part in (new | {key: old[key] for key in old if key not in new}).items():
        change: Literal["added", "removed", "changed"]
        if element in old and element in new:
            change, changed = "changed", _changes(old[element], part)
            if not changed:
                continue
        else:
            change = "added" if element in new else "removed"
            # The drawing and the label say the rest.
            told = {name: each for name, each in part.settings.items() if name not in _PLAIN}
            changed = _differing(*(({}, told) if element in new else (told, {})))
        found.append(Difference(change, element, part.kind, part.label, changed, part.inside))
    return found


def _deployed_parts(reader: Reader, version_id: int) -> dict[str, _Part]:
    row = processes.version_with_file(reader.connection, version_id)
    assert row is not None
    return _parts(File(row.file_name, row.content), reader.version(version_id))


def _parts(file: File, process: Process) -> dict[str, _Part]:
    root = Document(file.name, file.content).by_id[process.key]
    runs = behaviour.of(process)
    parts: dict[str, _Part] = {}
    for node in [root, *filter(_is_element, root.descendants())]:
        settings, own = {"type": node.tag}, runs.get(node.id, {})
        for name, value in _settings(node, ()):
            # One that occurs several times, as listeners do, is shown as one.
            settings[name] = f"{settings[name]}\n{value}" if name in settings else value
        around = parts.get(node.parent.id) if node.parent is not None and node is not root else None
        if node is not root and node.parent is not None:
            settings["inside"] = node.parent.id
        if spec := process.elements.get(node.id):
            settings |= {"lane": spec.lane} if spec.lane else {}
            if node.tag == "exclusiveGateway" and len(spec.flows) > 1:
                order = ", ".join(each.target.bpmn_id for each in spec.flows)
                settings["order of conditions"] = own["order of conditions"] = order
        inside = (*around.inside, settings["inside"]) if around and node.parent is not root else ()
        parts[node.id] = _Part(node.tag, _label(node), settings, own, inside)
    forms = (each.form.file for each in process.elements.values() if each.form)
    for form in filter(None, forms):
        digest = {"sha256": hashlib.sha256(encode(form.schema)).hexdigest()[:12]}
        parts[form.name] = _Part("form", form.name, digest, digest, ())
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
        if _DEFAULTS.get(name.localname) == value:
            continue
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


def _changes(old: _Part, new: _Part) -> list[Changed]:
    """What the engine runs decides. The file's own words explain it, wherever they can."""
    written, run = _differing(old.settings, new.settings), _differing(old.runs, new.runs)
    words = [each for each in written if each.setting in WORDS]
    in_form = [each for each in run if each.setting.startswith("form ")]
    others = [each for each in run if each not in in_form]
    causes = [
        each for each in written if each not in words and not each.setting.startswith("formField")
    ]
    return words + in_form + ((causes or others) if others else [])


def _differing(before: dict[str, str], after: dict[str, str]) -> list[Changed]:
    return [
        Changed(name, before.get(name), after.get(name))
        for name in before | after
        if before.get(name) != after.get(name)
    ]
