"""Checks that each case's rows agree with its serialized state, and rebuilds those that do not."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import asdict
from sqlalchemy import Table
from sqlalchemy.exc import DBAPIError

from amends.engine.access.principals import Permission
from amends.engine.commands import LookForRestore
from amends.engine.commands.base import Command
from amends.engine.door import Door, needs
from amends.engine.errors import NotFound
from amends.engine.runtime import projection, shelf
from amends.engine.runtime.case import Case
from amends.engine.runtime.effects import Effects, Happened
from amends.engine.runtime.lifecycle import OPEN_STATES
from amends.engine.runtime.values import LargeValue
from amends.engine.runtime.work import CaseState, LoopWork
from amends.engine.transactions.batch import Batch, holds_key
from amends.engine.transactions.holds import WHAT_HAPPENED
from amends.engine.transactions.reader import Reader
from amends.models.cases import case_tables, cases, history, holds, messages, undo_records
from amends.models.db.bulk import Bulk
from amends.models.db.schema import Record
from amends.models.work import incidents, steps

_CASES_AT_ONCE = 200
_ORPHANS_NAMED = 1000
_DERIVED: dict[Table, Callable[[Effects], Sequence[Any]]] = {
    steps.steps: lambda effects: effects.steps,
    steps.candidates: lambda effects: effects.candidates,
    steps.timers: lambda effects: effects.timers,
    messages.subscriptions: lambda effects: effects.subscriptions,
    cases.case_search: lambda effects: effects.search,
    cases.case_terms: lambda effects: effects.terms,
}
_NUMBERED = history.history, undo_records.undo_records
_STATE_AFTER = {
    Happened.CASE_STARTED: CaseState.ACTIVE,
    Happened.CASE_RESUMED: CaseState.ACTIVE,
    Happened.CASE_SUSPENDED: CaseState.SUSPENDED,
    Happened.CASE_COMPLETED: CaseState.COMPLETED,
    Happened.CASE_CANCELLED: CaseState.CANCELLED,
    Happened.CASE_UNDO_STARTED: CaseState.COMPENSATING,
    Happened.CASE_COMPENSATED: CaseState.COMPENSATED,
}
_RETAKE_KEYS = Bulk(cases.case_keys, "insert_missing")


@dataclass(frozen=True)
class Finding:
    case_id: str
    table: str
    problem: str
    """It names keys and columns, and never a variable's value."""
    can_rebuild: bool = True


@dataclass
class Report:
    checked: int = 0
    findings: list[Finding] = field(default_factory=list)
    hold: str | None = None
    """Why cases are on hold, if any are."""


@needs(Permission.REPAIR)
def examine(door: Door, case_ids: Sequence[str] | None = None) -> Report:
    """These cases, or all of them. It takes no locks, so it may run beside the nodes.

    A case and its rows are read in one snapshot, and a snapshot lasts for a few cases only.
    """
    engine, report = door.engine, Report(hold=_hold(door))
    if case_ids is not None:
        for case_id in case_ids:
            with engine.reading() as reader:
                if not case_id.isalnum() or not (row := cases.find(reader.connection, case_id)):
                    raise NotFound(f"There is no case {case_id!r:.80}.")
                _examine(reader, [row], report)
        return report
    after = ""
    while True:
        with engine.reading() as reader:
            if not (rows := case_tables.cases_after(reader.connection, after, _CASES_AT_ONCE)):
                break
            _examine(reader, rows, report)
        after = rows[-1].id
    for table in case_tables.owned():
        with engine.database.read() as connection:
            report.findings += [
                Finding(case_id, table.name, "There are rows, but no such case.")
                for case_id in case_tables.orphans(connection, table, _ORPHANS_NAMED)
            ]
    return report


def _hold(door: Door) -> str | None:
    door.engine.execute(LookForRestore())
    with door.reading() as viewer:
        known, count = holds.state(viewer.connection), holds.count(viewer.connection)
    if not (known and count):
        return None
    return f"{WHAT_HAPPENED[known.cause]} Cases whose `never` jobs are held: {count:,}."


@needs(Permission.REPAIR)
def rebuild(door: Door, findings: Sequence[Finding]) -> list[str]:
    """Gives the cases whose rows were written anew, or removed because the case is gone."""
    # A state that is damaged itself is no ground to build on, and its rows are evidence.
    damaged = {finding.case_id for finding in findings if not finding.can_rebuild}
    ids = sorted({finding.case_id for finding in findings} - damaged)
    for case_id in ids:
        door.run(RebuildRows(case_id))
    return ids


class RebuildRows(Command[None], frozen=True):
    case_id: str

    def prepare(self, batch: Batch) -> Callable[[], None]:
        batch.want(self.case_id)

        def apply() -> None:
            connection, ids = batch.connection, [self.case_id]
            if cases.find(connection, self.case_id) is None:
                case_tables.delete_rows(connection, case_tables.owned(), ids)
                return
            with batch.changing(self.case_id) as case:
                _touch_all(case)
                case_tables.delete_rows(connection, _DERIVED, ids)
                if (holds := _should_hold_key(case)) is not None:
                    key = cases.KeyRow(case.business_key or "", case.process.key, case.id)
                    bulk = _RETAKE_KEYS if holds else cases.FREE_KEYS
                    batch.database.dialect.write(connection, [(bulk, [key])])

        return apply


