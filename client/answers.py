"""Calls a handler, and turns what it did into the job's answer, in a node or in a worker."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from copy import copy
from typing import Any, Literal

from msgspec import Struct

from amends.client.handlers import BusinessError, Handler, Job, NotDone, terms_of

log = logging.getLogger("amends.handlers")
_LONGEST_DELAY = 86_400.0


class Completion(Struct, tag="complete"):
    job_id: str
    variables: Mapping[str, Any] = {}


class Failure(Struct, tag="fail"):
    job_id: str
    outcome: Literal["not-done", "unknown"]
    cause: str
    retry_after_seconds: float | None = None


class Refusal(Struct, tag="error"):
    """A business error."""

    job_id: str
    code: str
    message: str = ""
    variables: Mapping[str, Any] = {}


class Extension(Struct, tag="extend"):
    job_id: str
    lease_seconds: float


Answer = Completion | Failure | Refusal


def call(handler: Handler, job: Job) -> Answer:
    """It never raises: neither sys.exit() nor a broken exception may cost a thread."""
    try:
        return _call(handler, job)
    except BaseException as error:
        text = "The handler of '%s' failed on job %s."
        with suppress(BaseException):
            log.warning(text, job.topic, job.id, exc_info=True, extra={"job_id": job.id})
        return Failure(
            job.id, "unknown", f"{type(error).__name__}: {text_of(error)}".removesuffix(": ")
        )


def _call(handler: Handler, job: Job) -> Answer:
    if (names := terms_of(handler).variables) is not None:
        job = copy(job)
        job.variables = {name: job.variables[name] for name in names if name in job.variables}
    try:
        result = handler(job)
    except BusinessError as error:
        return Refusal(job.id, str(error.code), str(error.message), error.variables)
    except NotDone as error:
        delay = max(error.retry_after.total_seconds(), 0) if error.retry_after else None
        return Failure(job.id, "not-done", text_of(error), delay and min(delay, _LONGEST_DELAY))
    if result is None or isinstance(result, Mapping):
        return Completion(job.id, dict(result or {}))
    return unusable(job.id, f"It returned a {type(result).__name__}, not a dict of variables.")


def text_of(error: BaseException) -> str:
    try:
        return str(error)
    except BaseException:
        return "Its text cannot be read."


def unusable(job_id: str, cause: str) -> Failure:
    """The work may well be done, so this is never `not-done`."""
    return Failure(job_id, "unknown", f"The handler's answer cannot be stored. {cause}")
