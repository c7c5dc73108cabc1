"""Sees whether cases fit another version. The dry run and the migration both ask here."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

from amends.engine.runtime.case import Case
from amends.engine.runtime.effects import HistoryRow
from amends.engine.runtime.migration.mapping import Misfit, StepMap
from amends.engine.runtime.migration.past import KINDS, Past
from amends.engine.runtime.migration.transfer import Transfer
from amends.engine.transactions.lookup import Lookup
from amends.engine.transactions.reader import Reader
from amends.models.cases import cases
from amends.models.versions import version_cases

UNREADABLE = "Something unforeseen went wrong with it. The server's log has the cause."


class Histories:
    """The first question about one case's past reads that of all."""

    def __init__(self, reader: Reader, case_ids: Iterable[str]) -> None:
        self._reader = reader
        self._stored = Lookup(self._read)
        for case_id in case_ids:
            self._stored.want(case_id)
        self._unsaved = _by_case(each for each in reader.effects.history if each.kind in KINDS)

    def of(self, case: Case) -> Past:
        return Past(
            case, lambda: (self._stored.get(case.id) or []) + self._unsaved.get(case.id, [])
        )

    def _read(self, case_ids: Iterable[str]) -> dict[str, list[HistoryRow]]:
        rows = version_cases.entries(self._reader.connection, case_ids, KINDS)
        return _by_case(HistoryRow(**row._mapping) for row in rows)


class Fit(NamedTuple):
    transfer: Transfer
    takes_key: bool
    frees_key: bool


class Fitting:
    def __init__(
        self,
        reader: Reader,
        step_map: StepMap,
        case_ids: Sequence[str],
        by: str | None,
        key_holders: Lookup[dict[str, str]] | None = None,
    ) -> None:
        self._map, self._by = step_map, by
        self._histories = Histories(reader, case_ids)
        self.key_holders = key_holders or Lookup(partial(cases.key_holders, reader.connection))

    def fit(self, case: Case) -> Fit:
        """Raises Misfit. A case that fits counts from now on as having its key, or not."""
        source, target, key = self._map.source, self._map.target, case.business_key
        transfer = Transfer(case, self._map, self._histories.of(case), self._by)
        is_unique = target.unique_key != "no"
        if key is None or case.process is not source or is_unique == (source.unique_key != "no"):
            return Fit(transfer, takes_key=False, frees_key=False)
        holders = dict(self.key_holders.get(key) or {})
        if not is_unique:
            holders.pop(source.key, None)
        elif holders.setdefault(source.key, case.id) != case.id:
            raise Misfit(f"Another case has its key, and version {target.number} allows only one.")
        self.key_holders.set(key, holders)
        return Fit(transfer, takes_key=is_unique, frees_key=not is_unique)


def _by_case(entries: Iterable[HistoryRow]) -> dict[str, list[HistoryRow]]:
    found: dict[str, list[HistoryRow]] = {}
    for entry in entries:
        found.setdefault(entry.case_id, []).append(entry)
    return found
