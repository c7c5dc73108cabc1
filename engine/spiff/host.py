"""What the database is to a case on the server, in memory and for one case."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime

from amends.engine.runtime.case import Case
from amends.engine.runtime.effects import Effects, PartRow, RecordState, StepKey, UndoRow
from amends.engine.runtime.process import Process
from amends.engine.runtime.specs.decisions import Decision
from amends.engine.runtime.token import Token, number_of
from amends.engine.runtime.work import TimerWait
from amends.engine.timing import Place


class LoneChains:
    """One case cannot grow in numbers. Messages that go round inside it count their own hops."""

    def count(self, root: str, lap: int) -> None:
        pass

    def widths(self, root: str, laps: Sequence[int]) -> list[int]:
        return [1] * len(laps)

    def stopped_among(self, roots: Iterable[str]) -> str | None:
        return None

    def stop(self, root: str, at: StepKey) -> None:
        pass

    def end_stop(self, at: StepKey, *, goes_on: bool) -> None:
        pass


class MemoryHost:
    chains = LoneChains()

    def __init__(
        self, processes: Iterable[Process], decisions: Mapping[str, Decision], zone: str
    ) -> None:
        self.now = datetime.now(UTC)
        self.effects = Effects()
        self.zone = Place(zone).zone
        self.processes = {each.key: each for each in processes}
        self._versions = {each.version_id: each for each in self.processes.values()}
        self._decisions = decisions
        self.large_values: dict[str, bytes] = {}
        self.records: dict[int, UndoRow] = {}
        self.timers: dict[int, Token] = {}
        self._queued: tuple[int, ...] = ()

    def commit(self, case: Case) -> Effects:
        """Keep what the case may ask for again. Gives all that it has changed."""
        effects = self.effects
        self.effects = Effects(thrown=effects.thrown)  # They are sent once the case is at rest.
        self.large_values |= {row.digest: row.content for row in effects.values}
        _keep_open(self.records, case.ledger.unsaved)
        case.mark_saved()
        case.remnants.clear()
        return effects

    def take_changes(self, case: Case) -> list[int]:
        """The tokens that may have changed since the last call, oldest first."""
        # A token is not marked as touched when it only joins or leaves the queue.
        changed = sorted({*case.touched, *case.queue, *self._queued}, key=number_of)
        self._queued = tuple(case.queue)
        for token in case.touched.values():
            if token.part and not case.parts.get(token.part):
                case.parts.pop(token.part, None)
            if token.id in case.tasks and isinstance(token.work, TimerWait):
                self.timers[token.id] = token
            else:
                self.timers.pop(token.id, None)
        case.touched.clear()
        return changed

    def open_records(self, case: Case) -> dict[int, UndoRow]:
        """With those since the last commit, as a callback may save the workflow between two."""
        return _keep_open(dict(self.records), case.ledger.unsaved)

    def should_yield(self, runs: int) -> bool:
        """After each run, so that the workflow can call back between any two steps."""
        return runs > 0

    def newest_signal(self) -> int:
        return 0

    def is_declared_safe(self, topic: str) -> bool:
        return False

    def place(self, zone: str | None, calendar: str | None) -> Place:
        return Place(zone or self.zone)

    def version(self, version_id: int) -> Process:
        return self._versions[version_id]

    def process(self, key: str, which: int | str | None) -> Process | None:
        return self.processes.get(key)

    def decision(self, key: str, which: int | str | None) -> Decision | None:
        return self._decisions.get(key)

    def large_value(self, case_id: str, digest: str) -> bytes:
        unsaved = (row.content for row in self.effects.values if row.digest == digest)
        return self.large_values.get(digest) or next(unsaved)

    def part(self, case_id: str, part: int) -> PartRow | None:
        return None  # All parts are always loaded.

    def parts_of(self, case_id: str, owner: int) -> Iterable[PartRow]:
        return ()

    def undo_records(self, case_id: str) -> Iterable[UndoRow]:
        return list(self.records.values())


def _keep_open(records: dict[int, UndoRow], changed: Mapping[int, UndoRow]) -> dict[int, UndoRow]:
    for step, row in changed.items():
        if row.state in (RecordState.OPEN, RecordState.UNDOING):
            records[step] = row
        else:
            records.pop(step, None)
    return records
