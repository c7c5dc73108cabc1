"""Everything that can be said about a set of files without a database."""

from __future__ import annotations

import gc
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TYPE_CHECKING

from amends.engine.bpmn import Finding, Model, ModelRefused, read_model
from amends.engine.bpmn.checks import advise
from amends.engine.bpmn.form_files import is_form_file, read_form_files
from amends.engine.bpmn.spiff.files import is_schema_file
from amends.engine.bpmn.spiff.variables import check_variables
from amends.engine.decisions import is_decision_file
from amends.engine.deployment.files import File
from amends.engine.errors import Invalid
from amends.engine.expressions import to_text
from amends.engine.expressions.standalone import Standalone
from amends.engine.findings import refusal
from amends.engine.forms.fields import Form
from amends.engine.runtime.incidents import storable
from amends.engine.runtime.process import Process
from amends.engine.runtime.specs.decisions import DecisionTask
from amends.engine.runtime.specs.jobs import JobTask
from amends.engine.runtime.specs.subprocesses import CallActivity
from amends.engine.runtime.specs.triggers import MessageTrigger, TimerTrigger
from amends.engine.runtime.work import FAULTS
from amends.engine.settings import Settings
from amends.engine.timing import parse_timer

if TYPE_CHECKING:
    from amends.engine.decisions.models import Model as DecisionModel

MEND_START_MESSAGE = "A message starts one process. Give one of the two another name."
MEND_START_TIMER = "Correct it. Before a case has begun, there are no variables."


@dataclass(frozen=True)
class Verdict:
    would_deploy: bool
    findings: list[Finding]

    @classmethod
    def of(cls, findings: list[Finding]) -> Verdict:
        return cls(all(each.severity != "error" for each in findings), findings)


@dataclass
class CheckedDecisions:
    models: list[DecisionModel] = field(default_factory=list)
    sources: dict[str, DecisionModel] = field(default_factory=dict)
    """By the key of the decision."""
    findings: list[Finding] = field(default_factory=list)


@dataclass
class Checked:
    decisions: CheckedDecisions = field(default_factory=CheckedDecisions)
    models: list[tuple[File, Model]] = field(default_factory=list)
    sources: dict[str, tuple[File, Process]] = field(default_factory=dict)
    """By the key of the process."""
    outside_models: list[Finding] = field(default_factory=list)
    """The findings on forms, and on files that cannot be read."""

    @property
    def findings(self) -> list[Finding]:
        return [
            *(each for _, model in self.models for each in model.findings),
            *self.decisions.findings,
            *self.outside_models,
        ]

    @property
    def is_unmarked(self) -> bool:
        return any(model.is_unmarked for _, model in self.models)

    def processes(self) -> Iterator[tuple[Model, Process]]:
        for _, model in self.models:
            yield from ((model, process) for process in model.processes)


@contextmanager
def _without_collections() -> Iterator[None]:
    """A model is many objects and no garbage, so each collection would walk them all in vain."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_without_collections()
def check(
    files: Sequence[File],
    settings: Settings,
    now: datetime,
    *,
    mark_executable: bool = False,
    any_service: bool = False,
    default_properties: Mapping[str, str] | None = None,
    safe_topics: Collection[str] = (),
) -> Checked:
    if not files:
        raise Invalid("There is no file to deploy.")
    # A file that is given twice under different names is one file.
    models = {
        each.content: each
        for each in files
        if not (is_form_file(each.name) or is_schema_file(each.name))
    }
    if not models:
        cause = "A form is deployed together with the model that uses it."
        raise refusal(storable(files[0].name, 255), cause, "Add that model.")
    checked = Checked()
    models = {content: each for content, each in models.items() if not is_decision_file(each.name)}
    forms = _read_forms(files, checked)
    beside = {
        storable(each.name, 255): each.content
        for each in files
        if is_schema_file(each.name) or is_decision_file(each.name)
    }
    for file in (replace(each, name=storable(each.name, 255)) for each in models.values()):
        try:
            model = read_model(
                file.name,
                file.content,
                calendars=settings.calendars,
                services=None if any_service else settings.services,
                forms=forms,
                beside=beside,
                default_properties=default_properties,
                mark_executable=mark_executable,
            )
        except ModelRefused as refused:
            checked.outside_models += refused.findings
        else:
            advise(model)
            _add(checked, file, model)
    # A table in Python is a part of its model, and no decision by itself.
    used = {content for _, process in checked.processes() for content in process.files.values()}
    checked.decisions = check_decisions([each for each in files if each.content not in used])
    checked.outside_models += [
        _unused(name) for name in filter(is_schema_file, beside) if beside[name] not in used
    ]
    checked.outside_models += list(_check_forms(forms or [], checked))
    _check_starts(checked, settings, now)
    _check_cycles(checked, settings, now)
    _check_calls(checked)
    check_variables({process: model.document for model, process in checked.processes()})
    _check_unmarked(checked, safe_topics)
    return checked


def check_decisions(files: Sequence[File], *, analysed: bool = True) -> CheckedDecisions:
    """Passes over files of other kinds."""
    names = {
        each.content: storable(each.name, 255) for each in files if is_decision_file(each.name)
    }
    if not names:
        return CheckedDecisions()
    # Slow to import, and many deployments have no decision.
    from amends.engine.decisions.analysis import analyse
    from amends.engine.decisions.models import read_models

    models, findings = read_models((name, content) for content, name in names.items())
    checked = CheckedDecisions(models, {}, findings)
    analyse(models if analysed else [])
    imported = {each for model in models for _, each in model.imports}
    for model in models:
        source = model.source
        if not (model.decisions or model in imported or source.error_count):
            source.refuse(source.root, "The file has no decision with logic.", "Give it a table.")
        for key in (each.key for each in model.decisions):
            if (other := checked.sources.setdefault(key, model)) is not model:
                cause = f"{other.source.name} has this decision too."
                mend = "Leave one out, or change its id."
                findings.append(Finding("error", source.name, None, key, cause, mend))
        findings += source.findings
    return checked


def forms_of(process: Process) -> dict[str, bytes]:
    """The files that are stored with a version."""
    files = (each.form.file for each in process.elements.values() if each.form)
    return {file.name: file.content for file in files if file} | process.files


def bound_calls(process: Process) -> list[CallActivity]:
    calls = (each for each in process.elements.values() if isinstance(each, CallActivity))
    return [call for call in calls if call.is_bound_to_deployment]


def first_start(
    trigger: TimerTrigger, settings: Settings, now: datetime
) -> tuple[str, datetime | None]:
    """A start timer's text, and when it first fires. Raises one of FAULTS."""
    place = settings.place(trigger.timing.zone, trigger.timing.calendar)
    text = to_text(trigger.expression.evaluate(Standalone({}, place.local(now)))).strip()
    return text, parse_timer(trigger.form, text).first(now, place)


