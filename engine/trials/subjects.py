"""What is tried: the files of a draft or a version, and the deployed models that they call."""

from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from lxml import etree

from amends.engine.access.decisions import sees_decision
from amends.engine.access.principals import Permission
from amends.engine.access.visibility import Viewer
from amends.engine.bpmn.nodes import Document
from amends.engine.deployment.decision_catalog import files_of
from amends.engine.deployment.files import File
from amends.engine.door import Door, needs
from amends.engine.findings import ModelRefused
from amends.engine.runtime.process import Process
from amends.engine.runtime.specs.decisions import DecisionTask
from amends.engine.runtime.specs.subprocesses import CallActivity
from amends.engine.settings import Settings
from amends.engine.testing.scenario import Scenario
from amends.engine.views import drafts, processes, uploads

CALLED = ".called/"
"""Hidden, so that deploying a downloaded draft does not put back old copies of what it calls."""


class Subject(NamedTuple):
    draft: str
    """Where its tests are kept."""
    files: list[File]
    called: list[File]
    processes: list[Process]
    """Those in `files`."""
    settings: Settings
    tests: dict[str, bytes]

    def bound(self, scenario: Scenario) -> Scenario:
        """With today's files and calendars, whatever it was saved with."""
        names = [f"../../{each.name}" for each in (*self.files, *self.called)]
        return replace(scenario, deploy=names, settings=self.settings)

    def read(self, path: Path) -> bytes:
        """Stands in for the disk, which a try-out must not read."""
        name = path.as_posix().rpartition("../../")[2]
        for each in (*self.files, *self.called):
            if each.name == name:
                return each.content
        raise FileNotFoundError(2, "It is not in the draft", name)


@needs(Permission.DEPLOY)
def subject(door: Door, name: str, version: int | None = None) -> Subject:
    """The draft, or that version of the process. Raises ModelRefused if it would not deploy."""
    if version is None:
        draft = drafts.show(door, name)
        files = draft.files
    else:
        with door.reading() as viewer:
            files = _files_of(viewer, viewer.model(name, version))
            draft = drafts.stored(viewer, door, name)
    checked, _ = uploads.checked_here(door, files, mark_executable=False)
    own = [process for _, process in checked.processes()]
    called = _called(door, own, {*checked.decisions.sources}) if own else []
    if called:  # What is bound to the deployment is missing until now.
        checked, _ = uploads.checked_here(door, [*files, *called], mark_executable=False)
    if any(each.severity == "error" for each in checked.findings):
        raise ModelRefused(checked.findings)
    real = door.engine.settings
    # No service, webhook or mail is configured there, so there is nothing that could be reached.
    settings = Settings(real.timezone, real.keep_messages, real.calendars)
    return Subject(name, files, called, own, settings, {t.name: t.content for t in draft.tests})


def _files_of(viewer: Viewer, process: Process) -> list[File]:
    """A version may have been marked as executable at its deployment, and not in its file."""
    model, *forms = processes.files_of(viewer, process.version_id)
    document = Document(model.name, model.content)
    if not (node := document.by_id[process.key]).flag("isExecutable"):
        node.xml.set("isExecutable", "true")
        model = File(model.name, etree.tostring(document.root.xml))
    return [File(PurePosixPath(each.name).name, each.content) for each in (model, *forms)]


def _called(door: Door, own: list[Process], own_decisions: set[str]) -> list[File]:
    """The current version of each process and decision that is called by a plain id."""
    found: dict[bytes, File] = {}
    pending, known, decided = own.copy(), {each.key for each in own}, own_decisions.copy()
    with door.reading() as viewer:
        sees = sees_decision(viewer)
        while pending:
            for each in pending.pop().elements.values():
                if not (isinstance(each, CallActivity | DecisionTask) and each.called.is_literal):
                    continue
                key, files = each.called.source, []
                if isinstance(each, DecisionTask):
                    if (
                        key not in decided
                        and sees(key)
                        and (row := viewer.decision_version(key, None))
                    ):
                        files = files_of(viewer.connection, row)
                    decided.add(key)
                elif key not in known:
                    known.add(key)
                    if door.by.limits.has_process(key) and (process := viewer.process(key, None)):
                        pending.append(process)
                        files = _files_of(viewer, process)
                for file in files:
                    name = f"{CALLED}{len(found)}/{PurePosixPath(file.name).name}"
                    found.setdefault(file.content, File(name, file.content))
    return list(found.values())
