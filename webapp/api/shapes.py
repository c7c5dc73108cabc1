"""What the requests and answers of several subjects share."""

from collections.abc import Iterable
from datetime import datetime
from http import HTTPStatus
from typing import Annotated, Any, Generic, Self, TypeVar

from msgspec import Meta, Struct

from amends.engine.errors import Rejected
from amends.engine.views.rows import Paged
from amends.engine.views.terms import MAX_CAUSE_LENGTH, MAX_NAME_LENGTH, Finding
from amends.models.db.paging import PAGE_SIZE, Cursor
from amends.webapp.errors import particulars, status_of

T = TypeVar("T")
MAX_ITEMS = 1000

Name = Annotated[
    str,
    Meta(min_length=1, max_length=MAX_NAME_LENGTH, pattern=r"^[^\x00-\x1f]*$", examples=["name"]),
]
Reason = Annotated[
    str, Meta(min_length=1, max_length=MAX_CAUSE_LENGTH, pattern=r"\S", examples=["Why"])
]
Number = Annotated[int, Meta(ge=1, lt=2**31)]
Serial = Annotated[int, Meta(ge=0, lt=2**53)]
Variables = Annotated[dict[str, Any], Meta(description="Any JSON. Numbers keep every digit.")]
Items = Annotated[list[T], Meta(min_length=1, max_length=MAX_ITEMS)]


Moment = Annotated[datetime, Meta(tz=True)]


Seen = Annotated[
    dict[str, Any],
    Meta(description="Values that the caller read. If one has changed, the code is `changed`."),
]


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


def listing(page: Paged[T]) -> Listing[T]:
    return Listing(page.rows, page.next)


class Decision(Input):
    reason: Reason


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
    changes: Annotated[list[dict[str, Any]], Meta(description="Each `name`, `was` and `now`.")] = []

    @classmethod
    def of(cls, rejection: Rejected) -> Self:
        status = status_of(rejection)
        return cls(HTTPStatus(status).phrase, status, str(rejection), **particulars(rejection))


class Result(Struct, Generic[T]):
    """Of one item of a batch. It has a `problem` if it was refused, and then changed nothing."""

    result: T | None = None
    problem: Problem | None = None


class Results(Struct, Generic[T]):
    results: Annotated[list[Result[T]], Meta(description="In the order of the request.")]


def results_of(outcomes: Iterable[T | Rejected]) -> Results[T]:
    return Results(results(outcomes))


def results(outcomes: Iterable[T | Rejected]) -> list[Result[T]]:
    return [
        Result(problem=Problem.of(each)) if isinstance(each, Rejected) else Result(each)
        for each in outcomes
    ]
