"""The commands that carry a handler's answers."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

from amends.client import Job, answers
from amends.engine.commands import Command, CompleteJob, FailJob, Outcome, ReportJobError


def answer_of(handler: Callable[[Job], Any], job: Job) -> Command[bool]:
    return command_of(answers.call(handler, job))


def command_of(answer: answers.Answer) -> Command[bool]:
    match answer:
        case answers.Completion(job_id, variables):
            return CompleteJob(job_id, variables)
        case answers.Refusal(job_id, code, message, variables):
            return ReportJobError(job_id, code, message, variables)
        case failure:
            return _failed(failure)


def unusable_answer(job: Job, cause: str) -> FailJob:
    return _failed(answers.unusable(job.id, cause))


def too_late(job: Job) -> FailJob:
    return _failed(answers.too_late(job.id))


def _failed(failure: answers.Failure) -> FailJob:
    seconds = failure.retry_after_seconds
    delay = timedelta(seconds=seconds) if seconds else None
    return FailJob(
        failure.job_id, Outcome(failure.outcome), failure.cause, delay, retry=failure.retry
    )
