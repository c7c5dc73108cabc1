"""Deployed decisions: their versions, their logic, and what they give for some variables."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec import Struct

from amends.engine.access.decisions import sees_decision, visible_version
from amends.engine.access.principals import Permission
from amends.engine.deployment.decision_catalog import file_names, files_of
from amends.engine.deployment.files import File
from amends.engine.door import Door, needs
from amends.engine.errors import NotFound
from amends.engine.runtime.values import admit_all, plain
from amends.engine.versions import decision_differences
from amends.engine.versions.differences import Difference
from amends.engine.views.rows import from_row
from amends.models.db.schema import Record
from amends.models.versions import decisions

if TYPE_CHECKING:
    from amends.engine.access.visibility import Viewer
    from amends.engine.decisions.graph import Element
    from amends.engine.decisions.parameters import Parameter
    from amends.engine.runtime.specs.decisions import Decision


class DecisionVersion(Struct):
    decision: str
    version: int
    version_id: int
    name: str
    tag: str | None
    is_current: bool
    file_name: str
    sha256: str
    deployed_at: datetime
    deployed_by: str | None


class Evaluated(Struct):
    decision: str
    version: int
    result: Any
    """As the DMN standard has it. Dates and durations are ISO 8601 text."""
    rows: list[dict[str, Any]]
    """The outputs of each rule that counts, by name."""
    rules: dict[str, list[int]]
    """The numbers of the rules that matched, by table."""


class Description(NamedTuple):
    version: DecisionVersion
    elements: list[Element]
    """The decision, and then all that it needs."""
    parameters: list[Parameter]
    callers: list[str]
    """The keys of the processes that call it."""


@needs(Permission.SEE_MODELS)
def current(door: Door) -> list[DecisionVersion]:
    with door.reading() as viewer:
        sees = sees_decision(viewer)
        return [
            version_from(row)
            for row in decisions.current_versions(viewer.connection)
            if sees(row.key)
        ]


@needs(Permission.SEE_MODELS)
def versions(door: Door, key: str) -> list[DecisionVersion]:
    """Newest first."""
    with door.reading() as viewer:
        key = visible_version(viewer, key).key
        return list(map(version_from, decisions.versions_of(viewer.connection, key)))


@needs(Permission.SEE_MODELS)
def version(door: Door, key: str, number: int | None = None) -> DecisionVersion:
    """Without a number, the current one."""
    with door.reading() as viewer:
        return version_from(visible_version(viewer, key, number))


@needs(Permission.SEE_MODELS)
def version_with_id(door: Door, version_id: int) -> DecisionVersion:
    with door.reading() as viewer:
        row = decisions.with_id(viewer.connection, version_id)
        if row is None or not sees_decision(viewer)(row.key):
            raise NotFound(f"There is no version of a decision with the id {version_id}.")
    return version_from(row)


@needs(Permission.SEE_MODELS)
def describe(door: Door, key: str, number: int | None) -> Description:
    from amends.engine.decisions.parameters import parameters_of  # Slow to import.

    with door.reading() as viewer:
        row = visible_version(viewer, key, number)
        element = viewer.catalog.decisions.decision(viewer.connection, row).element
        callers = decisions.callers(viewer.connection).get(key, ())
    visible = sorted(filter(door.by.limits.has_process, callers))
    return Description(version_from(row), element.reachable(), parameters_of(element), visible)


@needs(Permission.SEE_MODELS)
def dependents(door: Door, key: str) -> list[str]:
    """The decisions that need this one. Each holds its own copy, whichever version is current."""
    with door.reading() as viewer:
        connection, sees = viewer.connection, sees_decision(viewer)
        key = visible_version(viewer, key).key
        digests = {row.file_digest for row in decisions.versions_of(connection, key)}
        related = (
            viewer.catalog.decisions.decision(connection, row).element
            for row in decisions.current_versions(connection)
            if sees(row.key) and not digests.isdisjoint(file_names(row))
        )
        return [each.key for each in related if key in each.needed_keys]


@needs(Permission.SEE_MODELS)
def evaluate(
    door: Door, key: str, variables: Mapping[str, Any], number: int | None = None
) -> Evaluated:
    """Nothing is recorded. A failed evaluation is refused as invalid."""
    with door.reading() as viewer:
        decision = compiled(viewer, key, number)
    now = viewer.local_now
    found = decision.element.evaluate(plain(admit_all(variables)), now)
    return Evaluated(key, decision.number, found.result, found.rows, found.rules)


@needs(Permission.SEE_MODELS)
def compare(door: Door, key: str, old: int, new: int) -> list[Difference]:
    with door.reading() as viewer:
        both = compiled(viewer, key, old), compiled(viewer, key, new)
    return decision_differences.compare(*both)


@needs(Permission.SEE_MODELS)
def files(door: Door, key: str, number: int | None) -> list[File]:
    """Its own file and then those that it imports, as they were uploaded."""
    with door.reading() as viewer:
        return files_of(viewer.connection, visible_version(viewer, key, number))


@needs(Permission.SEE_MODELS)
def xml(door: Door, key: str, number: int) -> str:
    """Its own file as text, whatever its encoding."""
    with door.reading() as viewer:
        return compiled(viewer, key, number).model.source.as_text()


def compiled(viewer: Viewer, key: str, number: int | None) -> Decision:
    return viewer.catalog.decisions.decision(
        viewer.connection, visible_version(viewer, key, number)
    )


def version_from(row: Record) -> DecisionVersion:
    return from_row(
        DecisionVersion,
        row,
        decision=row.key,
        version=row.number,
        version_id=row.id,
        sha256=row.file_digest,
    )
