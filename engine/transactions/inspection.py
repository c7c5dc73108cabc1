"""Looks inside one case, and changes nothing. Lists and counts read rows instead."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from amends.client.values import decode
from amends.engine.actors import absent_case
from amends.engine.errors import NotFound, Phrase
from amends.engine.expressions.standalone import Standalone
from amends.engine.runtime.case import Case
from amends.engine.runtime.effects import Happened, RecordState, UndoRow
from amends.engine.runtime.token import Token
from amends.engine.transactions.reader import Reader
from amends.models.cases import cases, undo_records
from amends.models.db.schema import Record
from amends.models.versions import version_cases


def load(reader: Reader, case_id: str) -> Case:
    row = cases.find(reader.connection, case_id) if case_id.isalnum() else None
    if row is None:
        raise absent_case(case_id)
    return reader.restore(row)


def load_all(reader: Reader, case_ids: Iterable[str]) -> Iterator[Case]:
    """Each is restored only when its turn comes."""
    return map(reader.restore, cases.read(reader.connection, case_ids))


def variables(reader: Reader, case_id: str, step: int | None) -> Mapping[str, Any]:
    token = token_at(reader, case_id, step)
    return reader.snapshot(case_id, token.visible(), token.case.types)


def token_at(reader: Reader, case_id: str, step: int | None) -> Token:
    """That of an open step; without one, the root of the case."""
    case = load(reader, case_id)
    token = case.task_tree if step is None else case.token(step) if case.has_had(step) else None
    if token is None:
        raise NotFound(Phrase("This step is no longer open."))
    return token


def context_of(reader: Reader, token: Token) -> Standalone:
    """For the conditions and defaults of a form."""
    case, now = token.case, reader.local_now
    variables = reader.snapshot(case.id, token.visible(), case.types)
    return Standalone(variables, now, case.business_key, case.id)


def left_standing(reader: Reader, case_ids: Collection[str]) -> list[Record]:
    """The records of steps that were interrupted and never undone, or whose undo was skipped."""
    rows = undo_records.standing(reader.connection, case_ids) if case_ids else []
    skipping = {row.case_id for row in rows if row.state == RecordState.SKIPPED}
    kinds = Happened.UNDO_SKIPPED, Happened.LATE_SUCCESS
    entries = version_cases.entries(reader.connection, skipping, kinds) if skipping else []
    # A skipped handler that was in doubt may have turned out to have run.
    late = {(each.case_id, each.step) for each in entries if each.kind == Happened.LATE_SUCCESS}
    undone_after_all = {
        (each.case_id, each.step)
        for each in entries
        if each.kind == Happened.UNDO_SKIPPED
        and (each.case_id, decode(each.details)["handler_step"]) in late
    }
    return [row for row in rows if (row.case_id, row.step) not in undone_after_all]


def skipped_undos(reader: Reader, case: Case) -> list[UndoRow]:
    """Those that this commit has already taken up again are left out."""
    rows = (row for row in left_standing(reader, [case.id]) if row.step not in case.ledger.unsaved)
    return [
        replace(UndoRow(**row._mapping), state=RecordState.OPEN, left_standing=True)
        for row in rows
        if row.state == RecordState.SKIPPED
    ]
