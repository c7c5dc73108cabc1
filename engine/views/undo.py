"""What undoing a case would do."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

from amends.client.values import decode
from amends.engine.access.principals import Permission
from amends.engine.door import Door, needs
from amends.engine.runtime import lifecycle
from amends.engine.runtime.case import Case
from amends.engine.runtime.effects import Happened, UndoRow
from amends.engine.runtime.specs.element import Element
from amends.engine.runtime.specs.jobs import JobTask
from amends.engine.runtime.specs.subprocesses import CallActivity
from amends.engine.runtime.token import number_of
from amends.engine.runtime.work import CaseState, JobWork, Reach
from amends.engine.transactions import inspection
from amends.engine.transactions.reader import Reader
from amends.models.cases import history
from amends.models.db.schema import Record

_UNDONE = CaseState.COMPENSATING, CaseState.COMPENSATED


@dataclass(frozen=True)
class FinishedStep:
    step: int
    version_id: int
    element: str
    label: str
    completed_at: datetime
    handler_label: str | None = None


@dataclass(frozen=True)
class UndoPreview:
    is_possible: bool
    """False if the case is already undone, or is being undone."""
    to_undo: list[FinishedStep]
    """In the order in which they would be undone."""
    without_handler: list[FinishedStep]
    """Finished jobs that would stay as they are."""
    without_data: list[FinishedStep]
    """Steps that were finished before the case was imported, and have no undo record."""
    in_doubt: list[str]
    """The labels of the jobs whose outcome the undo would wait for."""
    points_of_no_return: list[str]
    left_standing: list[FinishedStep]
    """Steps of interrupted activities, or whose undo was skipped. They can be undone alone."""
    possible_until: datetime | None = None
    """When retention removes the finished case."""


@needs(Permission.OVERSEE)
def preview(door: Door, case_id: str) -> UndoPreview:
    with door.reading() as viewer:
        return _preview(viewer, inspection.load(viewer, viewer.case(case_id).id))


def _preview(reader: Reader, case: Case) -> UndoPreview:
    entries = history.of_case(reader.connection, case.id)
    return UndoPreview(
        is_possible=case.state not in _UNDONE,
        to_undo=[_recorded(reader, row) for row in lifecycle.undo_plan(case, Reach.CASE)],
        without_handler=_without_handler(reader, entries),
        without_data=_without_data(reader, entries),
        in_doubt=[
            token.task_spec.label
            for token in case.all_tokens()
            if isinstance(token.work, JobWork) and token.work.unsettled
        ],
        points_of_no_return=lifecycle.points_of_no_return(case),
        left_standing=[_recorded(reader, row) for row in _left_standing(reader, case)],
        possible_until=reader.settings.retention.kept_until(case.process.key, case.ended_at),
    )


def _left_standing(reader: Reader, case: Case) -> list[UndoRow]:
    """Changes the ledger of this copy of the case, so it is asked last."""
    for row in inspection.skipped_undos(reader, case):
        case.ledger.reopen(row)
    return lifecycle.undo_plan(case, Reach.LEFT_STANDING)


@needs(Permission.OVERSEE)
def would_be_left_out(door: Door, case_ids: Collection[str]) -> set[str]:
    """Those that a cancel with undo refuses without an override."""
    with door.reading() as viewer:
        return {
            case.id
            for case in inspection.load_all(viewer, case_ids)
            if door.by.limits.has_process(case.process.key)
            and (case.state in _UNDONE or lifecycle.points_of_no_return(case))
        }


def _recorded(reader: Reader, row: UndoRow) -> FinishedStep:
    process = reader.version(row.version_id)
    label, handler = process.label(row.element), process.label(row.handler or "")
    return FinishedStep(row.step, row.version_id, row.element, label, row.completed_at, handler)


def _without_data(reader: Reader, entries: Sequence[Record]) -> list[FinishedStep]:
    return [
        FinishedStep(
            entry.step,
            entry.version_id,
            entry.element,
            reader.version(entry.version_id).label(entry.element),
            entry.at,
        )
        for entry in entries
        if "data_unknown" in (entry.details or "") and decode(entry.details).get("data_unknown")
    ]


def _without_handler(reader: Reader, entries: Sequence[Record]) -> list[FinishedStep]:
    found: list[FinishedStep] = []
    for entry in entries:
        if entry.kind not in (Happened.STEP_COMPLETED, Happened.LATE_SUCCESS):
            continue
        spec = reader.version(entry.version_id).elements[entry.element].activity
        if isinstance(spec, JobTask) and not _is_covered(spec):
            found.append(
                FinishedStep(entry.step, entry.version_id, entry.element, spec.label, entry.at)
            )
        elif isinstance(spec, CallActivity) and _is_covered(spec):
            # The steps of another process that began after the call are those that it ran.
            found = [
                each
                for each in found
                if each.version_id == entry.version_id
                or number_of(each.step) < number_of(entry.step)
            ]
    return found


def _is_covered(spec: Element | None) -> bool:
    """Whether it, or a subprocess around it, has a handler or is one."""
    while spec is not None and spec.handler is None and not spec.is_handler:
        spec = spec.scope.activity
    return spec is not None
