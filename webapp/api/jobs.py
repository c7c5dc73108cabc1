"""Claiming jobs, and answering them."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from flask import Response
from msgspec.structs import replace

from amends.client.values import encode
from amends.engine.commands import ClaimJobs, Command, Wanted, within
from amends.engine.commands.once import Key, Once
from amends.engine.errors import NotFound, Rejected
from amends.engine.runtime.names import checked_name
from amends.models.cases.replays import CLAIM_PART
from amends.models.versions import processes
from amends.webapp.api.job_shapes import (
    Acknowledgement,
    Acknowledgements,
    Answers,
    BusinessError,
    Claim,
    Completion,
    Extension,
    Failure,
    Job,
    Jobs,
    Poll,
)
from amends.webapp.api.routing import Routes, refuse_field
from amends.webapp.api.shapes import results
from amends.webapp.api.writes import keyed, request_key, write, write_all
from amends.webapp.context import engine, user
from amends.webapp.long_polls import held_response
from amends.webapp.permissions import Permission

routes = Routes("jobs")
_ANSWERED = bool | datetime | None


@routes.post("/jobs/claim", Permission.DO_JOBS, keeps_limits=True)
def claim(body: Poll) -> Jobs | Response:
    """Claim the jobs that have waited longest.

    With `wait_seconds`, the answer comes as soon as there is a job. It may come early with none.
    """
    command, key, execute = _claim(body), request_key(), engine().execute

    def attempt(limited: Command[list[Any]]) -> list[Any]:
        jobs: list[Any] = execute(_once(limited, body, key))
        return jobs

    found = attempt(within(user().limits, command))
    if found or not body.wait_seconds:
        return Jobs(_jobs(body, found))
    wait = timedelta(seconds=body.wait_seconds)
    return held_response(command, wait, lambda jobs: encode(Jobs(_jobs(body, jobs))), attempt)


@routes.post("/jobs/answers", Permission.DO_JOBS, keeps_limits=True)
def answer_many(body: Answers) -> Acknowledgements:
    """Answer many jobs, and claim the next ones. Each answer is taken or refused by itself."""
    key, found = request_key(), []
    answers: list[Command[Any]] = [each.command(each.job_id) for each in body.answers]
    commands = keyed(answers, key, _ANSWERED)
    if body.claim is None:
        outcomes = write_all(commands)
    else:
        next_jobs = _once(_claim(body.claim), body.claim, key)
        *outcomes, claimed = write_all([*commands, next_jobs])
        if not claimed and answers:  # A claim cannot see the jobs that its own commit opens.
            (claimed,) = write_all([next_jobs])
        found = [] if isinstance(claimed, Rejected) else _jobs(body.claim, claimed)
    acknowledged = (each if isinstance(each, Rejected) else _told(each) for each in outcomes)
    return Acknowledgements(results(acknowledged), found)


@routes.post("/jobs/<job_id>/complete", Permission.DO_JOBS, keeps_limits=True)
def complete(job_id: str, body: Completion) -> Acknowledgement:
    """Report that a job is done."""
    return _told(write(body.command(job_id), _ANSWERED))


@routes.post("/jobs/<job_id>/fail", Permission.DO_JOBS, keeps_limits=True)
def fail(job_id: str, body: Failure) -> Acknowledgement:
    """Report that an attempt has failed."""
    return _told(write(body.command(job_id), _ANSWERED))


@routes.post("/jobs/<job_id>/error", Permission.DO_JOBS, keeps_limits=True)
def error(job_id: str, body: BusinessError) -> Acknowledgement:
    """Report a business error, for the model to catch."""
    return _told(write(body.command(job_id), _ANSWERED))


@routes.post("/jobs/<job_id>/extend", Permission.DO_JOBS, keeps_limits=True)
def extend(job_id: str, body: Extension) -> Acknowledgement:
    """Extend a job's lease, counted from now."""
    return _told(write(body.command(job_id), _ANSWERED))


def _claim(asked: Claim) -> ClaimJobs:
    """Checked here, so that a bad claim stops the answers that come with it."""
    only = None if asked.process is None else frozenset([asked.process])
    versions = None if asked.version is None else frozenset([_version_id(asked, asked.version)])
    topics = [Wanted(topic, only, versions, asked.business_key) for topic in asked.topics]
    worker = checked_name("A worker's id", asked.worker)
    command = ClaimJobs(topics, worker, asked.limit, timedelta(seconds=asked.lease_seconds))
    engine().served_topics.note(choice.topic for choice in command.choices(user().limits))
    return command


def _version_id(asked: Claim, number: int) -> int:
    if asked.process is None:
        refuse_field(["version"], "Name the `process` too.")
    with engine().reading() as reader:
        found = processes.version_id(reader.connection, asked.process, number)
    if found is None:
        raise NotFound(f"There is no version {number} of '{asked.process}'.")
    return found


def _once(command: Command[Any], asked: Claim, key: Key | None) -> Command[Any]:
    """A claim that finds nothing has done nothing, so it leaves its key free."""
    if key is None:
        return command
    shown = partial(_jobs, asked)
    return Once(command, replace(key, part=CLAIM_PART), list[Job], lambda jobs: shown(jobs) or None)


def _jobs(asked: Claim, claimed: Sequence[Any]) -> list[Job]:
    return [
        Job(
            job.id,
            job.topic,
            job.case_id,
            job.business_key,
            job.process,
            job.version,
            job.element,
            job.attempt,
            job.idempotency_key,
            job.undoes_key,
            {
                name: job.variables[name]
                for name in (job.variables if asked.variables is None else asked.variables)
                if name in job.variables
            },
            job.lease_ends_at,
            job.traceparent,
        )
        for job in claimed
    ]


def _told(result: bool | datetime | None) -> Acknowledgement:
    return Acknowledgement(bool(result), result if isinstance(result, datetime) else None)
