"""Loads cases, and answers what they ask of the database while they run."""

from collections.abc import Callable, Iterable
from datetime import datetime
from functools import cached_property, partial
from typing import NamedTuple
from zoneinfo import ZoneInfo

from sqlalchemy import Connection

from amends.engine.deployment.catalog import Catalog
from amends.engine.runtime import state
from amends.engine.runtime.case import Case
from amends.engine.runtime.effects import Effects, PartRow, RecordState, UndoRow
from amends.engine.runtime.process import Process
from amends.engine.runtime.specs.decisions import Decision
from amends.engine.runtime.values import Snapshot, Types, Values
from amends.engine.runtime.work import CaseState
from amends.engine.settings import Settings
from amends.engine.timing import Place
from amends.engine.transactions.chain_records import ChainRecords
from amends.models.cases import cases, undo_records
from amends.models.db.database import Database
from amends.models.db.schema import Record
from amends.models.people import grants, staffing
from amends.models.versions import decisions, processes
from amends.models.work import topics


class Sources(NamedTuple):
    database: Database
    catalog: Catalog
    settings: Settings


class Reader:
    """The runtime's Host, for the length of one transaction."""

    def __init__(self, sources: Sources, connect: Callable[[], Connection], now: datetime) -> None:
        self.sources = sources
        self.database, self.catalog, self.settings = sources
        self._connect = connect
        self.now = now
        self.effects = Effects()

    @property
    def connection(self) -> Connection:
        return self._connect()

    def restore(self, row: Record) -> Case:
        case = Case(row.id, self.version(row.version_id), row.business_key, row.started_at, self)
        case.state, case.ended_at, case.revision = CaseState(row.state), row.ended_at, row.revision
        case.completed = row.ended_at is not None
        state.restore(case, row.workflow)
        return case

    def snapshot(self, case_id: str, values: Values, types: Types | None = None) -> Snapshot:
        """Stays readable after this transaction: large values never change."""
        return Snapshot(values, partial(_read_large_value, self.database, case_id), types)

    @cached_property
    def chains(self) -> ChainRecords:
        return ChainRecords(self._connect)

    def newest_signal(self) -> int:
        return 0

    def should_yield(self, runs: int) -> bool:
        return False

    def is_declared_safe(self, topic: str) -> bool:
        return bool(topics.declared_safe(self.connection, topic))

    def place(self, zone: str | None, calendar: str | None) -> Place:
        return self.settings.place(zone, calendar)

    @property
    def local_now(self) -> datetime:
        """In the installation's time zone, by which forms know what day it is."""
        return self.now.astimezone(ZoneInfo(self.settings.timezone))

    def version(self, version_id: int) -> Process:
        return self.catalog.at_hand(version_id) or self.catalog.version(self.connection, version_id)

    def current_version_id(self, key: str) -> int | None:
        return processes.current_version_ids(self.connection, [key]).get(key)

    def process(self, key: str, which: int | str | None) -> Process | None:
        if isinstance(which, str):
            return self.catalog.tagged(self.connection, key, which)
        version_id = (
            self.current_version_id(key)
            if which is None
            else processes.version_id(self.connection, key, which)
        )
        return None if version_id is None else self.version(version_id)

    def decision(self, key: str, which: int | str | None) -> Decision | None:
        if (key, which) not in self._decisions:
            row = self.decision_version(key, which)
            found = None if row is None else self.catalog.decisions.decision(self.connection, row)
            self._decisions[key, which] = found
        return self._decisions[key, which]

    def decision_version(self, key: str, which: int | str | None) -> Record | None:
        may_exist = f"{key}{which}".isprintable() and not (isinstance(which, int) and which >> 31)
        return decisions.find(self.connection, key, which) if may_exist else None

    @cached_property
    def _decisions(self) -> dict[tuple[str, int | str | None], Decision | None]:
        return {}

    @cached_property
    def staffed_lanes(self) -> set[str]:
        """The groups with a member who can do tasks, casefolded as lanes are."""
        return staffing.staffed_lanes(self.connection)

    def large_value(self, case_id: str, digest: str) -> bytes:
        for row in self.effects.values:
            if row.digest == digest and row.signal is not None:
                return cases.signal_value(self.connection, row.signal, digest)
            if row.digest == digest:
                return row.content
        return cases.large_value(self.connection, case_id, digest)

    def part(self, case_id: str, part: int) -> PartRow | None:
        row = cases.part(self.connection, case_id, part)
        return None if row is None else PartRow(**row._mapping)

    def parts_of(self, case_id: str, owner: int) -> Iterable[PartRow]:
        return [PartRow(**row._mapping) for row in cases.parts_of(self.connection, case_id, owner)]

    def undo_records(self, case_id: str) -> Iterable[UndoRow]:
        rows = [
            UndoRow(**row._mapping) for row in undo_records.unfinished(self.connection, case_id)
        ]
        for row in rows:
            row.state = RecordState(row.state)
        return rows

    @cached_property
    def granted_processes(self) -> set[str]:
        return grants.granted_processes(self.connection)


def _read_large_value(database: Database, case_id: str, digest: str) -> bytes:
    with database.read() as connection:
        return cases.large_value(connection, case_id, digest)
