"""Live cases from earlier commits. One is used again only while its revision is the stored one."""

from collections import OrderedDict

from amends.engine.runtime.case import Case

DEFAULT_BYTES = 24 * 1024 * 1024
_BYTES_PER_CASE = 4000
_BYTES_PER_TOKEN = 1000


class CaseCache:
    def __init__(self, budget: int) -> None:
        self._budget = budget
        self._used = 0
        self._entries: OrderedDict[str, tuple[Case, int]] = OrderedDict()

    def __contains__(self, case_id: str) -> bool:
        return case_id in self._entries

    def revision_of(self, case_id: str) -> int | None:
        entry = self._entries.get(case_id)
        return None if entry is None else entry[0].revision

    def take(self, case_id: str) -> Case | None:
        """A case is out of the cache while a batch has it, so a failed batch leaves none behind."""
        case, size = self._entries.pop(case_id, (None, 0))
        self._used -= size
        return case

    def put(self, case: Case, saved_bytes: int) -> None:
        objects = len(case.tasks) + len(case.ledger)
        size = _BYTES_PER_CASE + _BYTES_PER_TOKEN * objects + 4 * (saved_bytes + case.loaded_bytes)
        case.host = None  # type: ignore[assignment]  # It would keep its whole batch alive.
        self._entries[case.id] = case, size
        self._used += size
        while self._used > self._budget:
            _, (oldest, size) = self._entries.popitem(last=False)
            self._used -= size
            oldest.discard()
