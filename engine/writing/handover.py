"""Claims jobs for this node's own workers, in the commit that creates them or frees a thread."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Protocol

from amends.client import Job
from amends.engine.commands.claims import ClaimJobs, claim_job
from amends.engine.runtime import attempts
from amends.engine.runtime.work import JobWork
from amends.engine.transactions.batch import Batch


class LocalWorker(Protocol):
    name: str
    lease: timedelta
    atomic_topics: set[str]
    """Those whose handlers commit their writes together with their answers."""

    def serves(self, topic: str) -> bool: ...

    @property
    def is_stuck(self) -> bool:
        """True if handlers that do not return leave none of its topics any room."""

    def reserve(self, topic: str, *, may_overtake: bool) -> bool:
        """Set a thread aside, so that a claimed job never waits for one."""

    def release(self, topic: str) -> None: ...

    def take(self, job: Job) -> None: ...

    def begin_top_up(self, answers: int) -> ClaimJobs | None:
        """If jobs are waiting, set aside for them the threads that are free after these answers."""

    def end_top_up(self, claim: ClaimJobs, jobs: Sequence[Job]) -> None: ...

    def await_pickup(self) -> None:
        """Give the handlers a moment to begin, so that quick answers catch the next commit."""


class Handover:
    def __init__(self, workers: Sequence[LocalWorker]) -> None:
        self._workers = workers
        self._reserved: list[tuple[LocalWorker, str]] = []
        self._jobs: list[Job] = []
        self._top_ups: list[tuple[LocalWorker, ClaimJobs, list[Job]]] = []

    def claim_new(self, batch: Batch) -> None:
        for worker in self._workers:
            for case in batch.cases.values():
                if len(case.offered) > 1:
                    case.offered.sort(key=lambda job: -job.work_as(JobWork).priority)
                for token in case.offered:
                    work = token.work_as(JobWork)
                    may_overtake = case.id in batch.answered and not work.is_crowded
                    if (
                        worker.serves(topic := work.topic)
                        and attempts.is_available(token)
                        and topic not in batch.paused_topics
                        and worker.reserve(topic, may_overtake=may_overtake)
                    ):
                        self._reserved.append((worker, topic))
                        is_atomic = topic in worker.atomic_topics
                        job = claim_job(batch, token, worker.name, worker.lease, None, is_atomic)
                        self._jobs.append(job)

    def top_up(self, batch: Batch) -> None:
        """Claims waiting jobs, so that a thread is not idle until the commit after this one."""
        for worker in self._workers:
            if claim := worker.begin_top_up(len(batch.answered)):
                jobs: list[Job] = []
                self._top_ups.append((worker, claim, jobs))
                jobs += claim.prepare(batch)()

    def deliver(self) -> None:
        for (worker, _), job in zip(self._reserved, self._jobs, strict=True):
            worker.take(job)
        for worker, claim, jobs in self._top_ups:
            worker.end_top_up(claim, jobs)

    def cancel(self) -> None:
        for worker, topic in self._reserved:
            worker.release(topic)
        for worker, claim, _ in self._top_ups:
            worker.end_top_up(claim, ())
