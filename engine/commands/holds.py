"""Holding the open jobs of a restored database, and releasing its cases."""

from collections.abc import Callable

from amends.engine.commands.base import CaseCommand, Command, required_reason
from amends.engine.commands.sweeps import LIMIT, Sweep
from amends.engine.errors import Conflict, Phrase
from amends.engine.runtime.case import Case
from amends.engine.runtime.effects import Happened
from amends.engine.runtime.resolution import Action, plan_resolution
from amends.engine.runtime.work import IncidentKind
from amends.engine.transactions.batch import Batch
from amends.models.cases import holds


class LookForRestore(Command[None], frozen=True):
    """Does nothing itself: the writer checks for a restore before it runs a batch."""

    picks_its_cases = True

    def prepare(self, batch: Batch) -> Callable[[], None]:
        return lambda: None


class GiveSignOfLife(LookForRestore, frozen=True):
    """Its commit mark shows an upgrade that a node of this release is still running."""

    def prepare(self, batch: Batch) -> Callable[[], None]:
        batch.has_written = True
        return super().prepare(batch)


class HoldOpenJobs(Sweep, frozen=True):
    """A claim would hold them too. This lists them for the leads before any worker asks."""

    def find_work(self, batch: Batch) -> Callable[[], int]:
        def apply() -> int:
            if not batch.memory.restore:  # Another node has only just noticed.
                return 0
            found = batch.lock_free(holds.unexamined(batch.connection, LIMIT, batch.left_out))
            for case_id in found:
                batch.holds.cases.want(case_id)
            for case_id in found:
                with batch.changing(case_id) as case:
                    batch.holds.hold(case.all_tokens())
            examined = [holds.Examined(case_id) for case_id in found]
            batch.database.dialect.write(batch.connection, [(holds.EXAMINE, examined)])
            return len(found)

        return apply


class ReleaseCase(CaseCommand[None], frozen=True):
    """Sends the jobs that are held, and holds no later one."""

    reason: str
    by: str | None = None

    def change(self, case: Case, batch: Batch) -> None:
        reason = required_reason(self.reason)
        retries = [
            plan_resolution(token, Action.RETRY, {}, by=self.by, reason=reason, confirmed=True)
            for token in case.all_tokens()
            if token.incident is not None and token.incident.kind is IncidentKind.HELD
        ]
        if not (retries or batch.holds.cases.get(case.id)):
            raise Conflict(Phrase("This case is not on hold."))
        batch.database.dialect.write(batch.connection, [(holds.RELEASE, [holds.HeldCase(case.id)])])
        batch.holds.cases.set(case.id, False)
        case.note(Happened.CASE_RELEASED, by=self.by, reason=reason)
        for retry in retries:
            retry()


class EndHolds(Command[int], frozen=True):
    """No further job is held. Gives the number of cases that were on hold."""

    def prepare(self, batch: Batch) -> Callable[[], int]:
        batch.caller.limits.check_all_processes()
        return batch.holds.release_all
