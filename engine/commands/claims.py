"""How workers take jobs."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from heapq import heapify, heappop, heappush
from typing import cast

from msgspec import Struct

from amends.client import Job
from amends.engine.actors import Limits
from amends.engine.commands.base import Command, find_step
from amends.engine.commands.job_turns import Head, StepId, heads_of, in_turn
from amends.engine.errors import Conflict, Invalid
from amends.engine.runtime import attempts
from amends.engine.runtime.doubts import DEFAULT_LEASE
from amends.engine.runtime.names import attempt_id, checked_name
from amends.engine.runtime.specs.http import Call, HttpTask
from amends.engine.runtime.specs.jobs import JobTask, idempotency_key, undone_key
from amends.engine.runtime.token import Token
from amends.engine.runtime.work import JobWork
from amends.engine.transactions.batch import Batch
from amends.models.work import abandoned_threads, job_queues
from amends.models.work.job_offers import Choice

MAX_TOPICS = 200
MAX_CLAIMED = 1000
_LOOK_AHEAD = 32
"""How far a claim first reads past its limit, as other nodes may hold the first cases."""


@dataclass(slots=True)
class ClaimedJob(Job):
    """A `Job`, with the further details that only some APIs pass on to workers."""

    step: int
    version_id: int
    since: datetime
    lease_ends_at: datetime
    times_out_at: datetime
    priority: int
    local_names: Collection[str]
    properties: Mapping[str, str]
    retries_left: int | None
    last_failure: str | None
    last_trace: str | None


@dataclass(slots=True)
class HttpJob(ClaimedJob):
    call: Call


def claim_job(
    batch: Batch,
    token: Token,
    worker: str,
    lease: timedelta,
    names: Sequence[str] | None = None,
    is_atomic: bool = False,
) -> ClaimedJob:
    """`names` are the variables that the worker wants, if not all."""
    values = token.visible()
    if names is not None:
        values = {name: values[name] for name in names if name in values}
    lease_ends_at = attempts.claim(token, worker, lease, is_atomic)
    batch.claimed += 1
    case, spec, work = token.case, cast("JobTask", token.task_spec), token.work_as(JobWork)
    batch.sends_never_job |= not spec.safe_to_repeat
    kind = partial(HttpJob, call=spec.call(token)) if isinstance(spec, HttpTask) else ClaimedJob
    return kind(  # In the order of its fields, which is much faster than by name.
        attempt_id(case.id, token.id, work.attempt),
        work.topic,
        case.id,
        case.business_key,
        spec.process.key,
        spec.process.number,
        spec.bpmn_id,
        work.attempt,
        idempotency_key(token),
        undone_key(token),
        batch.snapshot(case.id, values, case.types),
        token.id,
        spec.process.version_id,
        token.since,
        lease_ends_at,
        batch.now + spec.timeout,
        work.priority,
        tuple(token.data),
        spec.properties,
        work.retries_left,
        work.last_failure,
        work.last_trace,
        headers=dict(spec.headers),
        timeout_seconds=spec.timeout.total_seconds(),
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
    limit: int = MAX_CLAIMED
    running: int = 0
    """How many of this topic's jobs the worker has now. Topics with fewer are served first."""
    variables: Sequence[str] | None = None
    is_atomic: bool = False
    """The handler commits its writes together with its answer."""


