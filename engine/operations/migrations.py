"""Tries, starts and stops migrations. The background work carries them out."""

import logging
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import astuple
from sqlalchemy.exc import DBAPIError

from amends.client.values import encode
from amends.engine.access.principals import Permission
from amends.engine.access.visibility import Viewer
from amends.engine.actors import Actor, Limits
from amends.engine.commands import Proposed
from amends.engine.commands.alone import is_under_rule
from amends.engine.commands.base import required_reason
from amends.engine.commands.migrations import CarryOnMigration
from amends.engine.door import Door, needs
from amends.engine.errors import Conflict, NotFound, Phrase
from amends.engine.runtime.case import Case
from amends.engine.runtime.migration.mapping import Misfit, StepMap, likely_names
from amends.engine.transactions.reader import Reader
from amends.engine.versions import differences
from amends.engine.versions.fitting import UNREADABLE, Fitting
from amends.engine.views.migrations import row_of
from amends.models.cases import cases, proposals
from amends.models.db.schema import Record
from amends.models.versions import migration_runs, version_cases

log = logging.getLogger("amends.engine")

EXAMPLES = 20
_READ_TOGETHER = 500


class Plan(Struct, frozen=True):
    process: str
    source: int
    target: int
    """These two are version numbers."""
    steps: Mapping[str, str] = {}
    """Ids in the target, by ids in the source. An id that is left out stands for itself."""
    cases: Sequence[str] | None = None
    """By default, all that run on the source."""


class Example(NamedTuple):
    case_id: str
    business_key: str | None


@dataclass
class Misfits:
    cause: str
    count: int = 0
    examples: list[Example] = field(default_factory=list)


@dataclass
class DeadlineChanges:
    moved: int = 0
    least_seconds: float = 0
    most_seconds: float = 0
    """How far they move. Less than 0 is to an earlier time."""
    added: int = 0
    removed: int = 0

    def count(self, before: Mapping[int, datetime], after: Mapping[int, datetime]) -> None:
        self.added += len(after.keys() - before.keys())
        self.removed += len(before.keys() - after.keys())
        for step in before.keys() & after.keys():
            if seconds := (after[step] - before[step]).total_seconds():
                known = (self.least_seconds, self.most_seconds) if self.moved else ()
                self.least_seconds, self.most_seconds = (
                    min((seconds, *known)),
                    max((seconds, *known)),
                )
                self.moved += 1


@dataclass(frozen=True)
class DryRun:
    total: int
    fitting: int
    misfits: list[Misfits]
    """The most frequent cause first."""
    deadlines: DeadlineChanges
    """In the cases that fit."""
    proposed_steps: dict[str, str]
    """Steps that seem only to have a new id, and that the plan does not map."""


@needs(Permission.STEER)
def dry_run(door: Door, plan: Plan) -> DryRun:
    causes: dict[str, Misfits] = {}
    deadlines = DeadlineChanges()
    with door.reading() as reader:
        step_map, case_ids = _resolve(reader, plan)
        holders = None
        for first in range(0, len(case_ids), _READ_TOGETHER):
            some = case_ids[first : first + _READ_TOGETHER]
            fitting = Fitting(reader, step_map, some, door.by.name, holders)
            rows = cases.read(reader.connection, some)
            holders = fitting.key_holders
            for key in filter(None, (row.business_key for row in rows)):
                holders.want(key)
            for row in rows:
                if cause := _cause(reader, fitting, row, deadlines):
                    group = causes.setdefault(cause, Misfits(cause))
                    group.count += 1
                    if group.count <= EXAMPLES:
                        group.examples.append(Example(row.id, row.business_key))
    misfits = sorted(causes.values(), key=lambda group: -group.count)
    proposed = likely_names(step_map.source, step_map.target)
    unmapped = {old: new for old, new in proposed.items() if old not in plan.steps}
    fitting_count = len(case_ids) - sum(each.count for each in misfits)
    return DryRun(len(case_ids), fitting_count, misfits, deadlines, unmapped)


@needs(Permission.STEER)
def start(door: Door, plan: Plan, reason: str) -> int | Proposed:
    """Gives the migration's id. It covers the cases that run on the source when it starts."""
    reason, by = required_reason(reason), door.by

    def change(viewer: Viewer) -> int | Proposed:
        step_map, case_ids = _startable(viewer, plan)
        is_guarded = by.four_eyes is not None and _could_matter(viewer, step_map)
        if not is_guarded or by.four_eyes == "exempt":
            return _start(
                viewer, step_map, case_ids, by.name, reason, {"exempt": True} if is_guarded else {}
            )
        waiting = encode(_Waiting(*astuple(plan), reason=reason, limit=by.processes)).decode()
        row = proposals.ProposalRow(
            secrets.token_hex(13),
            plan.process,
            None,
            None,
            None,
            waiting,
            "{}",
            by.name,
            by.person,
            viewer.now,
        )
        return Proposed(proposals.add_once(viewer.connection, viewer.database.dialect, row))

    outcome = door.write(change, int | Proposed, lock="migration")
    door.engine.wake()
    return outcome


