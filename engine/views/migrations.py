"""Migrations: how far each is, and the steps that a new one must map."""

from collections import defaultdict
from collections.abc import Hashable
from datetime import datetime
from typing import Literal, NamedTuple

from msgspec import Struct

from amends.client.values import decode
from amends.engine.access.principals import Permission
from amends.engine.access.visibility import Viewer
from amends.engine.door import Door, needs
from amends.engine.errors import NotFound
from amends.engine.runtime.migration.mapping import is_alike, kind_of, likely_names, steps_of
from amends.engine.views.rows import Paged, Part, Position, from_row, model_of, paged
from amends.models.db.schema import Record
from amends.models.versions import migration_runs, version_cases


class Migration(Struct):
    id: int
    process: str
    source: int
    target: int
    steps: dict[str, str]
    state: Literal["running", "finished", "stopped"]
    total: int
    moved: int
    left_behind: int
    reason: str
    started_at: datetime
    started_by: str | None
    ended_at: datetime | None
    stopped_by: str | None
    confirmed_by: str | None = None


class LeftBehind(Struct):
    case_id: str
    business_key: str | None
    cause: str


class MapRow(NamedTuple):
    step: Part
    waiting: int
    choices: list[Part]
    """Of the same tag. Rows of one kind share the list."""
    kind: int
    same: Part | None
    """The step with its id, if that is alike."""
    proposed: str | None
    """The step that it seems to have become."""


@needs(Permission.OVERSEE)
def latest(door: Door, most: int, process: str | None = None) -> list[Migration]:
    with door.reading() as viewer:
        keys = viewer.limit if process is None else [viewer.model(process).key]
        return list(map(_migration, migration_runs.latest(viewer.connection, keys, most)))


@needs(Permission.OVERSEE)
def show(door: Door, migration_id: int) -> Migration:
    with door.reading() as viewer:
        return _migration(row_of(viewer, migration_id))


@needs(Permission.OVERSEE)
def left_behind(door: Door, migration_id: int, position: Position) -> Paged[LeftBehind]:
    """The cases that did not fit, each with the cause."""
    with door.reading() as viewer:
        page = migration_runs.left_behind(
            viewer.connection, row_of(viewer, migration_id).id, viewer.limit, position
        )
        return paged(viewer, page, (from_row(LeftBehind, row) for row in page.rows))


@needs(Permission.STEER)
def steps_to_map(door: Door, key: str, source: int, target: int) -> list[MapRow]:
    """The steps at which cases wait, and those that the target lacks."""
    with door.reading() as viewer:
        old, new = viewer.model(key, source), viewer.model(key, target)
        waiting = version_cases.open_steps(viewer.connection, key, old.version_id)
    olds, news = model_of(old).elements, model_of(new).elements
    by_kind: dict[Hashable, list[Part]] = defaultdict(list)
    for each in steps_of(new):
        by_kind[each.tag, kind_of(each)].append(news[each.name])
    numbers: dict[Hashable, int] = {}
    rows, likely = [], likely_names(old, new)
    for step in steps_of(old):
        same, kind = new.elements.get(step.name), (step.tag, kind_of(step))
        part = news[step.name] if same is not None and is_alike(step, same) else None
        if step.name in waiting or part is None:
            number = numbers.setdefault(kind, len(numbers))
            rows.append(
                MapRow(
                    olds[step.name],
                    waiting.get(step.name, 0),
                    by_kind[kind],
                    number,
                    part,
                    likely.get(step.name),
                )
            )
    return rows


def row_of(viewer: Viewer, migration_id: int) -> Record:
    row = migration_runs.find(viewer.connection, migration_id)
    if row is None or not viewer.by.limits.has_process(row.process_key):
        raise NotFound(f"There is no migration {migration_id}.")
    return row


def _migration(row: Record) -> Migration:
    sign_off = decode(row.sign_off or "{}")
    return from_row(Migration, row, process=row.process_key, steps=decode(row.names), **sign_off)
