"""What a service's reply says about the step."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime

import httpx

from amends.client.values import decode, encode
from amends.engine.commands import (
    AwaitCallback,
    Command,
    CompleteJob,
    FailJob,
    Outcome,
    ReportJobError,
)
from amends.engine.commands.claims import HttpJob
from amends.engine.errors import Invalid
from amends.engine.outbound import Reply
from amends.engine.runtime.specs.http import RESPONSE
from amends.engine.services.hiding import UNREADABLE, Hide, cleaned

_EXCERPT_LENGTH = 500


def answer_to(
    job: HttpJob, reply: Reply, hide: Hide, now: datetime, *, can_call_back: bool
) -> Command[bool]:
    status = reply.status
    said = f"The service '{job.call.service}' answered {status}"
    if status == httpx.codes.ACCEPTED:
        if can_call_back:
            return AwaitCallback(job.id)
        cause = f"{said}, but cannot call back: the settings have no public_url."
        return FailJob(job.id, Outcome.UNKNOWN, cause)
    if httpx.codes.is_success(status):
        return _success(job, reply, hide, said)
    excerpt = _excerpt(reply.body, hide)
    if code := job.call.errors.get(status):
        return ReportJobError(job.id, code, excerpt)
    # With an idempotency key, 409 can mean that this very request is being carried out.
    was_refused = httpx.codes.is_client_error(status) and status != httpx.codes.CONFLICT
    if 300 <= status < 400:
        said += ", a redirect, which is never followed"
    return FailJob(
        job.id,
        Outcome.NOT_DONE if was_refused else Outcome.UNKNOWN,
        f"{said}: {excerpt}" if excerpt else f"{said}.",
        _retry_after(reply.headers.get("Retry-After", ""), now),
    )


def _success(job: HttpJob, reply: Reply, hide: Hide, said: str) -> Command[bool]:
    flaw = reply.flaw
    if flaw is None:
        try:
            response = cleaned(decode(reply.body.strip() or b"null"), hide)
            return CompleteJob(job.id, {RESPONSE: response})
        except UNREADABLE:
            flaw = "is not JSON"
        except Invalid:
            flaw = "is more than a variable can hold"
    if not job.call.needs_response:
        return CompleteJob(job.id)
    cause = f"{said}, so the work is probably done, but the body {flaw}."
    return FailJob(job.id, Outcome.UNKNOWN, cause)


def _excerpt(body: bytes, hide: Hide) -> str:
    with suppress(*UNREADABLE):
        body = encode(decode(body))  # Undoes the escapes that could disguise a secret.
    return " ".join(hide(body.decode(errors="replace"))[:_EXCERPT_LENGTH].split())


def _retry_after(text: str, now: datetime) -> timedelta | None:
    try:
        if text.isdecimal():
            return timedelta(seconds=int(text))
        moment = parsedate_to_datetime(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC) - now
    except (ValueError, OverflowError):
        return None