class ClaimJobs(Command[list[Job]], frozen=True):
    """Take jobs of these topics, shared evenly among the topics and among the cases of each."""

    picks_its_cases = True

    topics: Sequence[str | Wanted]
    worker: str
    limit: int = 1
    lease: timedelta = DEFAULT_LEASE

    def choices(self, limits: Limits) -> dict[Choice, Wanted]:
        """The checked filters for the jobs to claim, each with its terms."""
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
            checked_lease(self.lease if wanted.lease is None else wanted.lease)
            found[choice] = wanted
        return found

    def prepare(self, batch: Batch) -> Callable[[], list[Job]]:
        choices = self.choices(batch.caller.limits)
        worker = checked_name("A worker's id", self.worker)

        def apply() -> list[Job]:
            jobs: list[Job] = []
            is_alone = batch.memory.trusts_picked_cases
            further: int | None = 0 if is_alone else min(3 * self.limit, _LOOK_AHEAD)
            while further is not None and len(jobs) < self.limit:
                further = self._fill(batch, choices, worker, jobs, further)
            return jobs

        return apply

    def heads(self, batch: Batch, choices: Sequence[Choice], reach: int) -> list[Head]:
        return heads_of(batch, choices, reach)

    def _fill(
        self,
        batch: Batch,
        choices: Mapping[Choice, Wanted],
        worker: str,
        jobs: list[Job],
        further: int,
    ) -> int | None:
        """Adds to `jobs`, from a read that goes `further` past the limit.

        If free jobs may be waiting behind those that it has read, it gives the next `further`.
        """
        if not (running := [each for each in choices if each.topic not in batch.paused_topics]):
            return None
        # The rows of jobs that this batch has already claimed still say that they are free.
        reach = self.limit + batch.claimed + further
        heads, taken = self.heads(batch, running, reach), Counter(j.topic for j in jobs)
        queues = [
            _Queue(each.topic, choices[each], in_turn(batch, each, head, reach), taken[each.topic])
            for each, head in zip(running, heads, strict=True)
        ]
        missed: set[str] = set()  # Cases that other nodes hold.
        while picks := _pick(batch, queues, self.limit - len(jobs)):
            held = _lock(batch, [step for _, step in picks])
            missed.update(case_id for _, (case_id, _) in picks if case_id not in held)
            for queue, step in picks:
                if step[0] in held and (job := self._claim(batch, queue.wanted, step, worker)):
                    jobs.append(job)
                else:
                    queue.taken -= 1
        if len(missed) > further:
            return 4 * len(missed)
        return further if any(head.is_left_over and not head.line for head in heads) else None

    def _claim(self, batch: Batch, wanted: Wanted, job: StepId, worker: str) -> Job | None:
        case_id, step = job
        with batch.changing(case_id) as case:
            token = case.token(step)
            if token is None or not attempts.is_available(token):
                return None
            # A correction or a migration may have changed its topic since the line was read.
            if token.work_as(JobWork).topic != wanted.topic:
                return None
            if batch.memory.restore and batch.holds.hold([token]):
                return None
            lease = wanted.lease or self.lease
            return claim_job(batch, token, worker, lease, wanted.variables, wanted.is_atomic)


@dataclass(slots=True)
class _Queue:
    topic: str
    wanted: Wanted
    jobs: Iterator[StepId]
    taken: int


def _lock(batch: Batch, jobs: Sequence[StepId]) -> set[str]:
    return batch.lock_free(
        (case_id for case_id, _ in jobs),
        lambda connection, ids: job_queues.lock_cases_of(
            connection, (job for job in jobs if job[0] in ids)
        ),
    )


def _pick(batch: Batch, queues: Sequence[_Queue], most: int) -> list[tuple[_Queue, StepId]]:
    """Each goes to the topic with the fewest jobs, and then to the one that has waited longest."""
    memory, picks = batch.memory, list[tuple[_Queue, StepId]]()
    turns = [memory.turn_of(queue.topic, batch.now) for queue in queues]
    order = [(q.wanted.running + q.taken, turns[n].served, n) for n, q in enumerate(queues)]
    heapify(order)
    while order and len(picks) < most:
        share, _, n = heappop(order)
        queue = queues[n]
        if queue.taken < queue.wanted.limit and (job := next(queue.jobs, None)):
            queue.taken += 1
            turns[n].served = memory.jobs_served = memory.jobs_served + 1
            picks.append((queue, job))
            heappush(order, (share + 1, turns[n].served, n))
    return picks


class ReportAbandoned(Command[None], frozen=True):
    """A node or worker says, by topic, how many of its threads are lost to handlers that hang."""

    is_answer = True

    worker: str
    threads: Mapping[str, int]

    def prepare(self, batch: Batch) -> Callable[[], None]:
        worker = checked_name("A worker's id", self.worker)
        threads = {checked_name("A topic", topic): n for topic, n in self.threads.items() if n}
        for topic in threads:
            batch.caller.limits.check_topic(topic)
        dialect = batch.database.dialect
        return lambda: abandoned_threads.save(batch.connection, dialect, worker, threads, batch.now)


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
                    or batch.holds.must_hold(token)
                ):
                    raise Conflict("This job is not available.")
                batch.caller.limits.check_topic(work.topic)
                return claim_job(batch, token, worker, lease)

        return apply
