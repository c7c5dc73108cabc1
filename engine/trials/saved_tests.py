"""Runs that are kept with their process, and what they say about its draft."""

import re
from collections.abc import Mapping
from contextlib import suppress
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

from amends.engine.access.principals import Permission
from amends.engine.deployment.files import File
from amends.engine.door import Door, needs
from amends.engine.errors import Conflict, Invalid, NotFound, Phrase
from amends.engine.operations import drafting
from amends.engine.testing.coverage import model_elements
from amends.engine.testing.failures import Hole, WhatIf
from amends.engine.testing.play import ScenarioFailed
from amends.engine.testing.scenario import Scenario, Step, read_scenario, write_scenario
from amends.engine.testing.yaml_values import Malformed
from amends.engine.trials import runs, subjects
from amends.engine.trials.subjects import Subject
from amends.engine.trials.worlds import OverLimit, world
from amends.engine.views import drafts

SECONDS = 25


class Result(NamedTuple):
    file: str
    about: str
    failure: str | None


class Report(NamedTuple):
    results: list[Result]
    unreached: dict[str, str]
    """The labels of the elements that no passing test reaches, by id."""
    holes: list[Hole]
    tried: int
    """How many failures were tried."""
    stopped: Phrase | None
    """Why the report is not complete."""


@needs(Permission.DEPLOY)
def save(door: Door, subject: Subject, scenario: str, about: str) -> str:
    """The test expects the run to end as it does now. Gives the name of its file."""
    about, steps = " ".join(about.split())[:200], runs.steps_of(scenario)
    if not (slug := "-".join(re.findall(r"\w+", about.lower()))[:60]):
        raise Invalid(Phrase("Give the test a name."))
    with runs.playing(subject, steps) as play:
        kit = play.kit
        counted = {
            name
            for process in play.versions
            for name, element in process.elements.items()
            if name == element.bpmn_id and element.tag.endswith(("Task", "endEvent"))
        }
        expected = {"state": kit.state, "open": kit.open(), "incidents": kit.incidents()}
        completed = {name: n for name, n in sorted(kit.completed().items()) if name in counted}
    steps.append(Step(0, "expect", {**expected, "completed": completed}))
    content = write_scenario(subject.bound(Scenario([], steps, about))).encode()
    name = f"{drafts.TESTS}{slug}/scenario.yaml"

    def changes(held: Mapping[str, drafts.DraftFile]) -> drafting.Changes:
        if name in held and held[name].content != content:
            raise Conflict(Phrase("There is a test with this name. Choose another."))
        has_models = any(not each.startswith(drafts.TESTS) for each in held)
        return {name: content} | ({} if has_models else {f.name: f.content for f in subject.files})

    drafting.change(door, subject.draft, changes)
    return name


@needs(Permission.DEPLOY)
def run_all(door: Door, subject: Subject, *, failing: str | None = None) -> Report:
    """With `failing`, the file of one test, that test also gets each failure in turn."""
    if failing is not None and failing not in subject.tests:
        raise NotFound(Phrase("There is no such file."))
    tests = _bound(subject)
    results, what_if, stopped = [], WhatIf(), None

    def read(path: Path) -> bytes:
        return tests[name] if (name := path.as_posix()) in tests else subject.read(path)

    with world(read, SECONDS) as runner:
        try:
            for name, content in tests.items():
                try:
                    scenario = runner.run(Path(name))
                except ScenarioFailed as failure:
                    results.append(Result(name, _about(content) or name, failure.cause))
                    continue
                results.append(Result(name, scenario.about or name, None))
                if name == failing:
                    what_if.explore(runner, Path(name), scenario)
        except OverLimit as limit:
            stopped = limit.args[0]
    reached = {(key, each) for (_, key), seen in runner.coverage.items() for each in seen.reached}
    unreached = {
        name: label
        for process in subject.processes
        for name, label in model_elements(process).items()
        if (process.key, name) not in reached
    }
    return Report(results, unreached, list(what_if.holes.values()), what_if.tried, stopped)


@needs(Permission.DEPLOY)
def archive(door: Door, name: str) -> File:
    """The draft as a project folder, in which `amends test .` runs its tests."""
    draft = drafts.show(door, name)
    files = {each.name: each.content for each in (*draft.models, *draft.tests)}
    try:
        subject = subjects.subject(door, name)
        files |= {each.name: each.content for each in subject.called} | _bound(subject)
    except Invalid:
        pass  # A draft with errors is downloaded as it was saved.
    with ZipFile(packed := BytesIO(), "w", ZIP_DEFLATED) as zipped:
        for file, content in files.items():
            zipped.writestr(file, content)
    return File(f"{PurePosixPath(name).name}.zip", packed.getvalue())


def _bound(subject: Subject) -> dict[str, bytes]:
    """A test from a zip file may be unreadable. It stays as it is, and fails with the cause."""
    tests = dict(subject.tests)
    for name, content in subject.tests.items():
        with suppress(Malformed):
            tests[name] = write_scenario(subject.bound(read_scenario(content))).encode()
    return tests


def _about(content: bytes) -> str:
    try:
        return read_scenario(content).about
    except Malformed:
        return ""
