"""The commands that carry a handler's answers."""

from datetime import timedelta

from amends.client import Handler, Job, answers
from amends.engine.commands import Command, CompleteJob, FailJob, Outcome, ReportJobError


def answer_of(handler: Handler, job: Job) -> Command[bool]:
    match answers.call(handler, job):
        case answers.Completion(job_id, variables):
            return CompleteJob(job_id, variables)
        case answers.Refusal(job_id, code, message, variables):
            return ReportJobError(job_id, code, message, variables)
        case failure:
            return _failed(failure)


def unusable_answer(job: Job, cause: str) -> FailJob:
    return _failed(answers.unusable(job.id, cause))


def _failed(failure: answers.Failure) -> FailJob:
    seconds = failure.retry_after_seconds
    delay = timedelta(seconds=seconds) if seconds else None
    return FailJob(failure.job_id, Outcome(failure.outcome), failure.cause, delay)
