"""A worker's claims, handlers and answers: one lane for plain handlers, and one for async ones."""

import logging
import threading
import time
from asyncio import AbstractEventLoop
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from queue import SimpleQueue
from typing import Any, NamedTuple

from amends.client import answer_queue, answers
from amends.client.answer_queue import Letter
from amends.client.connection import Connection, new_key, pauses
from amends.client.errors import ApiError, Unreachable
from amends.client.event_loop import Tasks, most_tasks
from amends.client.handlers import Job
from amends.client.shapes import Exchanged, Problem
from amends.client.shares import Shares
from amends.client.signatures import Prepared

log = logging.getLogger("amends.worker")

_MAX_CLAIMED = 1000
_POLL_SECONDS = 5
"""Short, because a stopping worker waits for its poll to end: hanging up could lose a claim."""
_POLL_SECONDS_WHILE_FULL = 0.5
"""While a poll leaves out a topic that has no room."""
_BEAT_SECONDS = 5
_LINGER_SECONDS = 0.002
_TRIES_ON_A_FAULT = 5
_UNUSABLE = (400, 413, 422)


class _Room(NamedTuple):
    """What is set aside for one claim: threads, and how many of them each topic may have."""

    threads: int = 0
    limits: Mapping[str, int] = {}


class Lane:
    """A job is claimed only for a free thread, and holds it until its answer is acknowledged.

    One loop sends answers, and claims the next jobs in the same request. Another holds a long
    poll for the threads that are left idle.
    """

    def __init__(
        self,
        connection: Connection,
        name: str,
        handlers: Mapping[str, Prepared],
        lease: timedelta,
        stop_worker: Callable[[], None],
        threads: int,
    ) -> None:
        self.name, self._connection, self._stop_worker = name, connection, stop_worker
        self._handlers, self._threads, self._lease = handlers, threads, lease.total_seconds()
        self._queue: SimpleQueue[Job | None] = SimpleQueue()
        self._lock = threading.RLock()  # A signal may come while the main thread holds it.
        self._has_room, self._has_mail, self._changed = (
            threading.Condition(self._lock) for _ in range(3)
        )
        self._free = threads
        self._running: dict[str, str] = {}
        """The topic of each job, by its id."""
        terms = {topic: each.terms for topic, each in handlers.items()}
        self._shares = Shares(terms, threads, long_polls=True)
        self._outbox: deque[Letter] = deque()
        self._stopping = self._ended = False
        self.error: BaseException | None = None

    def start(self) -> None:
        self._open_pool()
        self._begin(self._poll)
        self._begin(self._exchange)

    def wait_for_stop(self) -> None:
        with self._lock:
            while not self._stopping:
                self._changed.wait(1)

    def finish(self, seconds: float) -> bool:
        """After `stop`. False if its jobs are not done and acknowledged in time."""
        with self._lock:
            is_drained = self._changed.wait_for(lambda: self._free == self._threads, seconds)
            self._ended = True
            self._has_mail.notify()
        self._close_pool()
        return is_drained

    def stop(self) -> None:
        with self._lock:
            self._stopping = True
            self._has_room.notify()
            self._changed.notify()

    @property
    def is_stuck(self) -> bool:
        with self._lock:
            return self._shares.is_stuck

    def _begin(self, loop: Callable[[], None]) -> None:
        threading.Thread(target=self._guard, args=[loop], name="amends", daemon=True).start()

    def _guard(self, loop: Callable[[], None]) -> None:
        try:
            loop()
        except BaseException as error:
            if not self._ended:
                self.error = self.error or error
            self._stop_worker()

    def _open_pool(self) -> None:
        for _ in range(self._threads):
            self._add_thread()

    def _close_pool(self) -> None:
        for _ in range(self._threads):
            self._queue.put(None)

    def _add_thread(self) -> None:
        self._begin(self._work)

    def _hand_over(self, job: Job) -> None:
        self._queue.put(job)

    def _work(self) -> None:
        while job := self._queue.get():
            if not self._answer(job, answers.call(self._handlers[job.topic].call, job)):
                return

    def _answer(self, job: Job, answer: answers.Answer) -> bool:
        """False if the job was abandoned, so that another thread has taken this one's place."""
        letter = answer_queue.sealed(answer)
        with self._lock:
            if self._running.pop(job.id, None) is None:
                self._shares.recover(job.topic)
                self._free -= 1  # Counts as a busy thread, so that a stop waits for it.
                self._post(letter)
                return False
            self._shares.finish(job.topic)
            self._outbox.append(letter)
            if len(self._outbox) == 1 or not self._running:
                self._has_mail.notify()
            return True

    def _abandon(self, job_id: str) -> None:
        """The job has lost its lease, and its handler may never return."""
        with self._lock:
            if (topic := self._running.pop(job_id, None)) is not None:
                log.error("The handler of '%s' still runs job %s, too late.", topic, job_id)
                self._shares.abandon(topic)
                self._add_thread()
                self._release(1)

    def _report(self) -> None:
        with self._lock:
            counts = self._shares.report()
        if counts is not None:
            body = {"worker": self.name, "threads": counts}
            with suppress(ApiError, Unreachable):  # It is only for display, and is sent again.
                self._connection.send("POST", "/jobs/abandoned", type(None), body, "")

    def _poll(self) -> None:
        rests = pauses()
        while True:
            with self._lock:
                while not (room := self._reserve(0)).threads:
                    if self._stopping:
                        return
                    self._has_room.wait(min(self._shares.seconds_until_room(), _POLL_SECONDS))
                wait: float = _POLL_SECONDS
                if len(room.limits) < len(self._handlers):
                    wait = min(wait, _POLL_SECONDS_WHILE_FULL, self._shares.seconds_until_room())
                body, key = self._claim(room) | {"wait_seconds": wait}, new_key()
            jobs: list[Job] = []
            is_stale = False
            try:
                while not (jobs or self._stopping):
                    began = time.monotonic()
                    reply, was_resent = self._insist("/jobs/claim", body, key)
                    jobs, is_stale = reply.jobs, is_stale or was_resent
                    if jobs or time.monotonic() - began >= wait / 2:
                        rests = pauses()
                    else:
                        time.sleep(next(rests))  # The server holds no more polls.
                    # After a try that seemed lost the key stays: that may still claim under it.
                    if not is_stale:
                        break
            finally:
                self._take(jobs, room, is_stale=is_stale)

    def _exchange(self) -> None:
        beat = min(self._lease / 3, _BEAT_SECONDS)
        next_beat = time.monotonic() + beat
        while not self._ended:
            with self._lock:
                has_mail = self._has_mail.wait_for(
                    lambda: self._outbox or self._ended, next_beat - time.monotonic()
                )
                if has_mail:  # Jobs that came together often end together.
                    self._has_mail.wait_for(lambda: not self._running, _LINGER_SECONDS)
                if time.monotonic() >= next_beat:
                    next_beat = time.monotonic() + beat
                    self._outbox.extendleft(
                        answer_queue.extension(each, self._lease) for each in self._running
                    )
                batch = answer_queue.take_batch(self._outbox)
            if batch:
                self._send(batch)
            self._report()

    def _send(self, batch: Sequence[Letter]) -> None:
        done = sum(letter.is_final for letter in batch)
        with self._lock:
            room = self._reserve(done) if done else _Room()
        body = {
            "answers": [letter.content for letter in batch],
            "claim": self._claim(room) if room.threads else None,
        }
        try:
            key = new_key() if room.threads else ""
            reply, was_resent = self._insist("/jobs/answers", body, key)
        except ApiError as error:
            self._take([], room._replace(threads=max(room.threads - done, 0)), is_stale=False)
            self._refused(batch, error)
            return
        for letter, outcome in zip(batch, reply.results, strict=True):
            is_held = outcome.result is not None and outcome.result.applied
            if letter.admits is not None:
                self._admit(letter.admits, is_held=is_held, is_stale=was_resent)
            elif outcome.problem is not None:
                self._turned_down(letter, outcome.problem)
            elif not (letter.is_final or is_held):
                self._abandon(letter.answer.job_id)
        self._take(reply.jobs, room._replace(threads=max(room.threads, done)), is_stale=was_resent)

    def _refused(self, batch: Sequence[Letter], error: ApiError) -> None:
        """Halves a refused batch until the one answer that caused the refusal is found."""
        if len(batch) > 1:
            self._send(batch[: len(batch) // 2])
            self._send(batch[len(batch) // 2 :])
            return
        [letter] = batch
        self._turned_down(letter, Problem(error.status, str(error)))
        if letter.admits is not None:
            self._admit(letter.admits, is_held=False, is_stale=False)
        self._release(letter.is_final)
        if error.status in (401, 403):
            self.error = error
            self._stop_worker()

    def _turned_down(self, letter: Letter, problem: Problem) -> None:
        job_id = letter.answer.job_id
        log.error("The server refused the answer to job %s: %s", job_id, problem.detail)
        has_values = isinstance(letter.answer, answers.Completion | answers.Refusal)
        if has_values and problem.status in _UNUSABLE:
            with self._lock:
                self._free -= 1  # Counts as a busy thread, so that a stop waits for it.
                self._post(answer_queue.sealed(answers.unusable(job_id, problem.detail)))

    def _insist(self, path: str, body: Any, key: str) -> tuple[Exchanged, bool]:
        """Posts until answered. The flag says that the reply's leases may have run out."""
        was_resent, faults, began = False, 0, time.monotonic()
        for tries, pause in enumerate(pauses()):
            try:
                reply = self._connection.send("POST", path, Exchanged, body, key)
            except Unreachable as error:
                was_resent |= error.may_have_arrived
                if self._ended or (self._stopping and not was_resent and "answers" not in body):
                    break
                if not tries:
                    log.warning("The server does not answer, so the worker waits. %s", error)
            except ApiError as error:
                was_resent, faults = True, faults + 1
                if error.status < 500 or ("answers" in body and faults == _TRIES_ON_A_FAULT):
                    raise
                log.warning("The server has failed: %s", error)
            else:
                return reply, was_resent or time.monotonic() - began > self._lease / 2
            time.sleep(pause)
        return Exchanged([]), was_resent

    def _claim(self, room: _Room) -> dict[str, Any]:
        per_topic = {}
        for topic, limit in room.limits.items():
            running, names = self._shares.running(topic), self._handlers[topic].terms.variables
            if limit < room.threads or running or names is not None:
                per_topic[topic] = {"limit": limit, "running": running, "variables": names}
        return {
            "worker": self.name,
            "topics": list(room.limits),
            "limit": room.threads,
            "lease_seconds": self._lease,
            "per_topic": per_topic,
        }

    def _reserve(self, own: int) -> _Room:
        """What to claim, given `own` threads that are already set aside."""
        more = max(min(self._free, _MAX_CLAIMED - own), 0)
        if self._stopping or not (limits := self._shares.reserve(self._handlers, own + more)):
            return _Room()
        self._free -= more
        return _Room(own + more, limits)

    def _release(self, threads: int) -> None:
        with self._lock:
            self._free += threads
            if threads:
                self._has_room.notify()
                if self._stopping:
                    self._changed.notify()

    def _take(self, jobs: Sequence[Job], reserved: _Room, *, is_stale: bool) -> None:
        with self._lock:
            self._shares.release(reserved.limits)
            for job in jobs:
                self._shares.start(job.topic)
                self._admit(job, is_held=True, is_stale=is_stale)
            self._release(reserved.threads - len(jobs))

    def _admit(self, job: Job, *, is_held: bool, is_stale: bool) -> None:
        """After an old reply the lease may have run out, and the job gone to someone else."""
        with self._lock:
            if is_stale:
                self._post(answer_queue.extension(job.id, self._lease, admits=job))
            elif is_held:
                self._running[job.id] = job.topic
                self._hand_over(job)
            else:
                self._shares.finish(job.topic)
                self._post(answer_queue.sealed(answers.too_late(job.id)))

    def _post(self, letter: Letter) -> None:
        self._outbox.append(letter)
        self._has_mail.notify()


class AsyncLane(Lane):
    """A job takes a task where `Lane` gives it a thread."""

    def __init__(
        self,
        connection: Connection,
        name: str,
        handlers: Mapping[str, Prepared],
        lease: timedelta,
        stop_worker: Callable[[], None],
        loop: AbstractEventLoop | None,
    ) -> None:
        places = most_tasks(each.terms for each in handlers.values())
        super().__init__(connection, name, handlers, lease, stop_worker, places)
        self._loop = loop

    def _open_pool(self) -> None:
        self._tasks = Tasks(self._loop)

    def _close_pool(self) -> None:
        self._tasks.close()

    def _add_thread(self) -> None:
        """An abandoned task holds no thread that would need replacing."""

    def _hand_over(self, job: Job) -> None:
        self._tasks.start(self._do, job)

    async def _do(self, job: Job) -> None:
        if job.id in self._running:
            self._answer(job, await answers.wait_for(self._handlers[job.topic].call, job))
        else:  # A handler has blocked the loop for so long that the lease is lost.
            self._answer(job, answers.too_late(job.id))
