"""Tries, starts and stops migrations. The background work carries them out."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sqlalchemy.exc import DBAPIError

from amends.client.values import encode
from amends.engine.actors import NO_LIMITS, Limits
from amends.engine.commands.base import required_reason
from amends.engine.engine import Engine
from amends.engine.errors import Conflict, NotFound, Phrase
from amends.engine.operations.versions import numbered
from amends.engine.runtime.migration.mapping import Misfit, StepMap
from amends.engine.transactions.reader import Reader
from amends.engine.versions.fitting import UNREADABLE, Fitting
from amends.models.cases import cases
from amends.models.db.schema import Record
from amends.models.versions import migration_runs, version_cases

log = logging.getLogger("amends.engine")

EXAMPLES = 20
_READ_TOGETHER = 500


@dataclass(frozen=True)
class Plan:
    process: str
    source: int
    target: int
    """These two are version numbers."""
    steps: Mapping[str, str] = field(default_factory=dict)
    """Ids in the target, by ids in the source. An id that is left out stands for itself."""
    cases: Sequence[str] | None = None
    """By default, all that run on the source."""
    limits: Limits = NO_LIMITS


class Example(NamedTuple):
    case_id: str
    business_key: str | None


@dataclass
class Misfits:
    cause: str
    count: int = 0
    examples: list[Example] = field(default_factory=list)


@dataclass(frozen=True)
class DryRun:
    total: int
    fitting: int
    misfits: list[Misfits]
    """The most frequent cause first."""


def dry_run(engine: Engine, plan: Plan, by: str) -> DryRun:
    causes: dict[str, Misfits] = {}
    with engine.reading() as reader:
        step_map, case_ids = _resolve(reader, plan)
        holders = None
        for first in range(0, len(case_ids), _READ_TOGETHER):
            some = case_ids[first : first + _READ_TOGETHER]
            fitting = Fitting(reader, step_map, some, by, holders)
            rows = cases.read(reader.connection, some)
            holders = fitting.key_holders
            for key in filter(None, (row.business_key for row in rows)):
                holders.want(key)
            for row in rows:
                if cause := _cause(reader, fitting, row):
                    group = causes.setdefault(cause, Misfits(cause))
                    group.count += 1
                    if group.count <= EXAMPLES:
                        group.examples.append(Example(row.id, row.business_key))
    misfits = sorted(causes.values(), key=lambda group: -group.count)
    return DryRun(len(case_ids), len(case_ids) - sum(each.count for each in misfits), misfits)


def start(engine: Engine, plan: Plan, by: str | None, reason: str) -> int:
    """Gives the migration's id. It covers the cases that run on the source at this moment."""
    reason, database, now = required_reason(reason), engine.database, engine.clock.now()
    with database.write() as connection:
        database.dialect.lock(connection, "migration")
        reader = engine.reader(connection, now)
        step_map, case_ids = _resolve(reader, plan)
        if not case_ids:
            raise Conflict(Phrase("No case runs on version %(version)s.", version=plan.source))
        if other := migration_runs.running_from(connection, step_map.source.version_id):
            raise Conflict(
                Phrase(
                    "Migration %(number)s is still moving cases off version %(version)s.",
                    number=other.id,
                    version=plan.source,
                )
            )
        migration_id = migration_runs.add(
            connection,
            process_key=plan.process,
            source_id=step_map.source.version_id,
            target_id=step_map.target.version_id,
            names=encode(step_map.names).decode(),
            reason=reason,
            started_at=now,
            started_by=by,
            total=len(case_ids),
        )
        listed = [migration_runs.Listed(migration_id, case_id) for case_id in case_ids]
        database.dialect.write(connection, [(migration_runs.LIST, listed)])
    engine.wake()
    return migration_id


def stop(engine: Engine, migration_id: int, by: str | None, limits: Limits = NO_LIMITS) -> None:
    """The cases that have been moved stay moved."""
    with engine.reading() as reader:
        find(reader, migration_id, limits)
    now = engine.clock.now()
    with engine.database.write() as connection:
        if not migration_runs.stop(connection, migration_id, by, now):
            raise Conflict(Phrase("This migration is already over."))


def find(reader: Reader, migration_id: int, limits: Limits = NO_LIMITS) -> Record:
    row = migration_runs.find(reader.connection, migration_id)
    if row is None or not limits.has_process(row.process_key):
        raise NotFound(f"There is no migration {migration_id}.")
    return row


def _resolve(reader: Reader, plan: Plan) -> tuple[StepMap, Sequence[str]]:
    source, target = (
        numbered(reader, plan.process, number, plan.limits) for number in (plan.source, plan.target)
    )
    step_map = StepMap(source, target, plan.steps)
    running = version_cases.ids(
        reader.connection, source.key, source.version_id, plan.limits.processes
    )
    if plan.cases is None:
        return step_map, running
    if others := sorted(set(plan.cases).difference(running)):
        raise NotFound(f"No case {others[0]!r:.80} runs on version {source.number}.")
    return step_map, sorted(set(plan.cases))


def _cause(reader: Reader, fitting: Fitting, row: Record) -> str | None:
    try:
        fitting.fit(reader.restore(row))
    except Misfit as misfit:
        return str(misfit)
    except DBAPIError:
        raise
    except Exception:
        log.exception("Case %s could not be read.", row.id)
        return UNREADABLE
    return None
