"""Answers a long poll for jobs, for either API."""

from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from datetime import timedelta

from flask import Response
from sqlalchemy.exc import OperationalError

from amends.client import Job
from amends.engine.commands import ClaimJobs, Command
from amends.engine.errors import Rejected, Unavailable
from amends.webapp import context, tokens


def held_response(
    claim: ClaimJobs,
    wait: timedelta,
    render: Callable[[list[Job]], bytes],
    execute: Callable[[Command[list[Job]]], list[Job]] | None = None,
) -> Response:
    """For a claim that has just found nothing. `render` gives JSON, outside the request context.

    WSGI says that a client has gone only by refusing what is written to it. So a space, which
    JSON ignores, goes out before each try: a job that must never run twice is not claimed for
    a worker that has hung up. The status is sent by then, so trouble ends the poll with no jobs.
    """
    engine, polls = context.engine(), context.polls()
    limits, secret = context.user().limits, context.presented_secret()

    def body() -> Iterator[bytes]:
        jobs: list[Job] = []
        with (
            suppress(Rejected, Unavailable, OperationalError),
            closing(polls.hold(claim, wait, limits, execute)) as tries,
        ):
            yield b" "
            for jobs in tries:
                if not jobs:
                    yield b" "
                    if tokens.caller_with(engine, secret) is None:
                        break
        yield render(jobs)

    return Response(body(), mimetype="application/json", headers={"X-Accel-Buffering": "no"})
