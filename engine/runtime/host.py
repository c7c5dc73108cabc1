"""All that a running case may know of the world."""

from collections.abc import Iterable
from datetime import datetime
from typing import TYPE_CHECKING, Protocol

from amends.engine.runtime.effects import Effects, PartRow, UndoRow
from amends.engine.timing import Place

if TYPE_CHECKING:
    from amends.engine.runtime.process import Process
    from amends.engine.runtime.specs.decisions import Decision


class Host(Protocol):
    now: datetime
    effects: Effects

    def should_yield(self, runs: int) -> bool:
        """True once a case that never waits has kept the others waiting for long enough."""

    def place(self, zone: str | None, calendar: str | None) -> Place: ...

    def version(self, version_id: int) -> "Process": ...

    def process(self, key: str, number: int | None) -> "Process | None":
        """That version of a process, or its current one."""

    def decision(self, key: str, which: int | str | None) -> "Decision | None":
        """The version with that number, the newest with that tag, or else the current one."""

    def large_value(self, case_id: str, digest: str) -> bytes: ...

    def part(self, case_id: str, part: int) -> PartRow | None: ...

    def parts_of(self, case_id: str, owner: int) -> Iterable[PartRow]: ...

    def undo_records(self, case_id: str) -> Iterable[UndoRow]:
        """The records that are open or being undone."""
