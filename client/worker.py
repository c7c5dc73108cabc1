"""Runs handlers in a process of your own, on jobs that it claims over HTTP."""

import logging
import os
import signal
import socket
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from queue import SimpleQueue
from typing import Any

from amends.client import answer_queue, answers
from amends.client.answer_queue import Letter
from amends.client.connection import Connection, Token, new_key, pauses
from amends.client.errors import ApiError, Unreachable
from amends.client.handlers import Handler, Job
from amends.client.shapes import Exchanged, Problem

log = logging.getLogger("amends.worker")

_MAX_CLAIMED = 1000
_POLL_SECONDS = 5
"""Short, because a stopping worker waits for its poll to end: hanging up could lose a claim."""
_LINGER_SECONDS = 0.002
_TRIES_ON_A_FAULT = 5
_UNUSABLE = (400, 413, 422)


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
        self._running: set[str] = set()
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
            threading.Thread(target=self._guard, args=[loop], name="amends", daemon=True).start()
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
                self._running.discard(job.id)
                self._outbox.append(letter)
                if len(self._outbox) == 1 or not self._running:
                    self._has_mail.notify()

    def _poll(self) -> None:
        while True:
            with self._lock:
                self._has_room.wait_for(lambda: self._free > 0 or self._stopping)
                if not (room := self._reserve(0)):
                    return
            jobs: list[Job] = []
            # The key stays until it brings jobs: a try that seemed lost may still claim under it.
            body, key = self._claim(room) | {"wait_seconds": _POLL_SECONDS}, new_key()
            is_stale, rests = False, pauses()
            try:
                while not (jobs or self._stopping):
                    began = time.monotonic()
                    reply, was_resent = self._insist("/jobs/claim", body, key)
                    jobs, is_stale = reply.jobs, is_stale or was_resent
                    if not jobs and time.monotonic() - began < _POLL_SECONDS / 2:
                        time.sleep(next(rests))  # The server holds no more polls.
            finally:
                self._take(jobs, room, is_stale=is_stale)

    def _exchange(self) -> None:
        beat = self._lease / 3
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

    def _send(self, batch: Sequence[Letter]) -> None:
        done = sum(letter.is_final for letter in batch)
        with self._lock:
            room = self._reserve(done) if done else 0
        body = {
            "answers": [letter.content for letter in batch],
            "claim": self._claim(room) if room else None,
        }
        try:
            reply, was_resent = self._insist("/jobs/answers", body, new_key() if room else "")
        except ApiError as error:
            self._release(max(room - done, 0))
            self._refused(batch, error)
            return
        for letter, outcome in zip(batch, reply.results, strict=True):
            if letter.admits is not None:
                is_held = outcome.result is not None and outcome.result.applied
                self._admit(letter.admits, is_held=is_held, is_stale=was_resent)
            elif outcome.problem is not None:
                self._turned_down(letter, outcome.problem)
        self._take(reply.jobs, max(room, done), is_stale=was_resent)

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

    def _claim(self, limit: int) -> dict[str, Any]:
        topics = list(self._handlers)
        return {"worker": self.name, "topics": topics, "limit": limit, "lease_seconds": self._lease}

    def _reserve(self, own: int) -> int:
        """How many jobs to claim, given `own` threads that are already set aside."""
        if self._stopping:
            return 0
        more = max(min(self._free, _MAX_CLAIMED - own), 0)
        self._free -= more
        return own + more

    def _release(self, threads: int) -> None:
        with self._lock:
            self._free += threads
            if threads:
                self._has_room.notify()
                if self._stopping:
                    self._changed.notify()

    def _take(self, jobs: Sequence[Job], reserved: int, *, is_stale: bool) -> None:
        with self._lock:
            for job in jobs:
                self._admit(job, is_held=True, is_stale=is_stale)
            self._release(reserved - len(jobs))

    def _admit(self, job: Job, *, is_held: bool, is_stale: bool) -> None:
        """After an old reply the lease may have run out, and the job gone to someone else."""
        with self._lock:
            if is_stale:
                self._post(answer_queue.extension(job.id, self._lease, admits=job))
            elif is_held:
                self._running.add(job.id)
                self._queue.put(job)
            else:
                cause = "The job reached its worker too late, and was not started."
                self._post(answer_queue.sealed(answers.Failure(job.id, "not-done", cause)))

    def _post(self, letter: Letter) -> None:
        self._outbox.append(letter)
        self._has_mail.notify()
