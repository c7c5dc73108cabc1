"""Moving cases to another version, and one step to another element."""

from collections.abc import Callable, Sequence
from functools import partial

from amends.client.values import decode
from amends.engine.commands.base import find_step, required_reason
from amends.engine.commands.four_eyes import Intervention, Planned
from amends.engine.commands.sweeps import Sweep
from amends.engine.errors import Conflict, NotFound, Phrase
from amends.engine.runtime import four_eyes
from amends.engine.runtime.case import Case
from amends.engine.runtime.migration.mapping import Misfit, StepMap
from amends.engine.runtime.migration.step_moves import plan_move
from amends.engine.runtime.specs.jobs import JobTask
from amends.engine.transactions.batch import Batch
from amends.engine.versions.fitting import UNREADABLE, Fitting, Histories
from amends.models.cases import cases
from amends.models.db.schema import Record
from amends.models.versions import migration_runs, version_cases

CASES_PER_BATCH = 100


class CarryOnMigration(Sweep, frozen=True):
    """Migrate the next cases of the oldest migration that no other node is working on.

    The cases and the progress share a commit, so after a crash it goes on where it stopped.
    """

    def find_work(self, batch: Batch) -> Callable[[], int]:
        row = migration_runs.lock_oldest_running(batch.connection)
        if row is None:
            return lambda: 0
        case_ids = migration_runs.waiting(batch.connection, row.id, CASES_PER_BATCH + 1)
        is_last, case_ids = len(case_ids) <= CASES_PER_BATCH, case_ids[:CASES_PER_BATCH]
        for case_id in case_ids:
            batch.want(case_id)

        def apply() -> int:
            causes = _migrate(batch, row, case_ids)
            for case_id in case_ids:
                if cause := causes.get(case_id):
                    left = migration_runs.LeftBehind(row.id, case_id, cause)
                    batch.rows[migration_runs.LEAVE_BEHIND].append(left)
                else:
                    batch.rows[migration_runs.UNLIST].append(migration_runs.Listed(row.id, case_id))
            batch.rows[migration_runs.ADVANCE].append(
                migration_runs.Progress(
                    row.id,
                    row.moved + len(case_ids) - len(causes),
                    row.left_behind + len(causes),
                    "finished" if is_last else "running",
                    batch.now if is_last else None,
                )
            )
            return len(case_ids) or 1

        return apply


def _migrate(batch: Batch, migration: Record, case_ids: Sequence[str]) -> dict[str, str]:
    """Migrate the cases. Returns the cause for each one that could not be migrated."""
    source, target = batch.version(migration.source_id), batch.version(migration.target_id)
    step_map = StepMap(source, target, decode(migration.names))
    fitting = Fitting(batch, step_map, case_ids, migration.started_by, batch.key_holders)
    causes = {case_id: UNREADABLE for case_id in case_ids if case_id in batch.left_out}
    moved, own, taken, freed = [], [], [], []
    sign_off = decode(migration.sign_off or "{}")
    for case_id in (each for each in case_ids if each not in causes):
        try:
            with batch.changing(case_id) as case:
                fit = fitting.fit(case)
                own += [case_id] if case.process is source else []
                fit.transfer.apply(migration.started_by, migration.reason, migration.id, **sign_off)
        except Misfit as misfit:
            causes[case_id] = str(misfit)
        except NotFound:
            causes[case_id] = "It no longer exists."
        else:
            moved.append(case_id)
            key = cases.KeyRow(case.business_key or "", source.key, case_id)
            taken += [key] if fit.takes_key else []
            freed += [key] if fit.frees_key else []
    # Delete these now: the one statement that saves the batch cannot see its own changes.
    version_cases.clear_candidates(batch.connection, moved)
    version_cases.clear_search(batch.connection, own)
    keys = [(cases.TAKE_KEYS, taken), (cases.FREE_KEYS, freed)]
    batch.database.dialect.write(batch.connection, keys)
    return causes


class MoveStep(Intervention, frozen=True, tag="move"):
    """Withdraw an open step, and go on at the element `to`."""

    step: int
    to: str
    reason: str
    by: str | None = None
    confirmed: bool = False
    """Needed where it could send a step again that must never run twice, or strand a branch."""

    def plan(self, case: Case, batch: Batch) -> Planned:
        reason = required_reason(self.reason)
        if (token := find_step(case, self.step)) is None:
            raise Conflict(Phrase("This step is already over."))
        past = Histories(batch, [case.id]).of(case)
        leaving, target, move = plan_move(
            token, self.to, past, self.by, reason, confirmed=self.confirmed
        )
        # Leaving a job out needs no second lead by itself, only if another step comes after it.
        spec = leaving.task_spec
        passed = four_eyes.after(spec) if isinstance(spec, JobTask) else [spec]
        return Planned(move, token, partial(four_eyes.leads_to_a_step, leaving, [target, *passed]))
