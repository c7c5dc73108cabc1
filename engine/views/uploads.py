"""What deploying some files here would come to: their findings, and what this server lacks."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from amends.engine.access.principals import Permission
from amends.engine.bpmn.nodes import Node
from amends.engine.deployment import checking
from amends.engine.deployment.checking import Checked, Verdict
from amends.engine.deployment.decisions import check_limits, importers_left_out
from amends.engine.deployment.deploying import check_for, is_current
from amends.engine.deployment.files import File
from amends.engine.door import Door, needs
from amends.engine.findings import Finding
from amends.engine.runtime.migration.mapping import steps_of
from amends.engine.runtime.process import Process
from amends.engine.runtime.specs.decisions import DecisionTask
from amends.engine.runtime.specs.element import Element
from amends.engine.runtime.specs.events import StartEvent
from amends.engine.runtime.specs.http import HttpTask
from amends.engine.runtime.specs.jobs import JobTask
from amends.engine.runtime.specs.subprocesses import CallActivity
from amends.engine.runtime.specs.tasks import UserTask
from amends.engine.runtime.specs.triggers import MessageTrigger
from amends.engine.transactions.reader import Reader
from amends.engine.views.checks import Preview, checked_with, preview_of
from amends.engine.views.decision_replays import Replay, of_upload
from amends.models.people import users
from amends.models.versions import decisions, processes

if TYPE_CHECKING:
    from amends.engine.bpmn.drawing import Drawing

_MOST_DRAWN = 25
_LEAST_SHARED = 0.3


class Replaced(NamedTuple):
    """The current version of a process that a file has too."""

    key: str
    name: str
    number: int
    is_same: bool
    is_retired: bool
    is_stranger: bool
    """It has another name and nearly no step in common, so the same id is probably an accident."""


@dataclass
class Sheet:
    """One file, with its findings on its diagram."""

    name: str
    findings: list[Finding] = field(default_factory=list)
    processes: list[str] = field(default_factory=list)
    labels: dict[str | None, str] = field(default_factory=dict)
    drawing: "Drawing | None" = None
    replaces: list[Replaced] = field(default_factory=list)


class Drawn(NamedTuple):
    preview: Preview
    sheets: list[Sheet]
    is_unmarked: bool
    """Some file marks no process as executable."""
    has_decisions: bool = False
    replays: Sequence[Replay] = ()


@needs(Permission.DEPLOY)
def preview(door: Door, files: Iterable[File], *, mark_executable: bool = False) -> Preview:
    return preview_of(*checked_here(door, files, mark_executable=mark_executable))


@needs(Permission.DEPLOY)
def preview_drawn(door: Door, files: Iterable[File], *, mark_executable: bool = False) -> Drawn:
    checked, skipped = checked_here(door, files, mark_executable=mark_executable)
    found = preview_of(checked, skipped)
    with door.reading() as viewer:
        replays = of_upload(viewer, door, checked.decisions.sources if found.would_deploy else {})
        sheets = _sheets(checked, viewer)
    return Drawn(found, sheets, checked.is_unmarked, bool(checked.decisions.sources), replays)


def checked_here(
    door: Door, files: Iterable[File], *, mark_executable: bool
) -> tuple[Checked, list[str]]:
    engine = door.engine
    check = partial(
        check_for,
        engine.database,
        engine.catalog,
        engine.settings,
        now=engine.clock.now(),
        mark_executable=mark_executable,
    )
    checked, skipped = checked_with(check, files)
    for key in checked.sources:
        door.by.limits.check_process(key)
    topics = engine.served_topics.recent()
    with door.reading() as viewer:
        uploaded = [process for _, process in checked.processes()]
        check_limits(viewer.connection, door.by.limits, checked.decisions.sources, uploaded)
        checked.decisions.findings += importers_left_out(
            viewer.connection, door.by.limits, checked.decisions.sources
        )
        server = _Server(viewer, topics, checked)
        for model, process in checked.processes():
            if (old := viewer.process(process.key, None)) and _is_stranger(old, process):
                model.document.by_id[process.key].warn(
                    f"It would replace '{old.name}', which has little but the id in common.",
                    "If they are different processes, give this one an id of its own.",
                )
            for element in process.elements.values():
                if node := model.document.by_id.get(element.bpmn_id.partition("#")[0]):
                    server.compare(element, node)
    return checked, skipped


def _is_stranger(old: Process, new: Process) -> bool:
    # Camunda Modeler gives every first start event the same id.
    olds, news = (
        [each for each in steps_of(side) if each.tag != "startEvent"] for side in (old, new)
    )
    known = {each.name for each in olds} | {each.label for each in olds}
    shared = sum(each.name in known or each.label in known for each in news)
    return old.name != new.name and shared < _LEAST_SHARED * len(news)


def _replaced(reader: Reader, file: File, uploaded: Sequence[Process]) -> Iterator[Replaced]:
    for new in uploaded:
        if (old := reader.process(new.key, None)) is not None:
            is_same = is_current(reader.connection, file, new)
            is_retired = processes.states(reader.connection, [new.key])[new.key].retired
            yield Replaced(
                new.key, old.name, old.number, is_same, is_retired, _is_stranger(old, new)
            )


def _sheets(checked: Checked, reader: Reader) -> list[Sheet]:
    """Files with errors come first, and within a file its errors."""
    from amends.engine.bpmn.drawing import draw  # Slow to import, and most commands draw nothing.

    sheets: list[Sheet] = []
    for file, model in checked.models:
        sheet = Sheet(file.name, model.findings, [each.name for each in model.processes])
        sheet.replaces = list(_replaced(reader, file, model.processes))
        nodes = (model.document.by_id.get(each.element or "") for each in sheet.findings)
        sheet.labels = {node.id: node.label for node in nodes if node}
        if len(sheets) < _MOST_DRAWN or (sheet.findings and len(sheets) < 2 * _MOST_DRAWN):
            sheet.drawing = draw(model.document)
        sheets.append(sheet)
    for each in checked.decisions.models:
        labels: dict[str | None, str] = {key: e.label for key, e in each.elements.items()}
        sheets.append(Sheet(each.source.name, [], [e.label for e in each.decisions], labels))
    by_name = {sheet.name: sheet for sheet in sheets}
    for finding in (*checked.decisions.findings, *checked.outside_models):
        if finding.file not in by_name:
            sheets.append(by_name.setdefault(finding.file, Sheet(finding.file)))
        by_name[finding.file].findings.append(finding)
    for sheet in sheets:
        sheet.findings.sort(key=lambda each: each.severity)
    return sorted(sheets, key=lambda sheet: Verdict.of(sheet.findings).would_deploy)


class _Server:
    def __init__(self, reader: Reader, topics: set[str], checked: Checked) -> None:
        self._connection = reader.connection
        self._topics = topics
        self._uploaded = checked.sources.keys()
        deployed = processes.current_versions(reader.connection)
        self._keys = {row.process_key for row in deployed} | self._uploaded
        decided = decisions.current_versions(reader.connection)
        self._decisions = {row.key for row in decided} | checked.decisions.sources.keys()
        everyone = users.everyone(reader.connection)
        self._groups = {name for row in everyone for name in json.loads(row.groups)}

    def compare(self, element: Element, node: Node) -> None:
        match element:
            case HttpTask():
                pass
            case JobTask(topic=topic) if topic.is_literal and topic.source not in self._topics:
                node.warn(
                    f"No worker has asked for the topic '{topic.source}' in the last day.",
                    "Start one, or correct the topic. Until then its jobs wait.",
                )
            case UserTask(candidate_groups=groups, usual_group=usual):
                stated = groups.source.split(",") if groups and groups.is_literal else []
                for name in map(str.strip, [*stated, usual or ""]):
                    if name and name not in self._groups:
                        node.warn(
                            f"There is no group '{name}': no account belongs to it.",
                            "Correct the name, or ask an administrator to give it members.",
                        )
            case CallActivity(called=key) if key.is_literal and key.source not in self._keys:
                node.warn(
                    f"The process '{key.source}' is not deployed.",
                    "Deploy it before a case gets here, or correct the id.",
                )
            case DecisionTask(called=key) if key.is_literal and key.source not in self._decisions:
                node.warn(
                    f"The decision '{key.source}' is not deployed.",
                    "Deploy it before a case gets here, or correct the id.",
                )
            case StartEvent(trigger=MessageTrigger(name=message)) if not element.scope.activity:
                for row in processes.starts_on(self._connection, "message", message.source):
                    if row.process_key not in self._uploaded:
                        cause = checking.starts_already(message.source, row.process_key)
                        node.refuse(cause, checking.MEND_START_MESSAGE)
