"""What workers send and get."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Annotated

from msgspec import Meta, Struct

from amends import client
from amends.engine.operations.jobs import (
    DEFAULT_LEASE,
    MAX_CLAIMED,
    MAX_TOPICS,
    CompleteJob,
    ExtendLease,
    FailJob,
    Outcome,
    ReportJobError,
)
from amends.engine.operations.long_polls import LONGEST_WAIT
from amends.webapp.api.shapes import MAX_ITEMS, Input, Name, Number, Result, Variables

_YEAR = 365 * 86_400
_LEASE = DEFAULT_LEASE.total_seconds()
Lease = Annotated[float, Meta(ge=0.001, le=_YEAR, description="At most the step's time-out.")]


_Count = Annotated[int, Meta(ge=0, le=1_000_000)]
_Names = Annotated[list[Name] | None, Meta(description="Send only these. By default, all of them.")]


class TopicTerms(Input):
    limit: Annotated[int, Meta(ge=1, le=MAX_CLAIMED)] = MAX_CLAIMED
    running: Annotated[
        _Count, Meta(description="The jobs that you have now. Topics with fewer are served first.")
    ] = 0
    variables: _Names = None


class Claim(Input):
    worker: Name
    topics: Annotated[list[Name], Meta(min_length=1, max_length=MAX_TOPICS)]
    limit: Annotated[int, Meta(ge=1, le=MAX_CLAIMED)] = 1
    lease_seconds: Lease = _LEASE
    process: Annotated[Name | None, Meta(description="Only jobs of this process's steps.")] = None
    version: Annotated[Number | None, Meta(description="Only this version of `process`.")] = None
    business_key: Name | None = None
    variables: _Names = None
    per_topic: dict[Name, TopicTerms] = {}


class Abandoned(Input):
    worker: Name
    threads: Annotated[dict[Name, _Count], Meta(max_length=MAX_TOPICS, description="By topic.")]


class Poll(Claim):
    wait_seconds: Annotated[float, Meta(ge=0, le=LONGEST_WAIT.total_seconds())] = 0


@dataclass(slots=True)
class Job(client.Job):
    """One attempt at a step that a service does."""

    lease_ends_at: datetime
    traceparent: str = field()


class Jobs(Struct):
    jobs: list[Job]


class Completion(Input):
    variables: Variables = {}

    def command(self, job_id: str) -> CompleteJob:
        return CompleteJob(job_id, self.variables)


class Failure(Input):
    outcome: Annotated[Outcome, Meta(description="`not-done` only if nothing was done.")]
    cause: str = ""
    retry_after_seconds: Annotated[float, Meta(ge=0, le=_YEAR)] | None = None
    retry: Annotated[bool, Meta(description="False opens an incident at once.")] = True

    def command(self, job_id: str) -> FailJob:
        delay = timedelta(0, self.retry_after_seconds) if self.retry_after_seconds else None
        return FailJob(job_id, self.outcome, self.cause, delay, retry=self.retry)


class BusinessError(Input):
    code: Name
    message: str = ""
    variables: Variables = {}

    def command(self, job_id: str) -> ReportJobError:
        return ReportJobError(job_id, self.code, self.message, self.variables)


class Extension(Input):
    lease_seconds: Lease = _LEASE

    def command(self, job_id: str) -> ExtendLease:
        return ExtendLease(job_id, timedelta(seconds=self.lease_seconds))


class CompleteAnswer(Completion, tag="complete", kw_only=True):
    job_id: Name


class FailAnswer(Failure, tag="fail", kw_only=True):
    job_id: Name


class ErrorAnswer(BusinessError, tag="error", kw_only=True):
    job_id: Name


class ExtendAnswer(Extension, tag="extend", kw_only=True):
    job_id: Name


class Answers(Input):
    answers: Annotated[
        list[CompleteAnswer | FailAnswer | ErrorAnswer | ExtendAnswer], Meta(max_length=MAX_ITEMS)
    ]
    claim: Annotated[Claim | None, Meta(description="Also claim the next jobs.")] = None


class Acknowledgement(Struct, omit_defaults=True):
    applied: Annotated[bool, Meta(description="False for a repeat, or a lease that is lost.")]
    lease_ends_at: datetime | None = None


class Acknowledgements(Struct):
    results: Annotated[list[Result[Acknowledgement]], Meta(description="One for each answer.")]
    jobs: list[Job]
