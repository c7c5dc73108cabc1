"""What running cases changed. Each row's fields are named after the columns that store it."""

import secrets
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any

from msgspec import Struct

from amends.engine.runtime import formats
from amends.engine.runtime.work import Chain


class StepKind(StrEnum):
    JOB = "job"
    TASK = "task"
    RECEIVE = "receive"
    MESSAGE = "message"
    SIGNAL = "signal"
    TIMER = "timer"
    CONDITION = "condition"
    GATEWAY = "gateway"
    """Waits for the first of several events."""
    DOUBT = "doubt"
    """A job that the case has moved past, and whose outcome is not known."""
    STUCK = "stuck"
    """An element that never waits, stopped by an incident."""


class Happened(StrEnum):
    """The kinds of history entry."""

    CASE_STARTED = "case_started"
    CASE_COMPLETED = "case_completed"
    CASE_SUSPENDED = "case_suspended"
    CASE_RESUMED = "case_resumed"
    CASE_RELEASED = "case_released"
    CASE_CANCELLED = "case_cancelled"
    CASE_UNDO_STARTED = "case_undo_started"
    CASE_MIGRATED = "case_migrated"
    CASE_COMPENSATED = "case_compensated"
    LEFTOVER_UNDO_STARTED = "leftover_undo_started"
    VARIABLES_SET = "variables_set"
    CHANGE_PROPOSED = "change_proposed"
    CHANGE_DECLINED = "change_declined"
    CASE_COMMENTED = "case_commented"
    CASE_FILE_ATTACHED = "case_file_attached"
    CASE_FILE_REMOVED = "case_file_removed"
    CASE_LINK_CREATED = "case_link_created"
    CASE_LINK_REVOKED = "case_link_revoked"
    STEP_COMPLETED = "step_completed"
    STEP_INTERRUPTED = "step_interrupted"
    STEP_SKIPPED = "step_skipped"
    STEP_MOVED = "step_moved"
    STEP_FAILED = "step_failed"
    """It ended in a business error."""
    DEADLINE_AT_RISK = "deadline_at_risk"
    DEADLINE_PASSED = "deadline_passed"
    DEADLINE_MOVED = "deadline_moved"
    MESSAGE_RECEIVED = "message_received"
    TASK_OPENED = "task_opened"
    TASK_ASSIGNED = "task_assigned"
    TASK_FOLLOW_UP_SET = "task_follow_up_set"
    TASK_PRIORITY_SET = "task_priority_set"
    TASK_SUBMITTED = "task_submitted"
    """Only where listeners may still deny the completion, and so send the task back."""
    TASK_SENT_BACK = "task_sent_back"
    TASK_CHANGE_DENIED = "task_change_denied"
    ATTEMPT_FAILED = "attempt_failed"
    LATE_SUCCESS = "late_success"
    INCIDENT_OPENED = "incident_opened"
    INCIDENT_RESOLVED = "incident_resolved"
    UNDO_STARTED = "undo_started"
    """This and the next two are noted on the step that is undone, not on its handler."""
    STEP_UNDONE = "step_undone"
    UNDO_SKIPPED = "undo_skipped"


class RecordState(StrEnum):
    OPEN = "open"
    UNDOING = "undoing"
    UNDONE = "undone"
    SKIPPED = "skipped"
    CONSUMED = "consumed"
    """Needs no undo of its own: the handler of an enclosing activity has covered it."""


class Row(Struct, gc=False):
    pass


class CaseRow(Row, omit_defaults=True):
    id: str
    version_id: int
    process_key: str
    state: str
    revision: int
    workflow: bytes
    started_at: datetime
    ended_at: datetime | None = None
    business_key: str | None = None
    folded_key: str | None = None


class StepKey(Row):
    case_id: str
    step: int


class StepRow(StepKey, omit_defaults=True):
    kind: StepKind
    version_id: int
    process_key: str
    element: str
    since: datetime
    suspended: bool
    called_from: str | None = None
    deadline_start: datetime | None = None
    warn_at: datetime | None = None
    due_at: datetime | None = None
    incident: int | None = None
    topic: str | None = None
    attempt: int | None = None
    retries_left: int | None = None
    available_at: datetime | None = None
    worker: str | None = None
    wake_at: datetime | None = None
    assignee: str | None = None
    priority: int | None = None
    follow_up_at: datetime | None = None
    job_rank: int | None = None
    crowded: bool | None = None
    title: str | None = None