def _read_forms(files: Sequence[File], checked: Checked) -> list[Form] | None:
    """None if one is refused, so that the models are not blamed for missing it."""
    try:
        return read_form_files(
            (storable(each.name, 255), each.content) for each in files if is_form_file(each.name)
        )
    except ModelRefused as refused:
        checked.outside_models += refused.findings
        return None


def _add(checked: Checked, file: File, model: Model) -> None:
    checked.models.append((file, model))
    for process in model.processes:
        other, _ = checked.sources.setdefault(process.key, (file, process))
        if other is not file and (node := model.document.by_id.get(process.key)):
            node.refuse(f"{other.name} has this process too.", "Leave one out, or change its id.")


def _check_forms(forms: list[Form], checked: Checked) -> Iterator[Finding]:
    used = {name for _, process in checked.processes() for name in forms_of(process)}
    contents: dict[str, bytes] = {}
    for file in filter(None, (form.file for form in forms)):
        if contents.setdefault(file.name, file.content) != file.content:
            cause = "Two forms have this file name."
            yield Finding("error", file.name, None, None, cause, "Rename one.")
        elif file.name not in used:
            yield _unused(file.name)


def _unused(name: str) -> Finding:
    cause = "No model uses it, so it is left out."
    return Finding("warning", name, None, None, cause, "Name it on a task or event.")


def _check_starts(checked: Checked, settings: Settings, now: datetime) -> None:
    started: dict[str, str] = {}
    for model, process in checked.processes():
        refused = {each.element for each in model.document.findings if each.severity == "error"}
        for event in process.start_events:
            node, trigger = model.document.by_id[event.bpmn_id], event.trigger
            if isinstance(trigger, TimerTrigger) and event.bpmn_id not in refused:
                try:
                    first_start(trigger, settings, now)
                except FAULTS as fault:
                    node.refuse(f"The start timer: {fault}", MEND_START_TIMER)
            elif isinstance(trigger, MessageTrigger):
                other = started.setdefault(trigger.name.source, process.key)
                if other != process.key:
                    node.refuse(starts_already(trigger.name.source, other), MEND_START_MESSAGE)


def _check_cycles(checked: Checked, settings: Settings, now: datetime) -> None:
    for model, process in checked.processes():
        for event in process.elements.values():
            trigger = getattr(event, "trigger", None)
            if isinstance(trigger, TimerTrigger) and trigger.form == "cycle":
                with suppress(*FAULTS):  # It has been refused, or it needs a case's variables.
                    text, first = first_start(trigger, settings, now)
                    if first is None:
                        model.document.by_id[event.bpmn_id].warn(
                            f"The cycle {text} has no time left, so it never fires.",
                            "Give it repetitions that lie in the future, or remove it.",
                        )


def starts_already(message: str, key: str) -> str:
    return f"The message '{message}' already starts the process '{key}'."


def _check_unmarked(checked: Checked, safe_topics: Collection[str]) -> None:
    """Each topic is named once, at its first such step."""
    told = {*safe_topics, ""}
    for model, process in checked.processes():
        for job in process.elements.values():
            if isinstance(job, JobTask) and job.is_unmarked and job.topic.source not in told:
                topic = job.topic.source
                told.add(topic)
                node = model.document.by_id.get(job.bpmn_id.partition("#")[0], model.document.root)
                node.warn(
                    f"Nothing says whether the topic '{topic}' may be repeated, so a failed "
                    "call will stop its case at an incident.",
                    "Set amends.repeat to safe or never, or have a lead declare the topic safe.",
                )


def _check_calls(checked: Checked) -> None:
    for model, process in checked.processes():
        for task in process.elements.values():
            if (
                isinstance(task, DecisionTask)
                and task.binding == "deployment"
                and task.called.is_literal
                and not (task.is_flowable or task.called.source in checked.decisions.sources)
            ):
                model.document.by_id[task.bpmn_id].refuse(
                    f"It is bound to its deployment, which has no decision '{task.called.source}'.",
                    "Deploy that file with this one, or bind it to latest.",
                )
        for call in bound_calls(process):
            if call.called.is_literal and call.called.source not in checked.sources:
                model.document.by_id[call.bpmn_id].refuse(
                    f"It is bound to its deployment, which has no process '{call.called.source}'.",
                    "Deploy that file with this one, or bind it to latest.",
                )