def _touch_all(case: Case) -> None:
    """The next save then writes every row that the case should have."""
    for token in case.all_tokens():
        token.touch()
    case.index_again()


def _should_hold_key(case: Case) -> bool | None:
    """None if either is right: a finished case that is being undone has given its key up."""
    if case.business_key is None or case.state is CaseState.COMPENSATING:
        return None
    return holds_key(case)


def _examine(reader: Reader, rows: Sequence[Record], report: Report) -> None:
    connection, ids = reader.connection, [row.id for row in rows]
    stored: dict[str, dict[Table, list[Record]]] = defaultdict(lambda: defaultdict(list))
    for read, tables in (
        (case_tables.rows_of, [*_DERIVED, incidents.incidents]),
        (case_tables.keys_of, [cases.case_parts, cases.case_values, *_NUMBERED]),
    ):
        for table in tables:
            for found in read(connection, table, ids):
                stored[found.case_id][table].append(found)
    holders = cases.key_holders(connection, {row.business_key for row in rows} - {None})
    for row in rows:
        report.checked += 1
        effects = Effects()
        try:
            case = reader.restore(row)
            _touch_all(case)
            damage = list(_damage(case, stored[row.id]))
            projection.save(case, effects)
        except DBAPIError:
            raise
        except Exception as error:
            problem = f"The state cannot be read: {type(error).__name__}: {error}"
            report.findings.append(Finding(row.id, "cases", problem, can_rebuild=False))
            continue
        report.findings += [Finding(row.id, t.name, text, can_rebuild=False) for t, text in damage]
        report.findings += [
            Finding(row.id, table.name, problem)
            for table, derived in _DERIVED.items()
            for problem in _differences(table, derived(effects), stored[row.id][table])
        ]
        holds = holders.get(row.business_key, {}).get(row.process_key) == row.id
        if _should_hold_key(case) not in (None, holds):
            problem = "It still holds its key." if holds else "It does not hold its key."
            report.findings.append(Finding(row.id, cases.case_keys.name, problem))


def _differences(table: Table, derived: Sequence[Any], stored: Sequence[Record]) -> Iterator[str]:
    names = [column.name for column in table.primary_key if column.name != "case_id"]

    def label(row: Any) -> str:
        if table is cases.case_terms:  # A term is a part of a value, which a finding never shows.
            return f"name {row.name}, term {cases.digest_of(row.term)[:8]}"
        return ", ".join(f"{name} {getattr(row, name)}" for name in names)

    left = {label(row): row for row in stored}
    for key, row in {label(row): row for row in derived}.items():
        if (found := left.pop(key, None)) is None:
            yield f"The row is missing: {key}."
        elif table is steps.timers and row.step == projection.NEXT_TURN:
            continue  # It is due whenever it was written.
        elif wrong := [n for n, value in asdict(row).items() if getattr(found, n) != value]:
            yield f"The row differs in {', '.join(wrong)}: {key}."
    for key in left:
        yield f"The state has nothing for the row: {key}."


def _damage(case: Case, stored: dict[Table, list[Record]]) -> Iterator[tuple[Table, str]]:
    """Disagreements with rows that do not derive from the state."""
    tokens = case.all_tokens()
    stopped = {token.incident.number for token in tokens if token.incident}
    unresolved = {row.number for row in stored[incidents.incidents] if row.resolved_at is None}
    for number in sorted(stopped - unresolved):
        yield incidents.incidents, f"Incident {number} stops a step, and has no open row."
    for number in sorted(unresolved - stopped):
        yield incidents.incidents, f"Incident {number} is open, and stops no step."
    for part in sorted({row.part for row in stored[cases.case_parts]} - case.parts.keys()):
        if not shelf.is_shelf(part):
            yield cases.case_parts, f"Part {part} belongs to no step."
    digests = {row.digest for row in stored[cases.case_values]}
    for token in tokens:
        if isinstance(token.work, LoopWork) and token.task_spec.has_parts(token):
            running = sum(child.task_spec is token.task_spec.activity for child in token.below())
            if (lost := token.work.started - token.work.completed - running) > 0:
                yield cases.case_parts, f"{lost} instances of step {token.id} are missing."
        for name, value in token.data.items():
            if isinstance(value, LargeValue) and value.digest not in digests:
                yield cases.case_values, f"The value of '{name}' is missing."
    numbers = {row.number for table in _NUMBERED for row in stored[table]}
    if max(numbers, default=0) > case.entry_count:
        yield history.history, "The history is newer than the state."
    elif len(numbers) < case.entry_count:
        missing = case.entry_count - len(numbers)
        yield history.history, f"{missing} of its history entries and undo records are missing."
    else:
        yield from _standing(case, stored[history.history])


def _standing(case: Case, entries: Sequence[Record]) -> Iterator[tuple[Table, str]]:
    """These two columns are not in the serialized state, and retention goes by them."""
    turns = sorted((row.number, row.kind) for row in entries if row.kind in _STATE_AFTER)
    if turns and (told := _STATE_AFTER[turns[-1][1]]) is not case.state:
        yield cases.cases, f"It is marked {case.state}, and its history says {told}."
    elif (case.ended_at is None) != (case.state in OPEN_STATES):
        yield cases.cases, f"It is {case.state}, which its ended_at contradicts."
