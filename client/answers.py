"""Calls a handler, and turns what it did into the job's answer, in a node or in a worker."""

import asyncio
import logging
from collections.abc import Callable, Coroutine, Mapping
from contextlib import suppress
from typing import Any, Literal

from msgspec import Struct

from amends.client import typed
from amends.client.handlers import BusinessError, Job, NotDone
from amends.client.values import BARE_VALUE, TAKES_ANY_VALUE

log = logging.getLogger("amends.handlers")
_LONGEST_DELAY = 86_400.0


class Completion(Struct, tag="complete"):
    job_id: str
    variables: Mapping[str, Any] = {}


class Failure(Struct, tag="fail", omit_defaults=True):
    job_id: str
    outcome: Literal["not-done", "unknown"]
    cause: str
    retry_after_seconds: float | None = None
    retry: bool = True
    """False if another attempt could not help, so that an incident opens at once."""
    error: BaseException | None = None
    """What the handler raised, for the test kit. It is never sent."""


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


def call(handler: Callable[[Job], Any], job: Job) -> Answer:
    """It never raises: neither sys.exit() nor a broken exception may cost a thread."""
    try:
        return returned(job, handler(job))
    except BaseException as error:
        return _raised(job, error)


async def wait_for(handler: Callable[[Job], Any], job: Job) -> Answer:
    """The same for an async handler, which is cancelled at the step's time-out."""
    limit = asyncio.timeout(job.timeout_seconds)
    try:
        async with limit:
            return returned(job, await handler(job))
    except BaseException as error:
        if limit.expired() and isinstance(error, TimeoutError):
            cause = "The handler was past its time-out, and was cancelled."
            return Failure(job.id, "unknown", cause, error=error)
        return _raised(job, error)


def returned(job: Job, result: Any) -> Answer:
    if result is None or isinstance(result, Mapping):
        return Completion(job.id, dict(result or {}))
    if typed.is_model(type(result)) and isinstance(fields := typed.plain(result), dict):
        return Completion(job.id, fields)
    if isinstance(result, Coroutine):
        result.close()
        return unusable(job.id, "It returned a coroutine. What wraps it must be an async def too.")
    if TAKES_ANY_VALUE in job.headers:
        return Completion(job.id, {BARE_VALUE: result})
    return unusable(job.id, f"It returned a {type(result).__name__}, not a dict of variables.")


def _raised(job: Job, error: BaseException) -> Answer:
    with suppress(BaseException):  # A subclass may lack these attributes.
        if isinstance(error, BusinessError):
            return Refusal(job.id, str(error.code), str(error.message), error.variables)
        if isinstance(error, NotDone):
            delay = max(error.retry_after.total_seconds(), 0) if error.retry_after else None
            delay = delay and min(delay, _LONGEST_DELAY)
            return Failure(job.id, "not-done", text_of(error), delay, error=error)
    if isinstance(error, typed.Misfit):
        return Failure(job.id, "not-done", str(error), retry=False, error=error)
    with suppress(BaseException):
        text = "The handler of '%s' failed on job %s."
        log.warning(text, job.topic, job.id, exc_info=error, extra={"job_id": job.id})
    cause = f"{type(error).__name__}: {text_of(error)}".removesuffix(": ")
    return Failure(job.id, "unknown", cause, error=error)


def text_of(error: BaseException) -> str:
    try:
        return str(error)
    except BaseException:
        return "Its text cannot be read."


def unusable(job_id: str, cause: str) -> Failure:
    """The work may well be done, so this is never `not-done`."""
    return Failure(job_id, "unknown", f"The handler's answer cannot be stored. {cause}")


def too_late(job_id: str) -> Failure:
    return Failure(job_id, "not-done", "The job reached its handler too late, and was not started.")
