"""Looks inside one case, and changes nothing. Lists and counts read rows instead."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from amends.engine.errors import NotFound, Phrase
from amends.engine.runtime import lifecycle
from amends.engine.runtime.case import Case
from amends.engine.runtime.effects import Happened, UndoRow
from amends.engine.runtime.specs.element import Element
from amends.engine.runtime.specs.jobs import JobTask
from amends.engine.runtime.specs.subprocesses import CallActivity
from amends.engine.runtime.token import number_of
from amends.engine.runtime.work import CaseState, JobWork, Reach
from amends.engine.transactions.reader import Reader
from amends.models.cases import cases, history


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
    in_doubt: list[str]
    """The labels of the jobs whose outcome the undo would wait for."""
    points_of_no_return: list[str]
    left_standing: list[FinishedStep]
    """Finished steps of interrupted activities, which can also be undone by themselves."""
    possible_until: datetime | None = None
    """When retention removes the finished case."""


def load(reader: Reader, case_id: str) -> Case:
    row = cases.find(reader.connection, case_id) if case_id.isalnum() else None
    if row is None:
        raise NotFound(f"There is no case {case_id!r:.80}.")
    return reader.restore(row)


def load_all(reader: Reader, case_ids: Iterable[str]) -> Iterator[Case]:
    """Each is restored only when its turn comes."""
    return map(reader.restore, cases.read(reader.connection, case_ids))


def variables(reader: Reader, case_id: str, step: int | None) -> Mapping[str, Any]:
    case = load(reader, case_id)
    token = case.task_tree if step is None else case.token(step) if case.has_had(step) else None
    if token is None:
        raise NotFound(Phrase("This step is no longer open."))
    return reader.snapshot(case_id, token.visible())


def undo_preview(reader: Reader, case_id: str) -> UndoPreview:
    case = load(reader, case_id)
    return UndoPreview(
        is_possible=case.state not in (CaseState.COMPENSATING, CaseState.COMPENSATED),
        to_undo=[_recorded(reader, row) for row in lifecycle.undo_plan(case, Reach.CASE)],
        without_handler=_without_handler(reader, case_id),
        in_doubt=[
            token.task_spec.label
            for token in case.all_tokens()
            if isinstance(token.work, JobWork) and token.work.unsettled
        ],
        points_of_no_return=lifecycle.points_of_no_return(case),
        left_standing=[
            _recorded(reader, row) for row in lifecycle.undo_plan(case, Reach.LEFT_STANDING)
        ],
        possible_until=reader.settings.retention.kept_until(case.process.key, case.ended_at),
    )


def _recorded(reader: Reader, row: UndoRow) -> FinishedStep:
    process = reader.version(row.version_id)
    label, handler = process.label(row.element), process.label(row.handler or "")
    return FinishedStep(row.step, row.version_id, row.element, label, row.completed_at, handler)


def _without_handler(reader: Reader, case_id: str) -> list[FinishedStep]:
    found: list[FinishedStep] = []
    for entry in history.of_case(reader.connection, case_id):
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
