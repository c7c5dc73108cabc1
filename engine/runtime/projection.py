"""Turns what changed in a case into rows. Every row that is looked up derives from a token."""

from __future__ import annotations

from decimal import Decimal
from typing import Any

from amends.engine.runtime import deadlines, shelf, state
from amends.engine.runtime.case import Case
from amends.engine.runtime.effects import (
    CandidateRow,
    CaseRow,
    Effects,
    PartKey,
    SearchRow,
    StepKey,
    StepKind,
    StepRow,
    SubscriptionRow,
    TermRow,
    TimerRow,
)
from amends.engine.runtime.incidents import storable
from amends.engine.runtime.names import MAX_NAME_LENGTH
from amends.engine.runtime.reminders import next_reminder, reminder_step
from amends.engine.runtime.search import KEY, as_indexed, folded, terms
from amends.engine.runtime.specs.events import Awaiting
from amends.engine.runtime.specs.tasks import UserTask
from amends.engine.runtime.token import OVER, RowKind, Token, part_of
from amends.engine.runtime.work import CaseState, Stage, Subscription, TaskWork, TimerWait

NEXT_TURN = 0
"""The `step` of the timer row that resumes a case which gave up its turn with work left."""
# Every save reads these several times, and looking up a member of an enum is slow.
_WAIT, _DOUBT, _TASK, _SUSPENDED = Stage.WAIT, StepKind.DOUBT, StepKind.TASK, CaseState.SUSPENDED


def save(case: Case, effects: Effects) -> int:
    """Add the case's changes to `effects`, give it a new revision, and return its size in bytes."""
    if case.remnants:
        shelf.put_away(case, effects)
    for token in case.touched.values():
        _project(token, effects)
    if len(case.parts) > 1:
        _save_parts(case, effects)
    _schedule_turn(case, effects)
    for name, saved in case.search_written.items():
        _index(case, name, saved, effects)
    effects.undo_records.extend(case.ledger.unsaved.values())
    workflow = state.serialize(case)
    case.revision = effects.revision
    process = case.process
    effects.cases.append(
        CaseRow(
            case.id,
            process.version_id,
            process.key,
            case.state,
            case.revision,
            workflow,
            case.started_at,
            case.ended_at,
            case.business_key,
            case.business_key and folded(case.business_key),
        )
    )
    case.mark_saved()
    return len(workflow)


def _index(case: Case, name: str, saved: Any, effects: Effects) -> None:
    value = case.business_key if name == KEY else case.read(case.task_tree.data.get(name))
    text = _indexed_text(value)
    if name != KEY:
        is_number = isinstance(value, int | Decimal) and not isinstance(value, bool)
        effects.search.append(SearchRow(case.id, name, text or None, is_number))
    new = terms(name, text)
    old = set() if saved is None else terms(name, _indexed_text(case.read(saved)))
    effects.terms += [TermRow(case.id, name, term) for term in new - old]
    effects.terms_gone += [TermRow(case.id, name, term) for term in old - new]


def _indexed_text(value: Any) -> str:
    return storable(as_indexed(value), MAX_NAME_LENGTH)


def waiting_kind(token: Token) -> StepKind | None:
    is_waiting = token.stage is _WAIT and not token.inbox
    return token.task_spec.step_kind(token) if is_waiting else None


def _project(token: Token, effects: Effects) -> None:
    rows = 0 if token._state & OVER else _add_rows(token, effects)
    gone = token.row_kinds & ~rows
    if gone == RowKind.STEP:  # Every job that is done.
        effects.steps_gone.append(StepKey(token.case.id, token.id))
    elif gone:
        key = StepKey(token.case.id, token.id)
        for flag, keys in (
            (RowKind.STEP, effects.steps_gone),
            (RowKind.TIMER, effects.timers_gone),
            (RowKind.SUBSCRIPTION, effects.subscriptions_gone),
            (RowKind.CANDIDATES, effects.candidates_gone),
        ):
            if gone & flag:
                keys.append(key)
        if gone & RowKind.REMINDER:
            effects.timers_gone.append(StepKey(token.case.id, reminder_step(token.id)))
    token.row_kinds = rows


def _add_rows(token: Token, effects: Effects) -> int:
    case, spec, work = token.case, token.task_spec, token.work
    kind = waiting_kind(token)
    rows = 0
    if kind is not None or token.incident is not None:
        effects.steps.append(_step_row(token, kind))
        rows |= RowKind.STEP
    if token.deadline and kind is not _DOUBT and (moment := next_reminder(token)):
        effects.timers.append(TimerRow(case.id, reminder_step(token.id), moment))
        rows |= RowKind.REMINDER
    if isinstance(spec, Awaiting) and spec.is_listening(token):
        if isinstance(work, Subscription):
            effects.subscriptions.append(
                SubscriptionRow(
                    case.id,
                    token.id,
                    work.kind,
                    work.name,
                    work.key,
                    spec.process.version_id,
                    spec.bpmn_id,
                    token.since,
                    work.heard,
                )
            )
            rows |= RowKind.SUBSCRIPTION
        elif isinstance(work, TimerWait) and work.due_at and case.state is not _SUSPENDED:
            effects.timers.append(TimerRow(case.id, token.id, work.due_at))
            rows |= RowKind.TIMER
    elif kind is _TASK and isinstance(spec, UserTask) and isinstance(work, TaskWork):
        task = effects.steps[-1]
        order = task.assignee is not None, task.due_at, task.priority, task.since
        effects.candidates.extend(
            CandidateRow(case.id, token.id, role, name, *order)
            for role, names in spec.candidates(token).items()
            for name in dict.fromkeys(names)
        )
        rows |= RowKind.CANDIDATES
    return rows


def _step_row(token: Token, kind: StepKind | None) -> StepRow:
    case, spec = token.case, token.task_spec
    row = StepRow(
        case.id,
        token.id,
        kind or StepKind.STUCK,
        spec.process.version_id,
        spec.process.key,
        spec.bpmn_id,
        token.since,
        case.state is _SUSPENDED,
    )
    if row.process_key != case.process.key:
        row.called_from = case.process.key
    if token.incident is not None:
        row.incident = token.incident.number
    if kind is not None and token.work is not None:
        spec.fill_row(token, row)
    # Deadlines no longer apply to a job that the case has moved past.
    if kind is not _DOUBT and (found := deadlines.nearest(token)):
        _, deadline = found
        row.deadline_start, row.warn_at = deadline.start, deadline.warn_at
        row.due_at = deadline.due_at
    return row


def _save_parts(case: Case, effects: Effects) -> None:
    for part in {part_of(token_id) for token_id in case.touched}:
        if part and part in case.parts:
            if case.parts[part]:
                effects.parts.append(state.serialize_part(case, part))
            else:
                effects.parts_gone.append(PartKey(case.id, part))
                del case.parts[part]


def _schedule_turn(case: Case, effects: Effects) -> None:
    has_more = bool(case.queue) and case.state is not _SUSPENDED
    if has_more:
        effects.timers.append(TimerRow(case.id, NEXT_TURN, case.host.now))
    elif case.has_turn_pending:
        effects.timers_gone.append(StepKey(case.id, NEXT_TURN))
    case.has_turn_pending = has_more
