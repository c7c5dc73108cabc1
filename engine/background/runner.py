"""Runs this node's handlers on a bounded pool of threads."""

import logging
import os
import socket
import threading
import time
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from datetime import timedelta
from typing import Any, cast

from msgspec import Struct
from sqlalchemy.exc import SQLAlchemyError

from amends.client import Job
from amends.client.handlers import Terms
from amends.client.shares import Shares
from amends.client.signatures import Prepared
from amends.engine.background.answers import answer_of, too_late, unusable_answer
from amends.engine.background.backlog import Backlog
from amends.engine.background.warm_queue import WarmQueue
from amends.engine.commands import (
    ClaimJobs,
    Command,
    ExtendLease,
    ReportAbandoned,
    Wanted,
)
from amends.engine.commands.claims import MAX_CLAIMED, MAX_TOPICS, ClaimedJob
from amends.engine.commands.node_claims import ClaimForNode
from amends.engine.engine import Engine
from amends.engine.errors import Invalid, Unavailable
from amends.engine.loop import Loop
from amends.engine.wakeups import News
from amends.engine.writing.saving import POLL_SECONDS

log = logging.getLogger("amends.engine")

DEFAULT_THREADS = 32
_HEARTBEAT_SECONDS = 5
_DRAIN_SECONDS = 30
_PICKUP_SECONDS = 0.002


class _Sent(Struct):
    then: Callable[[Job, Command[bool], BaseException | None], None]
    job: Job
    answer: Command[bool]

    def set_result(self, _result: object) -> None:
        self.then(self.job, self.answer, None)

    def set_exception(self, error: BaseException) -> None:
        self.then(self.job, self.answer, error)


