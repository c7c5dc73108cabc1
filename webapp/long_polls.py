"""Answers a long poll for jobs, for either API."""

from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from datetime import timedelta

from flask import Response
from sqlalchemy.exc import OperationalError

from amends.client import Job
from amends.engine.access.principals import Permission
from amends.engine.errors import Rejected, Unavailable
from amends.engine.operations import jobs
from amends.engine.operations.jobs import ClaimJobs
from amends.webapp import context


def held_response(
    claim: ClaimJobs,
    wait: timedelta,
    render: Callable[[list[Job]], bytes],
) -> Response:
    """For a claim that has just found nothing. `render` gives JSON, outside the request context.

    WSGI says that a client has gone only by refusing what is written to it. So a space, which
    JSON ignores, goes out before each try: a job that must never run twice is not claimed for
    a worker that has hung up. The status is sent by then, so trouble ends the poll with no jobs.
    """
    tries, holder = (
        jobs.wait(context.door(), context.polls(), claim, wait),
        context.token_check(),
    )

    def body() -> Iterator[bytes]:
        found: list[Job] = []
        with suppress(Rejected, Unavailable, OperationalError), closing(tries):
            yield b" "
            for found in tries:
                if not found:
                    yield b" "
                    if (by := holder()) is None or not by.may(Permission.DO_JOBS):
                        break
        yield render(found)

    return Response(body(), mimetype="application/json", headers={"X-Accel-Buffering": "no"})
