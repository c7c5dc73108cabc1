"""Calls a handler, and turns what it did into the job's answer."""

import logging
from collections.abc import Mapping

from amends.client import BusinessError, Handler, Job, NotDone
from amends.engine.commands import Command, CompleteJob, FailJob, Outcome, ReportJobError

log = logging.getLogger("amends.engine")


def answer_of(handler: Handler, job: Job) -> Command[bool]:
    try:
        result = handler(job)
    except BusinessError as error:
        return ReportJobError(job.id, str(error.code), str(error.message), error.variables)
    except NotDone as error:
        return FailJob(job.id, Outcome.NOT_DONE, str(error), error.retry_after)
    except BaseException as error:  # Even sys.exit() in a handler must not cost its thread.
        log.warning("The handler of '%s' failed on job %s.", job.topic, job.id, exc_info=True)
        return FailJob(
            job.id, Outcome.UNKNOWN, f"{type(error).__name__}: {error}".removesuffix(": ")
        )
    if result is None or isinstance(result, Mapping):
        return CompleteJob(job.id, result or {})
    return unusable_answer(job, f"It returned a {type(result).__name__}, not a dict of variables.")


def unusable_answer(job: Job, cause: str) -> FailJob:
    """The work may well be done, so this is never `not-done`."""
    return FailJob(job.id, Outcome.UNKNOWN, f"The handler's answer cannot be stored. {cause}")
