"""Runs handlers in a process of your own, on jobs that it claims over HTTP."""

import logging
import os
import signal
import socket
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from queue import SimpleQueue
from typing import Any, NamedTuple

from amends.client import answer_queue, answers
from amends.client.answer_queue import Letter
from amends.client.connection import Connection, Token, new_key, pauses
from amends.client.errors import ApiError, Unreachable
from amends.client.handlers import Handler, Job, terms_of
from amends.client.shapes import Exchanged, Problem
from amends.client.shares import Shares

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


class Worker:
    """A job is claimed only for a free thread, and holds it until its answer is acknowledged.

    One loop sends answers, and claims the next jobs in the same request. Another holds a long
    poll for the threads that are left idle. Other keywords go to `httpx.Client`.
    """

    def __init__(
        self,
        url: str,
        handlers: Mapping[str, Handler],
        token: Token | None = None,
        *,
        threads: int = 32,
        name: str | None = None,
        lease: timedelta = timedelta(minutes=1),
        drain: timedelta = timedelta(seconds=30),
        **options: Any,
    ) -> None:
        if not handlers or threads < 1:
            raise ValueError("A worker needs at least one handler and one thread.")
        self.name = name or f"{socket.gethostname()}:{os.getpid()}"
        self._connection = Connection(url, token, options)
        self._handlers, self._threads = dict(handlers), threads
        self._lease, self._drain = lease.total_seconds(), drain.total_seconds()
        self._queue: SimpleQueue[Job | None] = SimpleQueue()
        self._lock = threading.RLock()  # A signal may come while the main thread holds it.
        self._has_room, self._has_mail, self._changed = (
            threading.Condition(self._lock) for _ in range(3)
        )
        self._free = threads
        self._running: dict[str, str] = {}
        """The topic of each job, by its id."""
        self._shares = Shares({topic: terms_of(each) for topic, each in handlers.items()}, threads)
        self._outbox: deque[Letter] = deque()
        self._stopping = self._ended = False
        self._error: BaseException | None = None

    def run(self) -> None:
        """Until `stop`, or in the main thread SIGTERM or Ctrl-C; then it lets its jobs finish.

        Raises ApiError if the server refuses the worker, and TimeoutError if the jobs are not
        done and acknowledged within `drain`.
        """
        is_main = threading.current_thread() is threading.main_thread()
        numbers = (signal.SIGTERM, signal.SIGINT) if is_main else ()
        before = {number: signal.signal(number, lambda *_: self.stop()) for number in numbers}
        for loop in (self._poll, self._exchange, *[self._work] * self._threads):
            self._begin(loop)
        with self._lock:
            while not self._stopping:
                self._changed.wait(1)
            is_drained = self._changed.wait_for(lambda: self._free == self._threads, self._drain)
            self._ended = True
            self._has_mail.notify()
        for number, previous in before.items():
            signal.signal(number, previous)
        for _ in range(self._threads):
            self._queue.put(None)
        self._connection.close()
        if self._error is not None:
            raise self._error
        if not is_drained:
            raise TimeoutError("The worker has stopped with work open. Its leases will run out.")

    def stop(self) -> None:
        with self._lock:
            self._stopping = True
            self._has_room.notify()
            self._changed.notify()

    @property
    def is_stuck(self) -> bool:
        """True while handlers that do not return leave no topic any room. For a health check."""
        with self._lock:
            return self._shares.is_stuck

    def _begin(self, loop: Callable[[], None]) -> None:
        threading.Thread(target=self._guard, args=[loop], name="amends", daemon=True).start()

    def _guard(self, loop: Callable[[], None]) -> None:
        try:
            loop()
        except BaseException as error:
            if not self._ended:
                self._error = self._error or error
            self.stop()

    def _work(self) -> None:
        while job := self._queue.get():
            letter = answer_queue.sealed(answers.call(self._handlers[job.topic], job))
            with self._lock:
                if self._running.pop(job.id, None) is None:
                    self._shares.recover(job.topic)
                    self._free -= 1  # Counts as a busy thread, so that a stop waits for it.
                    self._post(letter)
                    return
                self._shares.finish(job.topic)
                self._outbox.append(letter)
                if len(self._outbox) == 1 or not self._running:
                    self._has_mail.notify()

    def _abandon(self, job_id: str) -> None:
        """The job has lost its lease, and its handler may never return."""
        with self._lock:
            if (topic := self._running.pop(job_id, None)) is not None:
                log.error("The handler of '%s' still runs job %s, too late.", topic, job_id)
                self._shares.abandon(topic)
                self._begin(self._work)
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
            self._error = error
            self.stop()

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
            running, names = self._shares.running(topic), terms_of(self._handlers[topic]).variables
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
                self._queue.put(job)
            else:
                self._shares.finish(job.topic)
                cause = "The job reached its worker too late, and was not started."
                self._post(answer_queue.sealed(answers.Failure(job.id, "not-done", cause)))

    def _post(self, letter: Letter) -> None:
        self._outbox.append(letter)
        self._has_mail.notify()
