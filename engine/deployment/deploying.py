"""Deploying files: all of them or none."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

from sqlalchemy import Connection

from amends.engine.actors import Limits
from amends.engine.bpmn import Finding, ModelRefused
from amends.engine.deployment import checking, decisions
from amends.engine.deployment.catalog import Catalog
from amends.engine.deployment.files import Deployed, File
from amends.engine.runtime.process import Process
from amends.engine.runtime.specs.triggers import MessageTrigger, SignalTrigger, TimerTrigger
from amends.engine.runtime.work import FAULTS
from amends.engine.settings import Settings
from amends.models.db.database import Database
from amends.models.versions import processes, version_calls, version_forms
from amends.models.versions.decisions import ADD_CALLS, CallRow, called_by
from amends.models.work import topics


@dataclass(frozen=True)
class Deployment:
    processes: list[Deployed]
    warnings: list[Finding]
    decisions: list[Deployed] = field(default_factory=list)


def deploy(
    database: Database,
    catalog: Catalog,
    settings: Settings,
    files: Sequence[File],
    by: str | None,
    now: datetime,
    limits: Limits,
    *,
    mark_executable: bool = False,
) -> Deployment:
    checked = check_for(database, catalog, settings, files, now, mark_executable=mark_executable)
    findings, sources = checked.findings, checked.sources
    for key in sources:
        limits.check_process(key)
    _refuse_errors(findings)
    with database.write() as connection:
        database.dialect.lock(connection, "deployment")
        models = checked.decisions.sources
        decisions.check_limits(connection, limits, models, [each for _, each in sources.values()])
        findings += decisions.importers_left_out(connection, limits, models)
        decided = decisions.add_all(database, connection, catalog.decisions, models, by, now)
        numbers = {each.key: each.number for each in decided}
        deployed = _add_all(database, connection, sources, numbers, by, now)
        for each in deployed:
            if each.is_new or each.is_revived:
                file, process = sources[each.key]
                process.version_id = each.version_id
                open_for_cases(
                    database, connection, file.name, process, settings, by, now, findings
                )
        _refuse_errors(findings)
    return Deployment(deployed, findings, decided)


def check_for(
    database: Database,
    catalog: Catalog,
    settings: Settings,
    files: Sequence[File],
    now: datetime,
    *,
    mark_executable: bool,
) -> checking.Checked:
    with database.read() as connection:
        safe_topics = topics.declared_safe(connection)
    return checking.check(
        files,
        settings,
        now,
        mark_executable=mark_executable,
        any_service=catalog.admits_any_service,
        default_properties=catalog.default_properties,
        safe_topics=safe_topics,
    )


def _add_all(
    database: Database,
    connection: Connection,
    sources: dict[str, tuple[File, Process]],
    decision_numbers: dict[str, int],
    by: str | None,
    now: datetime,
) -> list[Deployed]:
    contents = {file.content for file, _ in sources.values()}
    contents.update(*(checking.forms_of(process).values() for _, process in sources.values()))
    digests = {content: hashlib.sha256(content).hexdigest() for content in contents}
    for content, digest in digests.items():
        database.dialect.write(
            connection, [(processes.KEEP_FILES, [processes.FileRow(digest, content)])]
        )
    add = partial(_add, database, connection, digests, by=by, now=now)
    added = {key: add(*source) for key, source in sources.items()}

    def bindings(key: str) -> dict[str, int]:
        called = [call.called for call in checking.bound_calls(sources[key][1])]
        keys = [each.source for each in called] if all(e.is_literal for e in called) else added
        return {each: added[each].number for each in keys}

    decided = {
        key: decisions.calls_of(each, decision_numbers) for key, (_, each) in sources.items()
    }

    # A caller that is bound to its deployment changes when what it calls does.
    while stale := [
        key
        for key, each in added.items()
        if not each.is_new
        and (
            bindings(key) != version_calls.of_version(connection, each.version_id)
            or (decided[key] and decided[key] != called_by(connection, each.version_id))
        )
    ]:
        for key in stale:
            added[key] = add(*sources[key], even_unchanged=True)
    calls = [
        version_calls.CallRow(each.version_id, *binding)
        for key, each in added.items()
        if each.is_new
        for binding in bindings(key).items()
    ]
    decision_calls = [
        CallRow(each.version_id, *call)
        for key, each in added.items()
        if each.is_new
        for call in decided[key].items()
    ]
    database.dialect.write(connection, [(version_calls.ADD, calls), (ADD_CALLS, decision_calls)])
    return list(added.values())


def _add(
    database: Database,
    connection: Connection,
    digests: dict[bytes, str],
    file: File,
    process: Process,
    by: str | None,
    now: datetime,
    *,
    even_unchanged: bool = False,
) -> Deployed:
    digest = digests[file.content]
    row = processes.current_version(connection, process.key)
    forms = checking.forms_of(process)
    if row is not None and not even_unchanged and is_current(connection, file, process):
        is_retired = processes.states(connection, [process.key])[process.key].retired
        return Deployed(process.key, process.name, row.id, row.number, False, is_revived=is_retired)
    row = processes.add_version(
        connection,
        process.key,
        name=process.name,
        file_name=file.name,
        file_digest=digest,
        deployed_at=now,
        deployed_by=by,
    )
    used = [version_forms.FormRow(row.id, name, digests[form]) for name, form in forms.items()]
    database.dialect.write(connection, [(version_forms.ADD, used)])
    processes.remove_starts(connection, process.key)
    return Deployed(process.key, process.name, row.id, row.number, is_new=True)


def is_current(connection: Connection, file: File, process: Process) -> bool:
    """Whether the file and its forms are those of the current version."""
    row = processes.current_version(connection, process.key)
    if row is None or row.file_digest != hashlib.sha256(file.content).hexdigest():
        return False
    earlier = version_forms.of_version(connection, row.id)
    return checking.forms_of(process) == {each.file_name: each.content for each in earlier}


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
    database.dialect.write(
        connection, [(processes.MAKE_CURRENT, [current]), (processes.ADD_STARTS, starts)]
    )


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
                name, due_at = checking.first_start(trigger, settings, now)
            except FAULTS as fault:
                findings.append(
                    _error(
                        file, event.bpmn_id, f"The start timer: {fault}", checking.MEND_START_TIMER
                    )
                )
                continue
        elif isinstance(trigger, MessageTrigger | SignalTrigger):
            name = trigger.name.source
        else:
            continue
        if trigger.kind == "message":
            for other in processes.starts_on(connection, "message", name):
                cause = checking.starts_already(name, other.process_key)
                findings.append(_error(file, event.bpmn_id, cause, checking.MEND_START_MESSAGE))
        rows.append(
            processes.StartRow(
                process.key, event.bpmn_id, process.version_id, trigger.kind, name, now, due_at
            )
        )
    return rows


def _error(file: File, element: str, cause: str, mend: str) -> Finding:
    return Finding("error", file.name, None, element, cause, mend)


def _refuse_errors(findings: list[Finding]) -> None:
    if any(finding.severity == "error" for finding in findings):
        raise ModelRefused(findings)
