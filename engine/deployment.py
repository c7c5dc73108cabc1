"""Deploying files: all of them or none."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection

from amends.engine.bpmn import Finding, Model, ModelRefused, read_model
from amends.engine.bpmn.form_files import is_form_file, read_form_files
from amends.engine.catalog import Catalog
from amends.engine.errors import Invalid
from amends.engine.expressions import to_text
from amends.engine.forms import Form
from amends.engine.limits import Limits
from amends.engine.runtime.incidents import storable
from amends.engine.runtime.process import Process
from amends.engine.runtime.specs.triggers import MessageTrigger, SignalTrigger, TimerTrigger
from amends.engine.runtime.standalone import Standalone
from amends.engine.runtime.work import FAULTS
from amends.engine.settings import Settings
from amends.engine.timing import parse_timer
from amends.models import processes, version_forms
from amends.models.database import Database


@dataclass(frozen=True)
class File:
    name: str
    content: bytes


@dataclass(frozen=True)
class Deployed:
    key: str
    name: str
    version_id: int
    number: int
    is_new: bool
    """False if the current version already had this very file, and the same forms."""


@dataclass(frozen=True)
class Deployment:
    processes: list[Deployed]
    warnings: list[Finding]


def deploy(
    database: Database,
    catalog: Catalog,
    settings: Settings,
    files: Sequence[File],
    by: str | None,
    now: datetime,
    limits: Limits,
) -> Deployment:
    if not files:
        raise Invalid("There is no file to deploy.")
    files = [File(storable(file.name, 255), file.content) for file in files]
    forms = read_form_files((each.name, each.content) for each in files if is_form_file(each.name))
    files = [file for file in files if not is_form_file(file.name)]
    if not files:
        raise Invalid("A form is deployed together with the model that uses it.")
    models = [_read(file, forms, catalog, settings) for file in files]
    findings = [finding for model in models for finding in model.findings]
    findings += _check_forms(forms, models)
    sources: dict[str, tuple[File, Process]] = {}
    for file, model in zip(files, models, strict=True):
        for process in model.processes:
            limits.check_process(process.key)
            other, _ = sources.setdefault(process.key, (file, process))
            if other.content != file.content:
                findings.append(_error(file, process.key, f"{other.name} has this process too."))
    _refuse_errors(findings)
    with database.write() as connection:
        database.dialect.lock(connection, "deployment")
        deployed = [_add(database, connection, *source, by, now) for source in sources.values()]
        for each in deployed:
            if each.is_new or processes.states(connection, [each.key])[each.key].retired:
                file, process = sources[each.key]
                process.version_id = each.version_id
                open_for_cases(
                    database, connection, file.name, process, settings, by, now, findings
                )
        _refuse_errors(findings)
    return Deployment(deployed, findings)


def _check_forms(forms: list[Form], models: list[Model]) -> Iterator[Finding]:
    used = {name for model in models for each in model.processes for name in _forms_of(each)}
    contents: dict[str, bytes] = {}
    for file in filter(None, (form.file for form in forms)):
        if contents.setdefault(file.name, file.content) != file.content:
            yield Finding("error", file.name, None, None, "Two forms have this file name.")
        elif file.name not in used:
            yield Finding("warning", file.name, None, None, "No model uses it, so it is left out.")


def _forms_of(process: Process) -> dict[str, bytes]:
    files = (each.form.file for each in process.elements.values() if each.form)
    return {file.name: file.content for file in files if file}


def _read(file: File, forms: list[Form], catalog: Catalog, settings: Settings) -> Model:
    try:
        return read_model(
            file.name,
            file.content,
            calendars=settings.calendars,
            services=None if catalog.admits_any_service else settings.services,
            forms=forms,
            default_properties=catalog.default_properties,
        )
    except ModelRefused as refused:
        return Model([], refused.findings)


def _add(
    database: Database,
    connection: Connection,
    file: File,
    process: Process,
    by: str | None,
    now: datetime,
) -> Deployed:
    digest = hashlib.sha256(file.content).hexdigest()
    row = processes.current_version(connection, process.key)
    forms = _forms_of(process)
    if row is not None and row.file_digest == digest:
        earlier = version_forms.of_version(connection, row.id)
        if forms == {each.file_name: each.content for each in earlier}:
            return Deployed(process.key, process.name, row.id, row.number, is_new=False)
    write = database.dialect.write
    write(connection, [(processes.KEEP_FILES, [processes.FileRow(digest, file.content)])])
    row = processes.add_version(
        connection,
        process.key,
        name=process.name,
        file_name=file.name,
        file_digest=digest,
        deployed_at=now,
        deployed_by=by,
    )
    for name, content in forms.items():
        digest = hashlib.sha256(content).hexdigest()
        write(connection, [(processes.KEEP_FILES, [processes.FileRow(digest, content)])])
        write(connection, [(version_forms.ADD, [version_forms.FormRow(row.id, name, digest)])])
    processes.remove_starts(connection, process.key)
    return Deployed(process.key, process.name, row.id, row.number, is_new=True)


def open_for_cases(
    database: Database,
    connection: Connection,
    file_name: str,
    process: Process,
    settings: Settings,
    by: str | None,
    now: datetime,
    findings: list[Finding],
) -> None:
    """From now on new cases use this version, and its events start them."""
    processes.remove_starts(connection, process.key)
    current = processes.CurrentVersion(process.key, process.version_id, now, by)
    starts = _starts(connection, File(file_name, b""), process, settings, now, findings)
    writes = [(processes.MAKE_CURRENT, [current]), (processes.ADD_STARTS, starts)]
    database.dialect.write(connection, writes)


def _starts(
    connection: Connection,
    file: File,
    process: Process,
    settings: Settings,
    now: datetime,
    findings: list[Finding],
) -> list[processes.StartRow]:
    rows = []
    for event in process.start_events:
        trigger, due_at = event.trigger, None
        if isinstance(trigger, TimerTrigger):
            try:
                place = settings.place(trigger.timing.zone, trigger.timing.calendar)
                name = to_text(
                    trigger.expression.evaluate(Standalone({}, place.local(now)))
                ).strip()
                due_at = parse_timer(trigger.form, name).first(now, place)
            except FAULTS as fault:
                findings.append(_error(file, event.bpmn_id, f"The start timer: {fault}"))
                continue
        elif isinstance(trigger, MessageTrigger | SignalTrigger):
            name = trigger.name.source
        else:
            continue
        if trigger.kind == "message":
            for other in processes.starts_on(connection, "message", name):
                cause = f"The message '{name}' already starts the process '{other.process_key}'."
                findings.append(_error(file, event.bpmn_id, cause))
        rows.append(
            processes.StartRow(
                process.key, event.bpmn_id, process.version_id, trigger.kind, name, now, due_at
            )
        )
    return rows


def _error(file: File, element: str, message: str) -> Finding:
    return Finding("error", file.name, None, element, message)


def _refuse_errors(findings: list[Finding]) -> None:
    if any(finding.severity == "error" for finding in findings):
        raise ModelRefused(findings)
