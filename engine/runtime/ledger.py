"""A case's undo records: writing them, and working out which of them an undo covers."""

from __future__ import annotations

from collections.abc import Iterable
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import msgspec

from amends.client.values import encode
from amends.engine.runtime import loop_items
from amends.engine.runtime.effects import RecordState, UndoRow
from amends.engine.runtime.renamings import name_in
from amends.engine.runtime.values import Values
from amends.engine.runtime.work import Reach, UndoData, UndoWork

if TYPE_CHECKING:
    from amends.engine.runtime.case import Case
    from amends.engine.runtime.token import Token

_KEPT_UNASKED = 32

read_undo_data = msgspec.json.Decoder(UndoData, float_hook=Decimal).decode
read_path = msgspec.json.Decoder(list[int]).decode


def path_inside(token: Token) -> list[int]:
    """The path of the records directly inside a token: the steps down to it, outermost first."""
    return [step.id for step in token.upwards() if not step.task_spec.is_scope_root][::-1]


def undo_data_of(token: Token) -> UndoData:
    *enclosing, process_root = token.scopes()
    variables: Values = {}
    for scope in reversed(enclosing):
        variables.update(scope.data)
    variables.update(token.results or {})
    loop_items.remove_from(variables)
    case = token.case
    data = UndoData(variables=case.pack(variables))
    if process_root is not case.task_tree:
        data.process_run, data.process_variables = process_root.id, case.pack(process_root.data)
    return data


class Ledger:
    """A case's undo records. A step only appends one; stored ones are loaded when first needed."""

    def __init__(self, case: Case) -> None:
        self._case = case
        self._loaded: dict[int, UndoRow] | None = None
        self._inside: dict[int, dict[int, UndoRow]] = {}
        self._was_asked = False
        self.may_have_records = True
        self.unsaved: dict[int, UndoRow] = {}

    def begin(self) -> None:
        """Note that no records are stored, so that an undo need not query for them."""
        self._loaded, self.may_have_records = {}, False

    def mark_saved(self) -> None:
        self.unsaved.clear()
        if not self._was_asked and len(self) > _KEPT_UNASKED:
            self._loaded, self._inside = None, {}

    def __len__(self) -> int:
        return len(self._loaded or ())

    @property
    def records(self) -> dict[int, UndoRow]:
        self._was_asked = True
        if self._loaded is None:
            stored = {row.step: row for row in self._case.host.undo_records(self._case.id)}
            self._loaded = {}
            for row in (stored | self.unsaved).values():
                self._index(row)
        return self._loaded

    def record(self, token: Token) -> None:
        """Write the record of a step that has just completed."""
        for enclosing in token.holder.upwards():
            if not enclosing.has_records and not enclosing.task_spec.is_scope_root:
                enclosing.has_records = True
                enclosing.touch()
        has_handler = token.task_spec.handler is not None
        self.append(token, path_inside(token.holder), undo_data_of(token) if has_handler else None)

    def append(self, token: Token, path: list[int], data: UndoData | None) -> UndoRow:
        case, spec = self._case, token.task_spec
        self.may_have_records = True
        row = self.unsaved[token.id] = UndoRow(
            case.id,
            token.id,
            case.next_entry(),
            encode(path).decode(),
            spec.process.version_id,
            spec.bpmn_id,
            spec.handler.name if spec.handler else None,
            spec.undo_priority,
            case.host.now,
            encode(data) if data else b"{}",
        )
        if self._loaded is not None:
            self._index(row)
        return row

    def add_outputs(self, token: Token) -> None:
        row = self.unsaved.get(token.id) or self.records.get(token.id)
        if row is not None:
            row.data = encode(undo_data_of(token))
            self.unsaved[row.step] = row

    def mark(self, row: UndoRow, state: RecordState) -> None:
        row.state = state
        self.unsaved[row.step] = row
        if state not in (RecordState.OPEN, RecordState.UNDOING):
            # Drop it, as a reload would, so that later undos need not look at it.
            self.records.pop(row.step, None)
            for step in read_path(row.path):
                self._inside.get(step, {}).pop(row.step, None)

    def reopen(self, row: UndoRow) -> None:
        self.unsaved[row.step] = row
        if self._loaded is not None:
            self._index(row)

    def consume_inside(self, step: int) -> None:
        for row in self._open_inside(step):
            self.mark(row, RecordState.CONSUMED)

    def leave_standing(self, step: int) -> None:
        """Mark the records inside an interrupted activity, which no throw will undo any more."""
        for row in self._open_inside(step):
            row.left_standing = True
            self.unsaved[row.step] = row

    def plan(self, work: UndoWork) -> list[UndoRow]:
        """The open records that an undo covers, in the order in which it takes them."""
        covered = [row for row in self._covered(work) if row.state is RecordState.OPEN]
        return sorted(covered, key=lambda row: (-row.priority, -row.number))

    def _covered(self, work: UndoWork) -> Iterable[UndoRow]:
        records = self.records
        if work.reach is Reach.ONE_STEP:
            return [row for row in [records.get(work.step or 0)] if row]
        if work.reach is Reach.SCOPES:
            return [row for scope in work.scopes for row in self._in_scope(scope, work)]
        candidates = {
            step: row
            for step, row in records.items()
            if row.handler and (row.left_standing or work.reach is Reach.CASE)
        }
        return [
            row for row in candidates.values() if candidates.keys().isdisjoint(read_path(row.path))
        ]

    def _in_scope(self, scope: list[int], work: UndoWork) -> Iterable[UndoRow]:
        records = self.records
        for row in (self._inside.get(scope[-1], {}) if scope else records).values():
            if not row.handler:
                continue
            around = [records.get(step) for step in read_path(row.path)[len(scope) :]]
            finished = [step for step in around if step and not step.handler]
            outermost = finished[0] if finished else row
            if (
                len(finished) == len(around)
                and outermost.number < (work.before or 0)
                and work.activity in (None, self._name_for(work, outermost))
            ):
                yield row

    def _name_for(self, work: UndoWork, row: UndoRow) -> str:
        return name_in(work.version, self._case.renamings, row.version_id, row.element, row.number)

    def _open_inside(self, step: int) -> list[UndoRow]:
        if not self.records:
            return []
        return [row for row in self._inside.get(step, {}).values() if row.state is RecordState.OPEN]

    def _index(self, row: UndoRow) -> None:
        assert self._loaded is not None
        self._loaded[row.step] = row
        for step in read_path(row.path):
            self._inside.setdefault(step, {})[row.step] = row

    def correct(self, row: UndoRow, name: str, value: Any) -> None:
        data = read_undo_data(row.data)
        data.variables = self._case.pack(data.variables.unpack() | {name: value})
        row.data = encode(data)
        self.unsaved[row.step] = row
