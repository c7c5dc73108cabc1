"""Drafts: the files that modelers are working on, and what the editor needs to show them."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Literal, NamedTuple

from lxml import etree
from msgspec import Struct

from amends.engine.access.decisions import sees_decision
from amends.engine.access.principals import Permission
from amends.engine.access.visibility import Viewer
from amends.engine.bpmn import read_model
from amends.engine.bpmn.form_files import is_form_file
from amends.engine.bpmn.nodes import Document
from amends.engine.bpmn.spiff.files import is_schema_file
from amends.engine.decisions import is_decision_file
from amends.engine.deployment import archives, checking
from amends.engine.deployment.blanks import Kind
from amends.engine.deployment.files import File
from amends.engine.door import Door, needs
from amends.engine.errors import Forbidden, Invalid, NotFound, Phrase
from amends.engine.findings import ModelRefused
from amends.engine.versions import behaviour, differences
from amends.engine.views import uploads
from amends.engine.xml_files import parse
from amends.models.people import users
from amends.models.versions import decisions, draft_files, processes

__all__ = ["Kind"]

TESTS = archives.TESTS
"""Saved tests are files of the draft, under the names that they have in a project."""


class Summary(Struct):
    name: str
    saved_at: datetime
    saved_by: str | None


class DraftFile(NamedTuple):
    name: str
    content: bytes
    saved_at: datetime
    saved_by: str | None

    @property
    def revision(self) -> str:
        return revision_of(self.content)

    @property
    def kind(self) -> Kind | Literal["schema"]:
        return kind_of(self.name)


class Draft(NamedTuple):
    name: str
    models: list[DraftFile]
    """Processes first, then decisions and forms."""
    tests: list[DraftFile]

    @property
    def files(self) -> list[File]:
        return [File(each.name, each.content) for each in self.models]

    @property
    def revision(self) -> str:
        return revision_of(repr([(each.name, each.revision) for each in self.models]).encode())

    def file(self, name: str | None) -> DraftFile:
        """By default, the first."""
        for each in self.models:
            if name in (None, each.name):
                return each
        raise NotFound(Phrase("There is no such file."))


class Choices(NamedTuple):
    """What a model can name, on this server or in its draft."""

    topics: list[str]
    services: list[str]
    calendars: list[str]
    groups: list[str]
    forms: list[str]
    decisions: list[str]
    processes: list[str]


class Comparison(NamedTuple):
    process: str
    number: int | None
    """Of the current version, if there is one."""
    differences: list[differences.Difference]


def revision_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def kind_of(name: str) -> Kind | Literal["schema"]:
    if is_schema_file(name):
        return "schema"
    return "form" if is_form_file(name) else "decision" if is_decision_file(name) else "process"


@needs(Permission.DEPLOY)
def every_one(door: Door) -> list[Summary]:
    """The one that was saved last comes first."""
    found: dict[str, Summary] = {}
    with door.reading() as viewer:
        for row in draft_files.latest_saves(viewer.connection):
            if door.by.limits.has_process(row.draft):
                found.setdefault(row.draft, Summary(row.draft, row.saved_at, row.saved_by))
    return list(found.values())


@needs(Permission.DEPLOY)
def show(door: Door, name: str) -> Draft:
    with door.reading() as viewer:
        draft = stored(viewer, door, name)
    if not (draft.models or draft.tests):
        raise NotFound(Phrase("There is no draft '%(name)s'.", name=name[:80]))
    return draft


def stored(viewer: Viewer, door: Door, name: str) -> Draft:
    """Empty if there is none. A draft has the name of its process, and so falls under limits."""
    door.by.limits.check_process(name)
    files = [
        DraftFile(row.name, bytes(row.content), row.saved_at, row.saved_by)
        for row in draft_files.of_draft(viewer.connection, name)
    ]
    check_contents(viewer, door, {each.name: each.content for each in files})
    files.sort(key=lambda each: ("process", "decision", "form", "schema").index(each.kind))
    tests = [each for each in files if each.name.startswith(TESTS)]
    return Draft(name, [each for each in files if each not in tests], tests)


def check_contents(viewer: Viewer, door: Door, files: Mapping[str, bytes]) -> None:
    """Whatever its name, a draft may hold other processes and decisions, which limits cover too."""
    if door.by.limits.processes is None:
        return
    sees = sees_decision(viewer)
    for name, content in files.items():
        try:
            root = parse(name, content, "BPMN or DMN", ".*definitions", len(content))
        except ModelRefused:  # A form, a test, or a file that could not be deployed.
            continue
        for node in root.iterchildren("{*}process"):
            key, marked = node.get("id", "").strip(), node.get("isExecutable", "")
            if marked.strip().lower() in ("true", "1") or viewer.process(key, None):
                door.by.limits.check_process(key)
        for node in root.iterchildren("{*}decision"):
            key = node.get("id", "").strip()
            if not sees(key) and viewer.decision_version(key, None):
                raise Forbidden(Phrase("Your limits leave out the decision '%(key)s'.", key=key))


def editable(file: DraftFile) -> str:
    """As text, whatever its encoding. A process that came without a layout gets one."""
    if file.kind in ("form", "schema"):
        try:
            return file.content.decode("utf-8-sig")
        except UnicodeError:
            raise Invalid(f"{file.name} is not UTF-8.") from None
    root = parse(file.name, file.content, "BPMN or DMN", ".*definitions", len(file.content))
    if file.kind == "process":
        from amends.engine.bpmn.drawing import lay_out  # Slow to import.

        lay_out(root, Document(file.name, file.content))
    # Early Camunda files give its prefix to Activiti's namespace, whose attributes it then drops.
    return etree.tostring(root, encoding="unicode").replace(
        'xmlns:camunda="http://activiti.org/bpmn"',
        'xmlns:camunda="http://camunda.org/schema/1.0/bpmn"',
    )


@needs(Permission.DEPLOY)
def altered(door: Door, file: DraftFile, rewritten: bytes) -> list[str]:
    """The elements that would run differently once the editor has written the file, unedited."""
    if file.kind != "process":
        return []
    before, after = (
        {
            (process.key, element): runs
            for process in read_model(file.name, content, mark_executable=True).processes
            for element, runs in behaviour.of(process).items()
        }
        for content in (file.content, rewritten)
    )
    return [key[1] for key in before | after if before.get(key) != after.get(key)]


@needs(Permission.DEPLOY)
def choices(door: Door, draft: Draft) -> Choices:
    settings, limits = door.engine.settings, door.by.limits
    topics = door.engine.served_topics.recent()
    with door.reading() as viewer:
        everyone, sees = users.everyone(viewer.connection), sees_decision(viewer)
        decided = [row.key for row in decisions.current_versions(viewer.connection)]
        decided = list(filter(sees, decided))
        deployed = [row.process_key for row in processes.current_versions(viewer.connection)]
    return Choices(
        sorted(topics),
        sorted(settings.services),
        sorted(settings.calendars),
        sorted({name for row in everyone for name in json.loads(row.groups)}),
        sorted(_form_ids(draft.models)),
        sorted({*decided, *checking.check_decisions(draft.files, analysed=False).sources}),
        sorted(filter(limits.has_process, deployed)),
    )


def _form_ids(files: Iterable[DraftFile]) -> set[str]:
    found = set()
    for file in (each for each in files if each.kind == "form"):
        with suppress(ValueError, TypeError, KeyError, RecursionError):  # Its findings say why.
            found.add(str(json.loads(file.content)["id"]))
    return found


@needs(Permission.DEPLOY)
def compare(door: Door, draft: Draft) -> list[Comparison]:
    """Each of its processes with the current version."""
    checked, _ = uploads.checked_here(door, draft.files, mark_executable=False)
    found = []
    with door.reading() as viewer:
        for key, (file, process) in checked.sources.items():
            if (current := viewer.process(key, None)) is None:
                found.append(Comparison(key, None, []))
            else:
                changes = differences.compare_with(viewer, current.version_id, file, process)
                found.append(Comparison(key, current.number, changes))
    return found