class JobRunner(Loop):
    """A job is claimed only when a thread is free for it, so a crash leaves few in doubt."""

    lease = timedelta(seconds=30)
    """Short, and extended while a handler runs: a dead node's jobs are soon noticed."""
    grace = timedelta(0)
    """How long after its time-out a handler is abandoned."""

    def __init__(self, engine: Engine, handlers: Mapping[str, Prepared], threads: int) -> None:
        super().__init__(engine)
        self.name = f"{socket.gethostname()}:{os.getpid()}"
        self._calls = {topic: each.call for topic, each in handlers.items()}
        self._threads = threads
        self.serve({topic: each.terms for topic, each in handlers.items()})
        self._queue: WarmQueue[Job | None] = WarmQueue()
        self._lock = threading.Lock()
        self._drained = threading.Condition(self._lock)
        self._picked_up = threading.Event()
        self._busy = 0
        """Threads that run a handler or are reserved for one."""
        self._answering = 0
        self._held: set[str] = set()
        self._running: dict[str, ClaimedJob] = {}
        self._full: set[str] = set()
        """Topics that have jobs waiting, and no room for them."""
        self._unsent: list[tuple[Job, Command[bool]]] = []
        self._extensions: list[Future[Any]] = []
        self._draining = False
        self._backlog = Backlog(engine)
        self._extended_at = self._checked_at = 0.0

    def serve(self, terms: Mapping[str, Terms]) -> None:
        self.topics: Collection[str] = terms.keys()
        self.atomic_topics = {topic for topic, each in terms.items() if each.transaction}
        self._shares = Shares(terms, self._threads)

    def start(self) -> None:
        self._open_pool()
        super().start()
        self.engine.writer.local_workers += (self,)

    def stop(self) -> None:
        writer = self.engine.writer
        writer.local_workers = tuple(each for each in writer.local_workers if each is not self)
        with self._lock:
            self._draining = True
            self._drained.wait_for(lambda: self._busy + self._answering == 0, _DRAIN_SECONDS)
        super().stop()
        self._close_pool()

    def hear(self, news: News) -> None:
        if self._backlog.hear(news, self.topics):
            self.woken.set()

    def serves(self, topic: str) -> bool:
        return topic in self.topics

    @property
    def is_stuck(self) -> bool:
        return self._shares.is_stuck

    def answer(self, job: Job) -> Command[bool]:
        return answer_of(self._calls[job.topic], job)

    def reserve(self, topic: str, *, may_overtake: bool) -> bool:
        """Sets a thread aside. A case's next job may overtake waiting jobs, for up to a second."""
        if self._backlog and not (may_overtake and self._backlog.may_be_overtaken):
            return False
        with self._lock:
            if self._draining or self._busy >= self._threads:
                return False
            if topic in self._full or not self._shares.room(topic):
                return False
            self._busy += 1
            self._shares.start(topic)
            return True

    def release(self, topic: str) -> None:
        with self._lock:
            self._shares.finish(topic)
        self._count(busy=-1)

    def take(self, job: Job) -> None:
        self._held.add(job.id)
        self._queue.put(job)

    def begin_top_up(self, answers: int) -> ClaimJobs | None:
        topics = self._backlog.known_topics
        return self._begin_claim(topics, answers) if topics else None

    def end_top_up(self, claim: ClaimJobs, jobs: Sequence[Job]) -> None:
        self._backlog.note_claim(was_full=len(jobs) == claim.limit, may_have_left_some=True)
        self._end_claim(claim, jobs)
        if len(jobs) < claim.limit:
            self.woken.set()

    def await_pickup(self) -> None:
        self._picked_up.clear()
        if not self._queue.empty():
            self._picked_up.wait(_PICKUP_SECONDS)

    def round(self) -> float:
        with self._lock:
            unsent, self._unsent = self._unsent, []
        for job, answer in unsent:
            self._send(job, answer)
        now = time.monotonic()
        if now - self._extended_at > _HEARTBEAT_SECONDS and all(map(Future.done, self._extensions)):
            self._extended_at = now
            beats = [ExtendLease(job_id, self.lease) for job_id in self._held.copy()]
            self._extensions = self.engine.writer.submit(beats) if beats else []
        if now - self._checked_at >= POLL_SECONDS:
            self._checked_at = now
            self._abandon_overdue()
        with self._lock:
            has_room_again = any(map(self._shares.room, self._full))
        if has_room_again or self._backlog or self._backlog.needs_a_poll:
            self._claim()
        with self._lock:
            return min(POLL_SECONDS, self._shares.seconds_until_room())

    def _open_pool(self) -> None:
        for _ in range(self._threads):
            self._add_thread()

    def _close_pool(self) -> None:
        for _ in range(self._threads):
            self._queue.put(None)

    def _add_thread(self) -> None:
        threading.Thread(target=self._work, name="amends-handler", daemon=True).start()

    def _abandon_overdue(self) -> None:
        """Python cannot stop a thread, so a handler that is past its time-out is left with it."""
        for job in self._running.copy().values():
            if job.times_out_at + self.grace <= self.engine.clock.now():
                with self._lock:
                    if self._running.pop(job.id, None) is None:
                        continue
                    self._shares.abandon(job.topic)
                text = "The handler of '%s' is past its time-out on job %s, and still runs."
                log.error(text, job.topic, job.id, extra={"job_id": job.id})
                self._held.discard(job.id)
                self._add_thread()
                self._count(busy=-1)
        with self._lock:
            counts = self._shares.report()
        if counts is not None:
            self.engine.submit(ReportAbandoned(self.name, counts))

    def _claim(self) -> None:
        if self._busy + self._answering >= self._threads or self._draining:
            self._backlog.assume_some()
            return
        had_backlog, topics = bool(self._backlog), self._backlog.take_topics(self.topics)
        if (claim := self._begin_claim(topics, answers=0)) is None:
            return
        jobs: list[Job] = []
        try:
            jobs = self.engine.execute(claim)
            self._backlog.note_claim(
                was_full=len(jobs) == claim.limit, may_have_left_some=bool(jobs) and had_backlog
            )
        finally:
            self._end_claim(claim, jobs)

    def _begin_claim(self, topics: Sequence[str], answers: int) -> ClaimJobs | None:
        """Sets the free threads aside for a claim, until `_end_claim`.

        It leaves one for each answer that is still on its way, whose case may open another job.
        `answers` is the number of those in the batch that makes this claim: they need none.
        """
        with self._lock:
            free = min(self._threads - self._busy - max(self._answering - answers, 0), MAX_CLAIMED)
            if free <= 0 or self._draining:
                self._backlog.assume_some()
                return None
            shares = self._shares
            self._full = {topic for topic in topics if not shares.room(topic)}
            in_turn = sorted(set(topics) - self._full, key=shares.running)
            if not (limits := shares.reserve(in_turn[:MAX_TOPICS], free)):
                return None
            wanted = [
                Wanted(t, limit=n, running=shares.running(t), is_atomic=t in self.atomic_topics)
                for t, n in limits.items()
            ]
            free = min(free, sum(limits.values()))
            self._busy += free
        return ClaimForNode(wanted, self.name, free, self.lease, is_top_up=answers > 0)

    def _end_claim(self, claim: ClaimJobs, jobs: Sequence[Job]) -> None:
        limits = {each.topic: each.limit for each in cast("list[Wanted]", claim.topics)}
        with self._lock:
            self._shares.release(limits)
            for job in jobs:
                self._shares.start(job.topic)
            taken = Counter(job.topic for job in jobs)
            self._full |= {t for t, limit in limits.items() if taken[t] == limit < claim.limit}
            self._busy -= claim.limit - len(jobs)
            self._drained.notify_all()
        for job in jobs:
            self.take(job)

    def _work(self) -> None:
        is_abandoned = False
        while not is_abandoned and (job := self._queue.get()):
            if self._queue.empty():
                self._picked_up.set()
            claimed = self._running[job.id] = cast("ClaimedJob", job)
            answer = self.answer(job) if self._still_holds(claimed) else too_late(job)
            is_abandoned = self._finish(job, answer)

    def _finish(self, job: Job, answer: Command[bool]) -> bool:
        """True if the job was abandoned, so that another thread has taken this one's place."""
        with self._lock:
            if is_abandoned := self._running.pop(job.id, None) is None:
                self._shares.recover(job.topic)
            else:
                self._shares.finish(job.topic)
                self._busy -= 1
            self._answering += 1
        self._send(job, answer)
        return is_abandoned

    def _still_holds(self, job: ClaimedJob) -> bool:
        """If this node was frozen since the claim, the job may have gone to someone else."""
        try:
            return self.engine.clock.now() < job.lease_ends_at
        except SQLAlchemyError:
            return False

    def _send(self, job: Job, answer: Command[bool]) -> None:
        with suppress(Unavailable):  # The engine has stopped; the lease will run out.
            self.engine.writer.post(answer, _Sent(self._answered, job, answer))

    def _answered(self, job: Job, answer: Command[bool], error: BaseException | None) -> None:
        if isinstance(error, Invalid):
            self._send(job, unusable_answer(job, str(error)))
        elif isinstance(error, Unavailable):
            with self._lock:
                self._unsent.append((job, answer))
        else:
            self._held.discard(job.id)
            self._count(answering=-1)

    def _count(self, busy: int = 0, answering: int = 0) -> None:
        with self._lock:
            self._busy += busy
            self._answering += answering
            if self._draining:
                self._drained.notify_all()
            has_room = self._busy + self._answering < self._threads
        if has_room and (self._backlog or self._full):
            self.woken.set()
