"""All that a running case may know of the world."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Protocol

from amends.engine.runtime.effects import Effects, PartRow, StepKey, UndoRow
from amends.engine.timing import Place

if TYPE_CHECKING:
    from amends.engine.runtime.process import Process
    from amends.engine.runtime.specs.decisions import Decision


class Chains(Protocol):
    """What all nodes know of the chains of messages and signals. Each is named by a case."""

    def count(self, root: str, lap: int) -> None: ...

    def widths(self, root: str, laps: Sequence[int]) -> list[int]:
        """How many cases have thrown in each of these laps."""

    def stopped_among(self, roots: Iterable[str]) -> str | None: ...

    def stop(self, root: str, at: StepKey) -> None: ...

    def end_stop(self, at: StepKey, *, goes_on: bool) -> None:
        """Sends what was held back meanwhile, or drops it."""


class Host(Protocol):
    now: datetime
    effects: Effects

    @property
    def chains(self) -> Chains: ...

    def newest_signal(self) -> int:
        """The id of the newest signal that some case has yet to hear, or 0."""

    def should_yield(self, runs: int) -> bool:
        """True once a case that never waits has kept the others waiting for long enough."""

    def is_declared_safe(self, topic: str) -> bool:
        """It asks the database, so it is for failures and doubts, and not for every job."""

    def place(self, zone: str | None, calendar: str | None) -> Place: ...

    def version(self, version_id: int) -> "Process": ...

    def process(self, key: str, which: int | str | None) -> "Process | None":
        """The version with that number, the newest with that tag, or else the current one."""

    def decision(self, key: str, which: int | str | None) -> "Decision | None":
        """The version with that number, the newest with that tag, or else the current one."""

    def large_value(self, case_id: str, digest: str) -> bytes: ...

    def part(self, case_id: str, part: int) -> PartRow | None: ...

    def parts_of(self, case_id: str, owner: int) -> Iterable[PartRow]: ...

    def undo_records(self, case_id: str) -> Iterable[UndoRow]:
        """The records that are open or being undone."""
