"""What the requests and answers of several subjects share."""

from collections.abc import Iterable
from datetime import datetime
from http import HTTPStatus
from typing import Annotated, Any, Generic, Self, TypeVar, cast

import msgspec
from msgspec import Meta, Struct

from amends.engine.bpmn import Finding
from amends.engine.errors import Rejected
from amends.engine.runtime.effects import StepKind
from amends.engine.runtime.incidents import MAX_CAUSE_LENGTH
from amends.engine.runtime.names import MAX_NAME_LENGTH
from amends.engine.transactions.reader import Reader
from amends.engine.views.export import present
from amends.models.db.paging import PAGE_SIZE, Cursor, Page
from amends.models.db.schema import Record
from amends.webapp.errors import kind_of, status_of

T = TypeVar("T")
MAX_ITEMS = 1000

Name = Annotated[str, Meta(min_length=1, max_length=MAX_NAME_LENGTH, pattern=r"^[^\x00-\x1f]*$")]
Reason = Annotated[str, Meta(min_length=1, max_length=MAX_CAUSE_LENGTH, pattern=r"\S")]
Number = Annotated[int, Meta(ge=1, lt=2**31)]
Serial = Annotated[int, Meta(ge=0, lt=2**53)]
Variables = Annotated[dict[str, Any], Meta(description="Any JSON. Numbers keep every digit.")]
Items = Annotated[list[T], Meta(min_length=1, max_length=MAX_ITEMS)]


class Input(Struct, forbid_unknown_fields=True):
    """A misspelt field must not pass for an absent one: a filter would widen."""


class Paging(Input):
    after: Annotated[str, Meta(description="The `next` of the page before.")] = ""
    limit: Annotated[int, Meta(ge=1, le=MAX_ITEMS)] = PAGE_SIZE

    @property
    def cursor(self) -> Cursor:
        return Cursor(self.after, self.limit)


class Listing(Struct, Generic[T]):
    items: list[T]
    next: Annotated[str | None, Meta(description="Null on the last page.")] = None


def listing(items: Iterable[T], page: Page | None = None) -> Listing[T]:
    return Listing(list(items), page.next if page else None)


class FieldError(Struct, omit_defaults=True):
    detail: str
    pointer: Annotated[str, Meta(description="A JSON Pointer into the body.")] = ""
    parameter: str = ""


class Problem(Struct, omit_defaults=True):
    """RFC 9457."""

    title: str
    status: int
    detail: str
    code: Annotated[str, Meta(description="Such as `needs-confirmation` or `key-reused`.")] = ""
    errors: list[FieldError] = []
    findings: list[Finding] = []

    @classmethod
    def of(cls, rejection: Rejected) -> Self:
        status = status_of(rejection)
        return cls(HTTPStatus(status).phrase, status, str(rejection), kind_of(rejection))


class Result(Struct, Generic[T]):
    """Of one item of a batch. It has a `problem` if it was refused, and then changed nothing."""

    result: T | None = None
    problem: Problem | None = None


class Results(Struct, Generic[T]):
    results: Annotated[list[Result[T]], Meta(description="In the order of the request.")]


def results(outcomes: Iterable[T | Rejected]) -> list[Result[T]]:
    return [
        Result(problem=Problem.of(each)) if isinstance(each, Rejected) else Result(each)
        for each in outcomes
    ]


class Step(Struct):
    """An open step. Its process may be one that the case's own has called."""

    case_id: str
    step: int
    kind: StepKind
    process: str
    version: int
    element: str
    name: str
    since: datetime
    suspended: bool
    warn_at: datetime | None = None
    due_at: datetime | None = None
    incident: int | None = None
    topic: str | None = None
    attempt: int | None = None
    available_at: datetime | None = None
    worker: str | None = None
    assignee: str | None = None
    priority: int | None = None
    follow_up_at: datetime | None = None


def shaped(shape: type[T], reader: Reader, row: Record, **more: Any) -> T:
    """A row of a case, with its process, version and element named."""
    fields = present(reader, row) | {"case_id": row.case_id} | more
    # SQLAlchemy's names are of a subclass of str, which msgspec refuses.
    return msgspec.convert({str.__str__(name): value for name, value in fields.items()}, shape)


def from_row(shape: type[T], row: object) -> T:
    names = (field.name for field in msgspec.structs.fields(cast("type[Struct]", shape)))
    return msgspec.convert(
        {name: getattr(row, name) for name in names if hasattr(row, name)}, shape
    )
