"""What workers do with jobs. An answer gives False if it was accepted but had no effect."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from typing import TypeVar, cast

from msgspec import Struct

from amends.client import Job
from amends.engine.commands.base import Command, Variables, find_step, required_reason
from amends.engine.commands.tasks import business_error
from amends.engine.errors import Conflict, Invalid, NotFound
from amends.engine.limits import Limits
from amends.engine.runtime import attempts
from amends.engine.runtime.attempts import Outcome, OwnRetries
from amends.engine.runtime.doubts import DEFAULT_LEASE
from amends.engine.runtime.incidents import storable
from amends.engine.runtime.names import attempt_id, checked_name, split_attempt_id
from amends.engine.runtime.specs.http import Call, HttpTask
from amends.engine.runtime.specs.jobs import JobTask, idempotency_key, undone_key
from amends.engine.runtime.token import Token
from amends.engine.runtime.values import admit_all
from amends.engine.runtime.work import JobWork
from amends.engine.writing.batch import Batch
from amends.models import steps, topics
from amends.models.job_offers import Choice

R = TypeVar("R")
MAX_TOPICS = 200
MAX_CLAIMED = 1000


@dataclass(slots=True)
class ClaimedJob(Job):
    """With all that the engine can tell a worker."""

    step: int
    version_id: int
    since: datetime
    lease_ends_at: datetime
    local_names: Collection[str]
    properties: Mapping[str, str]
    retries_left: int | None
    last_failure: str | None
    last_trace: str | None


@dataclass(slots=True)
class HttpJob(ClaimedJob):
    call: Call


def claim_job(batch: Batch, token: Token, worker: str, lease: timedelta) -> ClaimedJob:
    attempts.claim(token, worker, lease)
    batch.claimed += 1
    case, spec, work = token.case, cast("JobTask", token.task_spec), token.work
    kind = partial(HttpJob, call=spec.call(token)) if isinstance(spec, HttpTask) else ClaimedJob
    return kind(
        id=attempt_id(case.id, token.id, work.attempt),
        topic=work.topic,
        case_id=case.id,
        business_key=case.business_key,
        process=spec.process.key,
        version=spec.process.number,
        element=spec.bpmn_id,
        attempt=work.attempt,
        idempotency_key=idempotency_key(token),
        undoes_key=undone_key(token),
        variables=batch.snapshot(case.id, token.visible()),
        step=token.id,
        version_id=spec.process.version_id,
        since=token.since,
        lease_ends_at=work.wake_at,
        local_names=tuple(token.data),
        properties=spec.properties,
        retries_left=work.retries_left,
        last_failure=work.last_failure,
        last_trace=work.last_trace,
    )


def _checked_lease(lease: timedelta) -> timedelta:
    if lease <= timedelta(0):
        raise Invalid("A lease must be longer than zero.")
    return lease


class Wanted(Struct, frozen=True):
    """Some of a topic's jobs. Each condition narrows; an empty set matches nothing."""

    topic: str
    processes: frozenset[str] | None = None
    version_ids: frozenset[int] | None = None
    business_key: str | None = None
    lease: timedelta | None = None
    """In place of the claim's."""
    indexed: frozenset[tuple[str, str]] = frozenset()
    """Names and values, as text, of the case's `amends.search` variables."""


class ClaimJobs(Command[list[Job]], frozen=True):
    """Take the jobs of these topics that have waited longest."""

    picks_its_cases = True

    topics: Sequence[str | Wanted]
    worker: str
    limit: int = 1
    lease: timedelta = DEFAULT_LEASE

    def choices(self, limits: Limits) -> dict[Choice, timedelta]:
        """Each with its lease."""
        if not (0 < self.limit <= MAX_CLAIMED and len(self.topics) <= MAX_TOPICS):
            raise Invalid(f"Claim 1 to {MAX_CLAIMED:,} jobs, of up to {MAX_TOPICS} topics.")
        found = {}
        for each in self.topics:
            wanted = Wanted(each) if isinstance(each, str) else each
            topic, key = checked_name("A topic", wanted.topic), wanted.business_key
            limits.check_topic(topic)
            choice = Choice(
                topic,
                wanted.processes
                and frozenset(checked_name("A process's key", name) for name in wanted.processes),
                wanted.version_ids,
                None if key is None else checked_name("A business key", key),
                limits.processes,
                wanted.indexed,
            )
            found[choice] = _checked_lease(self.lease if wanted.lease is None else wanted.lease)
        return found

    def prepare(self, batch: Batch) -> Callable[[], list[Job]]:
        leases, worker = self.choices(batch.limits), checked_name("A worker's id", self.worker)

        def apply() -> list[Job]:
            jobs: list[Job] = []
            if not (choices := [each for each in leases if each.topic not in batch.paused_topics]):
                return jobs
            # The rows of jobs that this batch has already claimed still say that they are free.
            rows = steps.lock_available_jobs(
                batch.connection,
                [(choice.topic, choice.conditions()) for choice in choices],
                batch.now,
                self.limit + batch.claimed,
                batch.left_out,
            )
            batch.lock(row.case_id for row in rows)
            for row in rows:
                if len(jobs) < self.limit:
                    with batch.changing(row.case_id) as case:
                        token = case.token(row.step)
                        if token is not None and attempts.is_available(token):
                            jobs.append(claim_job(batch, token, worker, leases[choices[row.part]]))
            return jobs

        return apply