class CandidateRow(StepKey):
    kind: str
    name: str
    is_taken: bool
    due_at: datetime | None
    priority: int | None
    since: datetime


class TimerRow(StepKey):
    due_at: datetime


class SubscriptionRow(StepKey):
    kind: str
    name: str
    key: str | None
    version_id: int
    element: str
    since: datetime
    heard: int


class HistoryRow(Row, omit_defaults=True):
    case_id: str
    number: int
    at: datetime
    kind: Happened
    version_id: int
    element: str | None = None
    step: int | None = None
    since: datetime | None = None
    actor: str | None = None
    details: str | None = None


class DoneRow(Row):
    case_id: str
    step: int
    version_id: int
    process_key: str
    element: str
    actor: str
    at: datetime


class EvaluationRow(Row):
    case_id: str
    number: int
    """Of its entry in the history."""
    decision_key: str
    process_key: str
    at: datetime


class IncidentRow(Row):
    case_id: str
    number: int
    step: int
    version_id: int
    process_key: str
    element: str
    kind: str
    cause: str
    details: str
    opened_at: datetime


class ResolutionRow(Row):
    case_id: str
    number: int
    resolved_at: datetime
    resolved_by: str | None
    action: str
    reason: str | None


class UndoRow(StepKey):
    """An undo record. One without a handler marks a finished subprocess that has some inside."""

    number: int
    path: str
    """The steps around it, outermost first, as a JSON list."""
    version_id: int
    element: str
    handler: str | None
    priority: int
    completed_at: datetime
    data: bytes
    state: RecordState = RecordState.OPEN
    left_standing: bool = False


class PartKey(Row):
    case_id: str
    part: int


class PartRow(PartKey):
    owner: int
    tokens: bytes


class ValueRow(Row):
    case_id: str
    digest: str
    content: bytes
    signal: int | None = None
    """If set, the content is empty: all who heard this signal share one copy."""


class SearchRow(Row):
    case_id: str
    name: str
    value: str | None
    is_number: bool


class TermRow(Row):
    case_id: str
    name: str
    term: str


class Thrown(Struct):
    """A message or signal for other cases."""

    kind: str
    name: str
    key: str | None
    variables: dict[str, Any]
    case_id: str
    chain: Chain | None = None
    is_private: bool = False
    """The host is told of it, but no other case is."""


@dataclass(slots=True)
class Effects:
    """Shared by all the cases of one commit."""

    revision: int = field(default_factory=lambda: secrets.randbits(63))
    """Random, so that a commit which failed cannot make a cached case look current."""
    case_format: int = formats.NEWEST
    """An older one while nodes of the release before may still be running."""
    cases: list[CaseRow] = field(default_factory=list)
    steps: list[StepRow] = field(default_factory=list)
    steps_gone: list[StepKey] = field(default_factory=list)
    candidates: list[CandidateRow] = field(default_factory=list)
    candidates_gone: list[StepKey] = field(default_factory=list)
    timers: list[TimerRow] = field(default_factory=list)
    timers_gone: list[StepKey] = field(default_factory=list)
    subscriptions: list[SubscriptionRow] = field(default_factory=list)
    subscriptions_gone: list[StepKey] = field(default_factory=list)
    history: list[HistoryRow] = field(default_factory=list)
    evaluations: list[EvaluationRow] = field(default_factory=list)
    done_tasks: list[DoneRow] = field(default_factory=list)
    incidents: list[IncidentRow] = field(default_factory=list)
    resolutions: list[ResolutionRow] = field(default_factory=list)
    undo_records: list[UndoRow] = field(default_factory=list)
    parts: list[PartRow] = field(default_factory=list)
    parts_gone: list[PartKey] = field(default_factory=list)
    values: list[ValueRow] = field(default_factory=list)
    search: list[SearchRow] = field(default_factory=list)
    terms: list[TermRow] = field(default_factory=list)
    terms_gone: list[TermRow] = field(default_factory=list)
    thrown: list[Thrown] = field(default_factory=list)
