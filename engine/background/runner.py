"""Runs this node's handlers on a bounded pool of threads."""

import os
import socket
import threading
import time
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Future
from contextlib import suppress
from datetime import timedelta
from queue import SimpleQueue
from typing import Any, cast

from msgspec import Struct
from sqlalchemy.exc import SQLAlchemyError

from amends.client import Handler, Job
from amends.engine.background.answers import answer_of, unusable_answer
from amends.engine.background.backlog import Backlog
from amends.engine.commands import ClaimJobs, Command, ExtendLease, FailJob, Outcome
from amends.engine.commands.claims import MAX_CLAIMED, MAX_TOPICS, ClaimedJob
from amends.engine.engine import Engine
from amends.engine.errors import Invalid, Unavailable
from amends.engine.loop import Loop
from amends.engine.wakeups import News
from amends.engine.writing.saving import POLL_SECONDS

DEFAULT_THREADS = 32
_HEARTBEAT_SECONDS = 5
_DRAIN_SECONDS = 30
_PICKUP_SECONDS = 0.002
_TOO_LATE = "The job reached its handler too late, and was not started."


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

    def __init__(self, engine: Engine, handlers: Mapping[str, Handler], threads: int) -> None:
        super().__init__(engine)
        self.name = f"{socket.gethostname()}:{os.getpid()}"
        self.topics: Collection[str] = handlers.keys()
        self._handlers = handlers
        self._threads = threads
        self._queue: SimpleQueue[Job | None] = SimpleQueue()
        self._lock = threading.Lock()
        self._drained = threading.Condition(self._lock)
        self._picked_up = threading.Event()
        self._busy = 0
        """Threads that run a handler or are reserved for one."""
        self._answering = 0
        self._held: set[str] = set()
        self._unsent: list[tuple[Job, Command[bool]]] = []
        self._extensions: list[Future[Any]] = []
        self._draining = False
        self._backlog = Backlog(engine)
        self._extended_at = 0.0

    def start(self) -> None:
        for _ in range(self._threads):
            threading.Thread(target=self._work, name="amends-handler", daemon=True).start()
        super().start()
        self.engine.writer.local_workers += (self,)

    def stop(self) -> None:
        writer = self.engine.writer
        writer.local_workers = tuple(each for each in writer.local_workers if each is not self)
        with self._lock:
            self._draining = True
            self._drained.wait_for(lambda: self._busy + self._answering == 0, _DRAIN_SECONDS)
        super().stop()
        for _ in range(self._threads):
            self._queue.put(None)

    def hear(self, news: News) -> None:
        if self._backlog.hear(news, self.topics):
            self.woken.set()

    def serves(self, topic: str) -> bool:
        return topic in self.topics

    def answer(self, job: Job) -> Command[bool]:
        return answer_of(self._handlers[job.topic], job)

    def reserve(self, topic: str, *, follows_an_answer: bool) -> bool:
        """Sets a thread aside. A case's next job may overtake waiting jobs, for up to a second."""
        if self._backlog and not (follows_an_answer and self._backlog.may_be_overtaken):
            return False
        with self._lock:
            if self._draining or self._busy >= self._threads:
                return False
            self._busy += 1
            return True

    def release(self, topic: str) -> None:
        self._count(busy=-1)

    def take(self, job: Job) -> None:
        self._held.add(job.id)
        self._queue.put(job)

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
        if self._backlog or self._backlog.needs_a_poll:
            self._claim()
        return POLL_SECONDS

    def _claim(self) -> None:
        with self._lock:
            free = min(self._threads - self._busy - self._answering, MAX_CLAIMED)
            if free <= 0 or self._draining:
                self._backlog.assume_some()
                return
        had_backlog, topics = bool(self._backlog), self._backlog.take_topics(self.topics)
        with self._lock:
            free = min(free, self._threads - self._busy)
            if not topics or self._draining:
                return
            self._busy += free
        jobs: list[Job] = []
        try:
            if free:
                jobs = self.engine.execute(
                    ClaimJobs(topics[:MAX_TOPICS], self.name, free, self.lease)
                )
            self._backlog.note_claim(
                was_full=len(jobs) == free, may_have_left_some=bool(jobs) and had_backlog
            )
        finally:
            for job in jobs:
                self.take(job)
            with self._lock:
                self._busy -= free - len(jobs)
                self._drained.notify_all()

    def _work(self) -> None:
        while job := self._queue.get():
            if self._queue.empty():
                self._picked_up.set()
            if self._still_holds(cast("ClaimedJob", job)):
                answer = self.answer(job)
            else:
                answer = FailJob(job.id, Outcome.NOT_DONE, _TOO_LATE)
            with self._lock:
                self._busy -= 1
                self._answering += 1
            self._send(job, answer)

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
        if has_room and self._backlog:
            self.woken.set()
