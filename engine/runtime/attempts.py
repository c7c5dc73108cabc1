"""Attempts at a job: claiming one, and what each answer means."""

from __future__ import annotations

from datetime import datetime, timedelta
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple, cast

from amends.engine.runtime import doubts, turns
from amends.engine.runtime.effects import Happened
from amends.engine.runtime.incidents import close_incident, open_incident
from amends.engine.runtime.values import Values
from amends.engine.runtime.work import Aftermath, CaseState, Delivery, IncidentKind, JobWork

if TYPE_CHECKING:
    from amends.engine.runtime.specs.jobs import JobTask
    from amends.engine.runtime.token import Token


class Outcome(StrEnum):
    NOT_DONE = "not-done"
    UNKNOWN = "unknown"


class OwnRetries(NamedTuple):
    """A retry count that the worker keeps, used in place of the model's.

    Retries that are left do not make a step safe to repeat after an unknown outcome.
    """

    left: int | None
    """None leaves the count as it is."""
    wait: timedelta = timedelta(0)


def _spec(token: Token) -> JobTask:
    return cast("JobTask", token.task_spec)


def is_available(token: Token) -> bool:
    work = token.work
    return (
        token.alive
        and isinstance(work, JobWork)
        and work.available_at is not None
        and work.available_at <= token.instant
        and token.case.state is not CaseState.SUSPENDED
    )


def claim(token: Token, worker: str, lease: timedelta, is_atomic: bool = False) -> datetime:
    """Start the next attempt. Returns when its lease ends."""
    work = token.work_as(JobWork)
    work.is_atomic = is_atomic and (work.is_atomic or not (work.unsettled or work.dismissed))
    work.attempt += 1
    work.unsettled.append(work.attempt)
    work.available_at, work.worker, work.sent_at, work.silent = None, worker, token.instant, True
    work.awaits_callback = False
    work.wake_at = token.instant + min(lease, _spec(token).timeout)
    token.touch()
    return work.wake_at


def hold(token: Token, restore: int) -> None:
    """Takes a job off offer until a person has said whether it was done before this restore."""
    work = token.work_as(JobWork)
    work.available_at, work.held_after = None, restore
    cause = "The database was restored or copied, and cannot know whether this was done since."
    open_incident(token, IncidentKind.HELD, cause)


def extend_lease(token: Token, attempt: int, lease: timedelta) -> datetime | None:
    """When the lease now ends; None if the attempt no longer holds it."""
    work = token.work_as(JobWork)
    if attempt != work.attempt or work.worker is None or work.sent_at is None:
        return None
    if not work.awaits_callback:  # A late heartbeat must not shorten the wait for a callback.
        work.wake_at = min(token.instant + lease, work.sent_at + _spec(token).timeout)
        token.touch()
    return work.wake_at


def await_callback(token: Token, attempt: int) -> bool:
    if extend_lease(token, attempt, _spec(token).timeout) is None:
        return False
    token.work_as(JobWork).awaits_callback = True
    return True


def succeed(token: Token, attempt: int, results: Values, local: Values) -> bool:
    """False if the answer has no effect."""
    work = token.work_as(JobWork)
    if attempt not in work.unsettled and attempt not in work.dismissed:
        return False
    if token.case.queue:
        if (remaining := turns.take_turn(token)) is None:
            return True
        token = remaining
    if work.aftermath is not None:
        doubts.succeed_late(token, attempt, results | local)
        return True
    close_incident(token, "answered")
    finish(token, attempt, results, None, local)
    return True


def finish(
    token: Token, attempt: int | None, results: Values, by: str | None, local: Values | None = None
) -> None:
    work = token.work_as(JobWork)
    worker = work.worker
    doubts.settle_as_done(token, attempt)
    retried = attempt if attempt != 1 else None
    token.task_spec.complete(token, results, by, local=local, worker=worker, attempt=retried)


def report_error(token: Token, attempt: int, error: Delivery) -> bool:
    work = token.work_as(JobWork)
    if attempt != work.attempt or not work.silent or work.aftermath is not None:
        cause = f"It ended in the error {error.error_code}. {error.error_message}".strip()
        return _refuse_late(token, attempt, cause)
    close_incident(token, "answered")
    doubts.settle(work, None, attempt)
    token.deliver(error)
    return True