class ClaimJob(Command[Job], frozen=True):
    """Take one job in particular."""

    case_id: str
    step: int
    worker: str
    lease: timedelta = DEFAULT_LEASE
    attempt: int | None = None
    """If given, only as this attempt."""

    def prepare(self, batch: Batch) -> Callable[[], Job]:
        worker, lease = checked_name("A worker's id", self.worker), _checked_lease(self.lease)
        batch.want(self.case_id)

        def apply() -> Job:
            with batch.changing(self.case_id) as case:
                token = find_step(case, self.step)
                if (
                    not (token and attempts.is_available(token))
                    or token.work.topic in batch.paused_topics
                    or self.attempt not in (None, token.work.attempt + 1)
                ):
                    raise Conflict("This job is not available.")
                batch.limits.check_topic(token.work.topic)
                return claim_job(batch, token, worker, lease)

        return apply


class _FromWorker(Command[R], frozen=True, kw_only=True):
    worker: str | None = None
    """If given, the answer is refused while another worker holds this very attempt."""


class _Answer(_FromWorker[R], frozen=True):
    job_id: str

    def prepare(self, batch: Batch) -> Callable[[], R]:
        case_id, step, attempt = split_attempt_id(self.job_id)
        batch.want(case_id)

        def apply() -> R:
            with batch.changing(case_id) as case:
                token = find_step(case, step)
                if token is not None and not (
                    isinstance(token.work, JobWork) and 0 < attempt <= token.work.attempt
                ):
                    raise NotFound(f"There is no job {self.job_id}.")
                if token is not None:
                    batch.limits.check_topic(token.work.topic)
                holder = token.work.worker if token and attempt == token.work.attempt else None
                if self.worker and holder not in (None, self.worker):
                    raise Conflict(f"The worker '{holder}' holds this job.")
                batch.answered.add(case_id)
                if batch.attempts is None or not (token and holder):
                    return self.answer(token, attempt)
                finished = case_id, step, attempt, token.work.sent_at
                result = self.answer(token, attempt)
                if isinstance(self, CompleteJob | ReportJobError):  # A failure is in the history.
                    batch.attempts.append(finished)
                return result

        return apply

    def answer(self, token: Token | None, attempt: int) -> R:
        raise NotImplementedError


class CompleteJob(_Answer[bool], frozen=True):
    variables: Variables = {}
    local_variables: Variables = {}
    """Seen by the step's output mappings and its undo handler, and not by the case."""

    def answer(self, token: Token | None, attempt: int) -> bool:
        return token is not None and attempts.succeed(
            token, attempt, admit_all(self.variables), admit_all(self.local_variables)
        )


class FailJob(_Answer[bool], frozen=True):
    outcome: Outcome
    cause: str
    retry_after: timedelta | None = None
    """Delays a retry that is allowed anyway."""
    own_retries: OwnRetries | None = None
    trace: str | None = None

    def answer(self, token: Token | None, attempt: int) -> bool:
        cause = storable(self.cause).strip() or "The worker gave no cause."
        delay = self.retry_after and min(self.retry_after, _LONGEST_DELAY)
        trace = storable(self.trace, _LONGEST_TRACE) if self.trace else None
        return token is not None and attempts.fail(
            token, attempt, Outcome(self.outcome), cause, delay, self.own_retries, trace
        )


_LONGEST_DELAY = timedelta(days=1)
_LONGEST_TRACE = 16_000


class ReportJobError(_Answer[bool], frozen=True):
    code: str
    message: str = ""
    variables: Variables = {}

    def answer(self, token: Token | None, attempt: int) -> bool:
        if token is None:
            return False
        error = business_error(token.case, self.code, self.message, self.variables)
        return attempts.report_error(token, attempt, error)


class ExtendLease(_Answer[datetime | None], frozen=True):
    """Gives the lease's new end, or None if the attempt no longer holds the job."""

    lease: timedelta = DEFAULT_LEASE

    def answer(self, token: Token | None, attempt: int) -> datetime | None:
        lease = _checked_lease(self.lease)
        return None if token is None else attempts.extend_lease(token, attempt, lease)


def _check_may_steer(limits: Limits, topic: str) -> None:
    limits.check_topic(topic)
    limits.check_all_processes("A topic's pause")


class PauseTopic(Command[None], frozen=True):
    topic: str
    reason: str
    by: str | None = None

    def prepare(self, batch: Batch) -> Callable[[], None]:
        topic, reason = checked_name("A topic", self.topic), required_reason(self.reason)
        _check_may_steer(batch.limits, topic)

        def apply() -> None:
            topics.pause(
                batch.connection, batch.database.dialect, topic, batch.now, self.by, reason
            )
            batch.paused_topics.add(topic)

        return apply


class ResumeTopic(Command[None], frozen=True):
    topic: str

    def prepare(self, batch: Batch) -> Callable[[], None]:
        topic = checked_name("A topic", self.topic)
        _check_may_steer(batch.limits, topic)

        def apply() -> None:
            topics.resume(batch.connection, topic)
            batch.paused_topics.discard(topic)
            batch.news.any_topic = True

        return apply
