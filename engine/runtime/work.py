"""What a token remembers while it waits. All of it is part of the serialized state."""

from datetime import datetime
from enum import IntEnum, StrEnum
from typing import Any

from msgspec import Struct, field

from amends.engine.errors import Invalid
from amends.engine.expressions import ExpressionError
from amends.engine.runtime.values import Packed
from amends.engine.timing import TimeError


class CaseState(StrEnum):
    ACTIVE = "active"
    SUSPENDED = "suspended"
    COMPENSATING = "compensating"
    COMPLETED = "completed"
    CANCELLED = "cancelled"
    COMPENSATED = "compensated"


class Stage(IntEnum):
    """How far a token is through its element. A retry goes on from here and repeats nothing."""

    ENTER = 0
    WAIT = 1
    MAP_OUTPUTS = 2
    LEAVE = 3


class IncidentKind(StrEnum):
    OUTCOME_UNKNOWN = "outcome_unknown"
    ATTEMPTS_EXHAUSTED = "attempts_exhausted"
    JOB_REFUSED = "job_refused"
    UNCAUGHT_ERROR = "uncaught_error"
    DONE_TWICE = "done_twice"
    DONE_TOO_LATE = "done_too_late"
    MODEL_FAULT = "model_fault"
    ENDLESS_LOOP = "endless_loop"
    ENDLESS_CHAIN = "endless_chain"
    HELD = "held"


class Fault(Exception):
    """A step cannot go on by itself. It becomes an incident at its element."""

    def __init__(self, cause: str, kind: IncidentKind = IncidentKind.MODEL_FAULT) -> None:
        super().__init__(cause)
        self.kind = kind


FAULTS = (Fault, ExpressionError, TimeError, Invalid)


class Saved(Struct, omit_defaults=True):
    pass


class Incident(Saved):
    number: int
    kind: IncidentKind


class Deadline(Saved):
    start: datetime
    warn_at: datetime
    due_at: datetime
    warned: bool = False


class Delivery(Saved):
    """An event or a business error that a token has been given and has not yet acted on."""

    variables: Packed = field(default_factory=Packed)
    by: str | None = None
    error_code: str | None = None
    error_message: str = ""


class Chain(Saved):
    """The messages and signals that have led from case to case, up to this one."""

    began: datetime
    trail: dict[str, tuple[str, int]] = {}
    """For each process that has thrown: its first case to do so, and the laps since."""
    hops: int = 0
    """The throws in a row between which no case has waited for anything else."""
    is_counted: bool = False
    """Whether the case that it reached has been counted in the width of its lap."""
    from_held_case: bool = False
    """The last throw came from a case that was on hold, and so may have been made before."""


class TimerWait(Saved, tag="timer"):
    text: str
    start: datetime
    due_at: datetime | None
    heard: int = 0


class Subscription(Saved, tag="subscription"):
    kind: str
    name: str
    key: str | None = None
    heard: int = 0
    """The signals up to this id came before the wait began, or have been delivered to it."""


class ConditionWait(Saved, tag="condition"):
    held: bool = False


class Submission(Saved):
    """A completion that counts only once the task's listeners have let it pass."""

    variables: Packed
    by: str | None
    details: dict[str, Any]
    """For the history."""
    newly_barred: list[str] = []
    """Those whom it has barred from other tasks under `amends.notSameAs`."""


class TaskWork(Saved, tag="task"):
    assignee: str | None = None
    users: list[str] = []
    groups: list[str] = []
    priority: int = 50
    follow_up_at: datetime | None = None
    passes_at: datetime | None = None
    """The task's due date. Cleared once the history has noted that it passed."""
    title: str | None = None
    description: str | None = None
    """Both are set only where the model's text holds an expression, or a listener sets them."""
    hooks: list[str] = []
    """The names of the listeners that must run before anyone acts on it, the running one first."""
    is_opening: bool = False
    """Its listeners have yet to let it open, so no list shows it."""
    if_denied: dict[str, Any] | None = None
    """Its settings before the change that those listeners are told of."""
    submission: Submission | None = None
    """While it is set, no list shows the task."""
    sent_back: str | None = None
    """Why a listener denied the last submission. Empty if it gave no reason."""


class WithdrawalWork(Saved, tag="withdrawal"):
    homes: list[int]
    """The tokens whose variables the withdrawn task saw, nearest first."""


class Aftermath(StrEnum):
    """Why a job is remembered although the case has moved on."""

    IN_DOUBT = "in_doubt"
    DISMISSED = "dismissed"
    DONE = "done"


class UndoData(Saved):
    """A step's variables when it completed. For its undo handler, they hide the case's."""

    variables: Packed = field(default_factory=Packed)
    process_run: int = 0
    """The called process that the step ran in; 0 for the case's own."""
    process_variables: Packed = field(default_factory=Packed)


class JobWork(Saved, tag="job"):
    topic: str
    attempt: int = 0
    failures: int = 0
    most_attempts: int | None = None
    available_at: datetime | None = None
    worker: str | None = None
    sent_at: datetime | None = None
    wake_at: datetime | None = None
    """When the lease of the latest attempt runs out."""
    silent: bool = False
    """The latest attempt has not answered."""
    last_failure: str | None = None
    last_trace: str | None = None
    retries_left: int | None = None
    """Set only by workers that count the retries themselves, as Camunda's do."""
    unsettled: list[int] = []
    """Attempts that keep the job in doubt: a worker holds them, or their outcome is unknown."""
    dismissed: list[int] = []
    """Attempts that are taken not to have happened, but could still report success."""
    aftermath: Aftermath | None = None
    undo_data: UndoData | None = None
    path: str = ""
    """An HTTP step's path, with its variables filled in."""
    awaits_callback: bool = False
    keep_if_done: bool = False
    """The case was cancelled without undo, so a late success is not undone either."""
    priority: int = 0
    is_crowded: bool = False
    """One of several that its case offers at once. They take turns with other cases' jobs."""
    held_after: int = 0
    """The number of the last restore after which it was held."""
    is_atomic: bool = False
    """Each attempt in doubt commits together with its answer, and only one of them can."""


class LoopWork(Saved, tag="loop"):
    total: int = 0
    started: int = 0
    completed: int = 0
    enough: bool = False


class AdHocWork(Saved, tag="ad hoc"):
    enough: bool = False
    is_stale: bool = False
    """A path has ended since the worker took its job, so the answer to that does not count."""
    is_due: bool = False
    """A path has ended since the worker answered, so it is asked again once that is acted on."""


class Reach(StrEnum):
    """Which undo records an undo covers."""

    SCOPES = "scopes"
    CASE = "case"
    LEFT_STANDING = "left_standing"
    ONE_STEP = "one_step"


class UndoWork(Saved, tag="undo"):
    reach: Reach
    parallel: bool = False
    scopes: list[list[int]] = []
    activity: str | None = None
    version: int = 0
    """The id of the version whose element ids `activity` refers to."""
    step: int | None = None
    before: int | None = None
    """Records numbered from here on were written after the throw, so it does not undo them."""
    thrower: int | None = None
    home: int | None = None
    """The token whose variables the handlers see and write."""
    running: int = 0
    stopped: bool = False


class HandlerWork(Saved, tag="handler"):
    step: int
    path: list[int]
    skipped: bool = False


class ThrowWait(Saved, tag="throw"):
    undo: int


Work = (
    TimerWait
    | Subscription
    | ConditionWait
    | TaskWork
    | JobWork
    | LoopWork
    | AdHocWork
    | WithdrawalWork
    | UndoWork
    | HandlerWork
    | ThrowWait
)