@needs(Permission.STEER)
def stop(door: Door, migration_id: int) -> None:
    """The cases that have been moved stay moved."""

    def change(viewer: Viewer) -> None:
        if not migration_runs.stop(
            viewer.connection, row_of(viewer, migration_id).id, door.by.name, viewer.now
        ):
            raise Conflict(Phrase("This migration is already over."))

    door.write(change)


def _resolve(viewer: Viewer, plan: Plan) -> tuple[StepMap, Sequence[str]]:
    source, target = (viewer.model(plan.process, number) for number in (plan.source, plan.target))
    step_map = StepMap(source, target, plan.steps)
    running = version_cases.ids(viewer.connection, source.key, source.version_id, viewer.limit)
    if plan.cases is None:
        return step_map, running
    if others := sorted(set(plan.cases).difference(running)):
        raise NotFound(f"No case {others[0]!r:.80} runs on version {source.number}.")
    return step_map, sorted(set(plan.cases))


def _deadlines_of(case: Case) -> dict[int, datetime]:
    return {each.id: each.deadline.due_at for each in case.all_tokens() if each.deadline}


def _cause(reader: Reader, fitting: Fitting, row: Record, deadlines: DeadlineChanges) -> str | None:
    """Migrates a copy of the case, which is then thrown away."""
    try:
        transfer = fitting.fit(case := reader.restore(row)).transfer
        before = _deadlines_of(case)
        transfer.apply(None, None, 0)
        deadlines.count(before, _deadlines_of(case))
    except Misfit as misfit:
        return str(misfit)
    except DBAPIError:
        raise
    except Exception:
        log.exception("Case %s could not be read.", row.id)
        return UNREADABLE
    return None


class _Waiting(Plan, frozen=True, kw_only=True):
    kind: str = "migration"
    reason: str
    limit: frozenset[str] | None


def start_confirmed(viewer: Viewer, proposal: Record) -> None:
    """It covers only the cases that both leads may steer."""
    waiting = msgspec.json.decode(proposal.change, type=_Waiting)
    if waiting.limit is not None:
        both = Limits(processes=frozenset(filter(viewer.by.limits.has_process, waiting.limit)))
        viewer = Viewer(viewer.shared, Actor(viewer.by.name, limits=both))
    sign_off = {"confirmed_by": viewer.by.name}
    _start(viewer, *_startable(viewer, waiting), proposal.proposed_by, waiting.reason, sign_off)


@needs(Permission.REPAIR)
def carry_on(door: Door) -> int:
    """Moves the next cases of the oldest migration, as a server does. Gives how many."""
    return door.engine.execute(CarryOnMigration())


def _could_matter(reader: Reader, step_map: StepMap) -> bool:
    """Under the four-eyes rule, only a version that differs in its words alone is harmless."""
    source, target = step_map.source, step_map.target
    return is_under_rule(reader, source) and bool(
        step_map.names
        or source.deployed_with != target.deployed_with
        or source.decisions_deployed_with != target.decisions_deployed_with
        or any(
            each.change != "changed"
            or not {changed.setting for changed in each.settings} <= {*differences.WORDS}
            for each in differences.compare(reader, source.version_id, target.version_id)
        )
    )


def _startable(viewer: Viewer, plan: Plan) -> tuple[StepMap, Sequence[str]]:
    step_map, case_ids = _resolve(viewer, plan)
    if not case_ids:
        raise Conflict(Phrase("No case runs on version %(version)s.", version=plan.source))
    if other := migration_runs.running_from(viewer.connection, step_map.source.version_id):
        raise Conflict(
            Phrase(
                "Migration %(number)s is still moving cases off version %(version)s.",
                number=other.id,
                version=plan.source,
            )
        )
    return step_map, case_ids


def _start(
    reader: Reader,
    step_map: StepMap,
    case_ids: Sequence[str],
    by: str,
    reason: str,
    sign_off: Mapping[str, object],
) -> int:
    migration_id = migration_runs.add(
        reader.connection,
        process_key=step_map.source.key,
        source_id=step_map.source.version_id,
        target_id=step_map.target.version_id,
        names=encode(step_map.names).decode(),
        reason=reason,
        started_at=reader.now,
        started_by=by,
        sign_off=encode(sign_off).decode(),
        total=len(case_ids),
    )
    listed = [migration_runs.Listed(migration_id, case_id) for case_id in case_ids]
    reader.database.dialect.write(reader.connection, [(migration_runs.LIST, listed)])
    return migration_id
