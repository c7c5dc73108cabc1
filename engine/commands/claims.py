"""How workers take jobs."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from typing import cast

from msgspec import Struct

from amends.client import Job
from amends.engine.actors import Limits
from amends.engine.commands.base import Command, find_step
from amends.engine.errors import Conflict, Invalid
from amends.engine.runtime import attempts
from amends.engine.runtime.doubts import DEFAULT_LEASE
from amends.engine.runtime.names import attempt_id, checked_name
from amends.engine.runtime.specs.http import Call, HttpTask
from amends.engine.runtime.specs.jobs import JobTask, idempotency_key, undone_key
from amends.engine.runtime.token import Token
from amends.engine.runtime.work import JobWork
from amends.engine.transactions.batch import Batch
from amends.models.work import steps
from amends.models.work.job_offers import Choice

MAX_TOPICS = 200
MAX_CLAIMED = 1000


@dataclass(slots=True)
class ClaimedJob(Job):
    """A `Job`, with the further details that only some APIs pass on to workers."""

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
    lease_ends_at = attempts.claim(token, worker, lease)
    batch.claimed += 1
    case, spec, work = token.case, cast("JobTask", token.task_spec), token.work_as(JobWork)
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
        variables=batch.snapshot(case, token.visible()),
        headers=dict(spec.headers),
        step=token.id,
        version_id=spec.process.version_id,
        since=token.since,
        lease_ends_at=lease_ends_at,
        local_names=tuple(token.data),
        properties=spec.properties,
        retries_left=work.retries_left,
        last_failure=work.last_failure,
        last_trace=work.last_trace,
    )


def checked_lease(lease: timedelta) -> timedelta:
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
    """Overrides the lease of `ClaimJobs` for these jobs."""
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
        """The checked filters for the jobs to claim, each with its lease."""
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
            found[choice] = checked_lease(self.lease if wanted.lease is None else wanted.lease)
        return found

    def prepare(self, batch: Batch) -> Callable[[], list[Job]]:
        leases, worker = (
            self.choices(batch.caller.limits),
            checked_name("A worker's id", self.worker),
        )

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
            batch.adopt(rows)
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
    """If given, the claim is refused unless it would start this attempt."""

    def prepare(self, batch: Batch) -> Callable[[], Job]:
        worker, lease = checked_name("A worker's id", self.worker), checked_lease(self.lease)
        batch.want(self.case_id)

        def apply() -> Job:
            with batch.changing(self.case_id) as case:
                token = find_step(case, self.step)
                if (
                    not (token and attempts.is_available(token))
                    or (work := token.work_as(JobWork)).topic in batch.paused_topics
                    or self.attempt not in (None, work.attempt + 1)
                ):
                    raise Conflict("This job is not available.")
                batch.caller.limits.check_topic(work.topic)
                return claim_job(batch, token, worker, lease)

        return apply
