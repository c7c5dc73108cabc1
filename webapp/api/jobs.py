"""Claiming jobs, and answering them."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from flask import Response

from amends.client.values import encode
from amends.engine.errors import Rejected
from amends.engine.operations import jobs
from amends.engine.operations.jobs import ClaimJobs, Wanted
from amends.webapp.api.job_shapes import (
    Abandoned,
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
    TopicTerms,
)
from amends.webapp.api.routing import Routes, refuse_field
from amends.webapp.api.shapes import results
from amends.webapp.context import door
from amends.webapp.long_polls import held_response

routes = Routes("jobs")


@routes.post("/jobs/claim", jobs.claim)
def claim(body: Poll) -> Jobs | Response:
    """Claim jobs, shared evenly among the topics and among the cases of each.

    With `wait_seconds`, the answer comes as soon as there is a job. It may come early with none.
    """
    wanted = _claim(body)
    found = jobs.claim(door(), wanted)
    if found or not body.wait_seconds:
        return Jobs(_jobs(found))
    wait = timedelta(seconds=body.wait_seconds)
    return held_response(wanted, wait, lambda found: encode(Jobs(_jobs(found))))


@routes.post("/jobs/answers", jobs.answer_and_claim)
def answer_many(body: Answers) -> Acknowledgements:
    """Answer many jobs, and claim the next ones. Each answer is taken or refused by itself."""
    answers, asked = [each.command(each.job_id) for each in body.answers], body.claim
    outcomes, found = jobs.answer_and_claim(door(), answers, _claim(asked) if asked else None)
    acknowledged = (each if isinstance(each, Rejected) else _told(each) for each in outcomes)
    return Acknowledgements(results(acknowledged), _jobs(found))


@routes.post("/jobs/abandoned", jobs.report_abandoned)
def abandoned(body: Abandoned) -> None:
    """Say how many of a worker's threads are lost to handlers that do not return.

    The Topics page and the metrics show it for 90 seconds, or until the next report.
    """
    jobs.report_abandoned(door(), body.worker, body.threads)


@routes.post("/jobs/<job_id>/complete", jobs.answer)
def complete(job_id: str, body: Completion) -> Acknowledgement:
    """Report that a job is done."""
    return _told(jobs.answer(door(), body.command(job_id)))


@routes.post("/jobs/<job_id>/fail", jobs.answer)
def fail(job_id: str, body: Failure) -> Acknowledgement:
    """Report that an attempt has failed."""
    return _told(jobs.answer(door(), body.command(job_id)))


@routes.post("/jobs/<job_id>/error", jobs.answer)
def error(job_id: str, body: BusinessError) -> Acknowledgement:
    """Report a business error, for the model to catch."""
    return _told(jobs.answer(door(), body.command(job_id)))


@routes.post("/jobs/<job_id>/extend", jobs.answer)
def extend(job_id: str, body: Extension) -> Acknowledgement:
    """Extend a job's lease, counted from now."""
    return _told(jobs.answer(door(), body.command(job_id)))


def _claim(asked: Claim) -> ClaimJobs:
    only, versions = None if asked.process is None else frozenset([asked.process]), None
    if asked.version is not None:
        if asked.process is None:
            refuse_field(["version"], "Name the `process` too.")
        versions = frozenset([jobs.version_id(door(), asked.process, asked.version)])
    for topic in asked.per_topic.keys() - set(asked.topics):
        refuse_field(["per_topic", topic], "Name it in `topics` too.")
    topics = [
        Wanted(
            topic,
            only,
            versions,
            asked.business_key,
            limit=(terms := asked.per_topic.get(topic) or TopicTerms()).limit,
            running=terms.running,
            variables=asked.variables if terms.variables is None else terms.variables,
        )
        for topic in asked.topics
    ]
    return ClaimJobs(topics, asked.worker, asked.limit, timedelta(seconds=asked.lease_seconds))


def _jobs(claimed: Sequence[Any]) -> list[Job]:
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
            dict(job.variables),
            job.lease_ends_at,
            job.traceparent,
            headers=job.headers,
            timeout_seconds=job.timeout_seconds,
        )
        for job in claimed
    ]


def _told(result: bool | datetime | None) -> Acknowledgement:
    return Acknowledgement(bool(result), result if isinstance(result, datetime) else None)
