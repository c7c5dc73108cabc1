"""What the API answers. Fields that a newer server adds are passed over."""

from datetime import datetime
from typing import Any, Generic, Literal, TypeVar

from msgspec import Struct

from amends.client.errors import ApiError
from amends.client.handlers import Job

T = TypeVar("T")
CaseState = Literal["active", "suspended", "compensating", "completed", "cancelled", "compensated"]


class Problem(Struct):
    status: int
    detail: str
    code: str = ""

    def error(self) -> ApiError:
        return ApiError(self.status, self.detail, self.code)


class Result(Struct, Generic[T]):
    """Of one item of a batch. It has a `problem` if it was refused."""

    result: T | None = None
    problem: Problem | None = None


class Results(Struct, Generic[T]):
    results: list[Result[T]]


class Page(Struct, Generic[T]):
    items: list[T]
    next: str | None = None


class Finding(Struct):
    file: str
    line: int | None
    element: str | None
    cause: str
    mend: str


class Deployed(Struct):
    key: str
    number: int
    is_new: bool


class Deployment(Struct):
    processes: list[Deployed]
    warnings: list[Finding]
    decisions: list[Deployed] = []


class Evaluated(Struct):
    version: int
    result: Any
    rows: list[dict[str, Any]]
    rules: dict[str, list[int]]


class NewCase(Struct, omit_defaults=True):
    process: str
    business_key: str | None = None
    variables: dict[str, Any] = {}
    version: int | None = None
    request_id: str | None = None
    """A second start with this id has no effect, however late it comes."""


class Wait(Struct):
    step: int
    element: str
    kind: str


class StartedCase(Struct):
    id: str
    is_new: bool
    waits_at: list[Wait]


class Case(Struct):
    id: str
    process: str
    version: int
    business_key: str | None
    state: CaseState
    started_at: datetime
    ended_at: datetime | None


class Step(Struct):
    case_id: str
    step: int
    kind: str
    process: str
    element: str
    name: str
    since: datetime
    due_at: datetime | None = None
    incident: int | None = None
    topic: str | None = None
    worker: str | None = None
    assignee: str | None = None


class OpenTask(Step):
    variables: dict[str, Any] = {}
    seen: dict[str, Any] = {}
    """Pass it to `complete_task`, which is then refused if any of it has changed."""
    instructions: str | None = None
    buttons: dict[str, str] = {}
    """Their labels, by the ids that `press_button` takes."""


class Proposed(Struct):
    """Nothing has changed yet: the change waits until a different lead confirms it."""

    proposal: str


class Proposal(Struct):
    id: str
    kind: str
    process: str
    reason: str | None
    proposed_by: str
    at: datetime
    case_id: str | None = None
    variables: dict[str, Any] = {}


class HistoryEntry(Struct):
    number: int
    at: datetime
    kind: str
    element: str | None = None
    step: int | None = None
    actor: str | None = None
    details: dict[str, Any] = {}


class Receipt(Struct):
    outcome: Literal["delivered", "started", "kept", "repeated", "pending"]
    """`pending` is only for one that has joined a transaction."""
    case_id: str | None


class Incident(Struct):
    case_id: str
    number: int
    process: str
    element: str
    kind: str
    cause: str
    explanation: str
    opened_at: datetime
    business_key: str | None = None


class FinishedStep(Struct):
    step: int
    element: str
    label: str
    handler_label: str | None = None


class UndoPreview(Struct):
    is_possible: bool
    to_undo: list[FinishedStep]
    without_handler: list[FinishedStep]
    in_doubt: list[str]
    points_of_no_return: list[str]
    without_data: list[FinishedStep] = []


class EventPage(Struct):
    events: list[dict[str, Any]]
    """CloudEvents."""
    cursor: str
    more: bool


class Acknowledgement(Struct):
    applied: bool


class Exchanged(Struct):
    """The answer to a claim, to answers, or to both."""

    jobs: list[Job]
    results: list[Result[Acknowledgement]] = []
