"""What one transaction reads and counts of the chains of messages and signals."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from sqlalchemy import Connection

from amends.engine.runtime.effects import StepKey
from amends.engine.transactions.lookup import Lookup
from amends.models.cases import chains


class ChainRecords:
    def __init__(self, connect: Callable[[], Connection]) -> None:
        self._connect = connect
        self._stopped = Lookup(lambda roots: dict.fromkeys(chains.stopped(connect(), roots), True))
        self._stored: dict[tuple[str, int], int] = {}
        self.counted: Counter[tuple[str, int]] = Counter()
        """By root and lap, what this transaction has yet to write."""
        self.has_released = False

    def count(self, root: str, lap: int) -> None:
        self.counted[root, lap] += 1

    def widths(self, root: str, laps: Sequence[int]) -> list[int]:
        if missing := {lap for lap in laps if (root, lap) not in self._stored}:
            found = chains.widths(self._connect(), root, missing)
            self._stored.update({(root, lap): found.get(lap, 0) for lap in missing})
        return [self._stored[root, lap] + self.counted[root, lap] for lap in laps]

    def stopped_among(self, roots: Iterable[str]) -> str | None:
        for root in (roots := list(roots)):
            self._stopped.want(root)
        return next(filter(self._stopped.get, roots), None)

    def stop(self, root: str, at: StepKey) -> None:
        chains.stop(self._connect(), root, at.case_id, at.step)
        self._stopped.set(root, True)

    def end_stop(self, at: StepKey, *, goes_on: bool) -> None:
        for root in chains.end_stop(self._connect(), at.case_id, at.step, goes_on=goes_on):
            self._stopped.set(root, False)
        self._stored.clear()
        self.has_released |= goes_on