def fail(
    token: Token,
    attempt: int,
    outcome: Outcome,
    cause: str,
    not_before: timedelta | None,
    own: OwnRetries | None = None,
    trace: str | None = None,
    retry: bool = True,
) -> bool:
    work = token.work_as(JobWork)
    if attempt != work.attempt or not work.silent:
        return outcome is Outcome.NOT_DONE and _refuse_late(token, attempt, cause)
    was_held, work.silent = work.worker is not None, False
    token.touch()
    if outcome is Outcome.NOT_DONE:
        if work.aftermath is not None:
            return rule_out(token, attempt)
        rule_out(token, attempt)
        if not was_held:
            if token.incident is None or token.incident.kind is not IncidentKind.OUTCOME_UNKNOWN:
                return True
            # The lease ran out first, and that has been counted as this attempt's failure.
            close_incident(token, "answered")
            work.failures -= 1
    elif not was_held:
        return False
    _after_failure(token, outcome, cause, not_before, own, trace, retry)
    return True


def _refuse_late(token: Token, attempt: int, cause: str) -> bool:
    """Take a failure that came too late. Note it if it contradicts a person's "done"."""
    work = token.work_as(JobWork)
    if work.aftermath is Aftermath.DONE and attempt == work.attempt and attempt in work.dismissed:
        _note_failure(token, Outcome.NOT_DONE, cause, None)
    return rule_out(token, attempt)


def rule_out(token: Token, attempt: int) -> bool:
    """Record that an attempt did nothing. False if it was already settled."""
    work = token.work_as(JobWork)
    if attempt not in work.unsettled and attempt not in work.dismissed:
        return False
    ends_the_doubt = work.unsettled == [attempt]
    work.unsettled = [each for each in work.unsettled if each != attempt]
    work.dismissed = [each for each in work.dismissed if each != attempt]
    token.touch()
    if work.aftermath is not None and ends_the_doubt:
        if token.incident is not None and token.incident.kind is IncidentKind.OUTCOME_UNKNOWN:
            close_incident(token, "answered")
        doubts.dismiss(token)
    elif work.aftermath is not None:
        doubts.forget_if_settled(token)
    return True


def expire_lease(token: Token) -> None:
    work = token.work
    if not isinstance(work, JobWork) or work.wake_at is None or work.wake_at > token.instant:
        return
    if work.worker is None or work.sent_at is None:
        doubts.ask_a_person(token)
    elif work.wake_at >= work.sent_at + _spec(token).timeout:
        _after_failure(token, Outcome.UNKNOWN, "No answer came before the time-out.", None)
    else:
        _after_failure(token, Outcome.UNKNOWN, "No answer came before the lease ran out.", None)


def _after_failure(
    token: Token,
    outcome: Outcome,
    cause: str,
    not_before: timedelta | None,
    own: OwnRetries | None = None,
    trace: str | None = None,
    retry: bool = True,
) -> None:
    work = token.work_as(JobWork)
    spec = _spec(token)
    _note_failure(token, outcome, cause, trace)
    work.worker = work.wake_at = None
    work.last_failure, work.last_trace = cause, trace
    if own is None:
        work.failures += 1
    elif own.left is not None:
        work.retries_left = own.left
    token.touch()
    if work.aftermath is not None:
        doubts.ask_a_person(token)
    elif outcome is Outcome.UNKNOWN and not (work.is_atomic or spec.may_repeat(token)):
        open_incident(token, IncidentKind.OUTCOME_UNKNOWN, cause)
    elif not retry:
        open_incident(token, IncidentKind.JOB_REFUSED, cause)
    elif (wait := _next_wait(token, own)) is not None:
        work.available_at = token.instant + max(wait, not_before or wait)
    elif spec.exhausted_error is not None:
        token.deliver(Delivery(error_code=spec.exhausted_error, error_message=cause))
    else:
        open_incident(token, IncidentKind.ATTEMPTS_EXHAUSTED, cause)


def _note_failure(token: Token, outcome: Outcome, cause: str, trace: str | None) -> None:
    work = token.work_as(JobWork)
    token.case.note(
        Happened.ATTEMPT_FAILED,
        token,
        attempt=work.attempt,
        worker=work.worker,
        sent_at=work.sent_at,
        outcome=outcome,
        cause=cause,
        trace=trace,
    )


def _next_wait(token: Token, own: OwnRetries | None) -> timedelta | None:
    if own is None:
        return _spec(token).wait_after_failure(token)
    return None if own.left == 0 else own.wait
