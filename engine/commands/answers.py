"""What workers say about jobs. An answer gives False if it was accepted but had no effect."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import TypeVar

from amends.engine.commands.base import Command, Variables, find_step
from amends.engine.commands.claims import checked_lease
from amends.engine.commands.tasks import business_error
from amends.engine.errors import Conflict, NotFound
from amends.engine.runtime import attempts, shelf
from amends.engine.runtime.attempts import Outcome, OwnRetries
from amends.engine.runtime.doubts import DEFAULT_LEASE
from amends.engine.runtime.incidents import storable
from amends.engine.runtime.names import split_attempt_id
from amends.engine.runtime.token import Token
from amends.engine.runtime.values import admit_all
from amends.engine.runtime.work import JobWork
from amends.engine.transactions.batch import Batch

R = TypeVar("R")


class _FromWorker(Command[R], frozen=True, kw_only=True):
    worker: str | None = None
    """If given, the answer is refused while another worker holds this very attempt."""


class Answer(_FromWorker[R], frozen=True):
    is_answer = True

    job_id: str

    def prepare(self, batch: Batch) -> Callable[[], R]:
        case_id, step, attempt = split_attempt_id(self.job_id)
        batch.want(case_id)

        def apply() -> R:
            with batch.changing(case_id) as case:
                token = find_step(case, step) or shelf.take_down(case, step)
                holder = sent_at = None
                if token is not None:
                    work = token.work
                    if not (isinstance(work, JobWork) and 0 < attempt <= work.attempt):
                        raise NotFound(f"There is no job {self.job_id}.")
                    batch.caller.limits.check_topic(work.topic)
                    if attempt == work.attempt:
                        holder, sent_at = work.worker, work.sent_at
                if self.worker and holder not in (None, self.worker):
                    raise Conflict(f"The worker '{holder}' holds this job.")
                batch.answered.add(case_id)
                result = self.answer(token, attempt)
                if batch.attempts is None or not (holder and sent_at):
                    return result
                # The history already has failed attempts.
                if isinstance(self, CompleteJob | ReportJobError):
                    batch.attempts.append((case_id, step, attempt, sent_at))
                return result

        return apply

    def answer(self, token: Token | None, attempt: int) -> R:
        raise NotImplementedError


class CompleteJob(Answer[bool], frozen=True):
    variables: Variables = {}
    local_variables: Variables = {}
    """Seen by the step's output mappings and its undo handler, and not by the case."""

    def answer(self, token: Token | None, attempt: int) -> bool:
        return token is not None and attempts.succeed(
            token, attempt, admit_all(self.variables), admit_all(self.local_variables)
        )


class FailJob(Answer[bool], frozen=True):
    outcome: Outcome
    cause: str
    retry_after: timedelta | None = None
    """Delays a retry that is allowed anyway."""
    own_retries: OwnRetries | None = None
    trace: str | None = None
    retry: bool = True
    """False if another attempt could not help, so that an incident opens at once."""

    def answer(self, token: Token | None, attempt: int) -> bool:
        cause = storable(self.cause).strip() or "The worker gave no cause."
        delay = self.retry_after and min(self.retry_after, _LONGEST_DELAY)
        trace = storable(self.trace, _LONGEST_TRACE) if self.trace else None
        return token is not None and attempts.fail(
            token, attempt, Outcome(self.outcome), cause, delay, self.own_retries, trace, self.retry
        )


_LONGEST_DELAY = timedelta(days=1)
_LONGEST_TRACE = 16_000


class ReportJobError(Answer[bool], frozen=True):
    code: str
    message: str = ""
    variables: Variables = {}

    def answer(self, token: Token | None, attempt: int) -> bool:
        if token is None:
            return False
        error = business_error(token.case, self.code, self.message, self.variables)
        return attempts.report_error(token, attempt, error)


class ExtendLease(Answer[datetime | None], frozen=True):
    """Gives the lease's new end, or None if the attempt no longer holds the job."""

    lease: timedelta = DEFAULT_LEASE

    def answer(self, token: Token | None, attempt: int) -> datetime | None:
        lease = checked_lease(self.lease)
        return None if token is None else attempts.extend_lease(token, attempt, lease)
