"""Processes and their versions."""

from collections.abc import Collection, Iterable
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from lxml import etree
from msgspec import Struct

from amends.engine.access.principals import Permission
from amends.engine.bpmn.element_templates import element_templates
from amends.engine.bpmn.nodes import Document
from amends.engine.bpmn.parsing import parse
from amends.engine.deployment.files import File
from amends.engine.door import Door, needs
from amends.engine.expressions.standalone import Standalone
from amends.engine.forms.fields import Form
from amends.engine.runtime.process import Process
from amends.engine.transactions.reader import Reader
from amends.engine.versions import differences
from amends.engine.versions.contract import Contract, contract_of
from amends.engine.versions.differences import Difference
from amends.engine.views.rows import Model, from_row, model_of
from amends.models.db.schema import Record
from amends.models.versions import processes, version_cases, version_forms


class Version(Struct):
    process: str
    version: int
    version_id: int
    name: str
    file_name: str
    sha256: str
    deployed_at: datetime
    deployed_by: str | None


class Offer(NamedTuple):
    model: Model
    is_retired: bool
    may_start: bool


class StartForm(NamedTuple):
    model: Model
    form: Form | None
    needs_key: bool
    context: Standalone


class Standing(Struct):
    """Which version of a process is current, and who last decided that."""

    version_id: int
    retired: bool
    changed_at: datetime
    changed_by: str | None


class Lineage(NamedTuple):
    versions: list[Version]
    """Newest first."""
    standing: Standing
    running: dict[int, int]
    """How many cases run on each, by its id."""


@needs(Permission.SEE_MODELS)
def current(door: Door) -> list[Version]:
    with door.reading() as viewer:
        return versions_from(viewer.deployed())


@needs(Permission.USE_PAGES)
def on_offer(door: Door) -> list[Offer]:
    """The processes whose models or cases they see."""
    sees_models, works = door.by.may(Permission.SEE_MODELS), door.by.may(Permission.WORK)
    with door.reading() as viewer:
        return [
            Offer(
                model_of(process),
                row.retired,
                works and viewer.sees(process) and not row.retired and _starts_by_hand(process),
            )
            for row in viewer.deployed()
            if viewer.sees(process := viewer.version(row.id)) or sees_models
        ]


@needs(Permission.SEE_CASES)
def with_visible_cases(door: Door) -> list[Version]:
    with door.reading() as viewer:
        return versions_from(viewer.visible_processes())


@needs(Permission.SEE_CASES)
def visible_models(door: Door, keys: Collection[str] = ()) -> dict[str, Model]:
    """The current version of these processes, or of all, if they see its cases. By key."""
    with door.reading() as viewer:
        named = {viewer.model(key).key for key in keys}
        rows = [row for row in viewer.visible_processes() if not named or row.process_key in named]
        return {row.process_key: model_of(viewer.version(row.id)) for row in rows}


@needs(Permission.WORK)
def start_form(door: Door, key: str) -> StartForm:
    with door.reading() as viewer:
        process = viewer.visible_process(key)
    return StartForm(
        model_of(process),
        process.start_form,
        process.unique_key == "ever",
        Standalone({}, viewer.now),
    )


@needs(Permission.WORK)
def to_start(door: Door, version_id: int) -> Model:
    with door.reading() as viewer:
        viewer.visible_process((process := viewer.model_with_id(version_id)).key)
    return model_of(process)


@needs(Permission.SEE_MODELS)
def model(door: Door, key: str, number: int | None = None) -> Model:
    """Without a number, the current version."""
    with door.reading() as viewer:
        return model_of(viewer.model(key, number))


@needs(Permission.SEE_MODELS)
def model_with_id(door: Door, version_id: int) -> Model:
    with door.reading() as viewer:
        return model_of(viewer.model_with_id(version_id))


@needs(Permission.SEE_MODELS)
def lineage(door: Door, key: str) -> Lineage:
    with door.reading() as viewer:
        connection, key = viewer.connection, viewer.model(key).key
        standing = from_row(Standing, processes.states(connection, [key])[key])
        return Lineage(
            versions_from(processes.versions_of(connection, key)),
            standing,
            version_cases.counts(connection, key),
        )


@needs(Permission.SEE_MODELS)
def contract(door: Door, key: str, number: int | None) -> Contract:
    with door.reading() as viewer:
        return contract_of(viewer.model(key, number))


@needs(Permission.SEE_MODELS)
def compare(door: Door, key: str, old: int, new: int) -> list[Difference]:
    with door.reading() as viewer:
        return differences.compare(
            viewer, *(viewer.model(key, each).version_id for each in (old, new))
        )


@needs(Permission.SEE_MODELS)
def files(door: Door, key: str, number: int | None) -> list[File]:
    """The model and then its forms, as they were uploaded."""
    with door.reading() as viewer:
        return files_of(viewer, viewer.model(key, number).version_id)


def files_of(reader: Reader, version_id: int) -> list[File]:
    rows = [processes.version_with_file(reader.connection, version_id)]
    rows += version_forms.of_version(reader.connection, version_id)
    return [File(row.file_name, bytes(row.content)) for row in rows if row]


@needs(Permission.SEE_MODELS)
def xml(door: Door, key: str, number: int) -> str:
    """The model as text, whatever the encoding of its file."""
    return etree.tostring(parse("", files(door, key, number)[0].content), encoding="unicode")


@needs(Permission.SEE_MODELS)
def diagram(door: Door, version_id: int) -> str:
    with door.reading() as viewer:
        return drawn(viewer, viewer.model_with_id(version_id).version_id)


@needs(Permission.SEE_MODELS)
def modeler_templates(door: Door) -> str:
    return element_templates(door.engine.settings.services, door.engine.settings.calendars)


def drawn(reader: Reader, version_id: int) -> str:
    """The model as the diagram viewer reads it, with a layout if it came without one."""
    row = processes.version_with_file(reader.connection, version_id)
    assert row is not None
    return _drawn(bytes(row.content))


@lru_cache(maxsize=8)
def _drawn(content: bytes) -> str:
    from amends.engine.bpmn.drawing import draw  # Slow to import, and most commands draw nothing.

    return draw(Document("", content)).xml


def versions_from(rows: Iterable[Record]) -> list[Version]:
    return [
        from_row(
            Version,
            row,
            process=row.process_key,
            version=row.number,
            version_id=row.id,
            sha256=row.file_digest,
        )
        for row in rows
    ]


def _starts_by_hand(process: Process) -> bool:
    kinds = {event.trigger_kind for event in process.start_events}
    return not (kinds and kinds <= {"message", "signal"})
