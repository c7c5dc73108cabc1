"""Checking and deploying decisions, and binding the processes that call them."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from typing import TYPE_CHECKING

from amends.engine.actors import Limits
from amends.engine.deployment.decision_catalog import DecisionCatalog, file_names
from amends.engine.deployment.files import Deployed
from amends.engine.errors import Forbidden, Phrase
from amends.engine.findings import Finding
from amends.engine.runtime.process import Process
from amends.engine.runtime.specs.decisions import DecisionTask
from amends.models.versions import decisions, processes

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from amends.engine.decisions.models import Model
    from amends.models.db.database import Database


def check_limits(
    connection: Connection, limits: Limits, keys: Collection[str], uploaded: Iterable[Process] = ()
) -> None:
    """To change decisions changes their callers. So there must be one, and all within the limit."""
    if limits.processes is None:
        return
    callers = decisions.callers(connection)
    called_here = {key for process in uploaded for key in calls_of(process, {})}
    is_called = not (callers.keys() | called_here).isdisjoint(keys)
    for key in keys:
        others = callers.get(decisions.ANY_DECISION, set()) | callers.get(key, set())
        if not (others <= limits.processes and is_called):
            raise Forbidden(Phrase("Your limits leave out the decision '%(key)s'.", key=key))


def importers_left_out(
    connection: Connection, limits: Limits, sources: Mapping[str, Model]
) -> list[Finding]:
    """A version holds its own copy of what it imports, so a new import alone changes nothing."""
    if not sources or limits.processes is not None:
        return []
    importers = {
        row.file_name: json.loads(row.imports).keys()
        for row in decisions.current_versions(connection)
        if row.key not in sources and json.loads(row.imports)
    }
    findings = []
    for model in dict.fromkeys(sources.values()) if importers else ():
        keys = [each.key for each in model.decisions]
        earlier = decisions.file_digests(connection, keys) - {_digest(model)}
        for name in (name for name, imports in importers.items() if earlier & imports):
            cause = f"{name} imports this file, and goes on with the copy that it has."
            mend = "Deploy the two together."
            findings.append(Finding("warning", model.source.name, None, None, cause, mend))
    return findings


def _digest(model: Model) -> str:
    return hashlib.sha256(model.source.content).hexdigest()


def calls_of(process: Process, deployed: Mapping[str, int]) -> dict[str, int | None]:
    """The decisions that it calls, each with its number in `deployed` if a call is so bound."""
    calls: dict[str, int | None] = {}
    for task in process.elements.values():
        if isinstance(task, DecisionTask):
            key = task.called.source if task.called.is_literal else decisions.ANY_DECISION
            calls.setdefault(key, None)
            if task.binding == "deployment":
                calls |= {
                    each: n for each, n in deployed.items() if key in (each, decisions.ANY_DECISION)
                }
    return calls


def add_all(
    database: Database,
    connection: Connection,
    catalog: DecisionCatalog,
    sources: Mapping[str, Model],
    by: str | None,
    now: datetime,
) -> list[Deployed]:
    """`sources` has the model of each decision, by its key."""
    files = {each for model in sources.values() for each in model.with_imports()}
    digests = {each: _digest(each) for each in files}
    for each, digest in digests.items():
        kept = processes.FileRow(digest, each.source.content)
        database.dialect.write(connection, [(processes.KEEP_FILES, [kept])])
    deployed = []
    for key, model in sources.items():
        element, row = model.elements[key], decisions.find(connection, key, None)
        imports = {digests[each]: each.source.name for each in model.with_imports()[1:]}
        is_new = row is None or [*file_names(row)] != [digests[model], *imports]
        if row is None or is_new:
            row = decisions.add_version(
                connection,
                key,
                name=element.label,
                tag=element.version_tag,
                file_name=model.source.name,
                file_digest=digests[model],
                imports=json.dumps(imports),
                deployed_at=now,
                deployed_by=by,
            )
            current = decisions.CurrentVersion(key, row.id, now, by)
            database.dialect.write(connection, [(decisions.MAKE_CURRENT, [current])])
        catalog.keep(row, model)
        deployed.append(Deployed(key, element.label, row.id, row.number, is_new))
    return deployed
