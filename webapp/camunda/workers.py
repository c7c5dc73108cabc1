"""What Camunda's workers call: fetching external tasks, and answering them."""

from collections.abc import Iterable, Mapping
from functools import partial
from itertools import starmap
from typing import Annotated, Any, cast

import msgspec
from flask import Blueprint, Response

from amends.client import Job
from amends.client.values import encode
from amends.engine.errors import Conflict, Invalid, NotFound
from amends.engine.operations import jobs
from amends.engine.operations.jobs import (
    MAX_CLAIMED,
    ClaimedJob,
    ClaimJobs,
    CompleteJob,
    ExtendLease,
    FailJob,
    Outcome,
    OwnRetries,
    ReportJobError,
    Wanted,
)
from amends.engine.views.terms import step_id, to_text
from amends.webapp.camunda import wire
from amends.webapp.camunda.variables import TypedVariables, date_text, read_all, sending, write
from amends.webapp.context import door
from amends.webapp.long_polls import held_response
from amends.webapp.routes import opens

blueprint = Blueprint("workers", __name__)
_OLDEST_FIRST = {"sortBy": "createTime", "sortOrder": "asc"}
_Names = Annotated[list[str], msgspec.Meta(max_length=1000)] | None


class _Topic(wire.Body):
    topic_name: str
    lock_duration: wire.Milliseconds
    variables: list[str] | None = None
    local_variables: bool | None = None
    deserialize_values: bool | None = None
    include_extension_properties: bool | None = None
    business_key: str | None = None
    process_definition_id: str | None = None
    process_definition_id_in: _Names = None
    process_definition_key: str | None = None
    process_definition_key_in: _Names = None
    process_variables: dict[str, Any] | None = None
    process_definition_version_tag: Any = None
    tenant_id_in: Any = None

    def wanted(self) -> Wanted:
        for name, listed in (
            ("processDefinitionIdIn", self.process_definition_id_in),
            ("processDefinitionKeyIn", self.process_definition_key_in),
            ("tenantIdIn", self.tenant_id_in),
        ):
            # Camunda drops such a filter, so a list that came out empty would take every job.
            if listed == []:
                raise Invalid(f"'{name}' is an empty list. Name at least one, or leave it out.")
        wire.refuse(
            processDefinitionVersionTag=self.process_definition_version_tag,
            tenantIdIn=self.tenant_id_in,
        )
        ids = _both(self.process_definition_id, self.process_definition_id_in)

        return Wanted(
            self.topic_name,
            _both(self.process_definition_key, self.process_definition_key_in),
            None if ids is None else frozenset(map(wire.version_id_in, ids)),
            self.business_key,
            wire.duration(self.lock_duration),
            frozenset(starmap(_as_indexed, (self.process_variables or {}).items())),
        )


def _both(one: str | None, several: list[str] | None) -> frozenset[str] | None:
    if one is None:
        return frozenset(several) if several else None
    return frozenset([one] if not several or one in several else [])


class _Fetch(wire.Body):
    worker_id: str
    max_tasks: wire.Count
    topics: list[_Topic] | None = None
    async_response_timeout: wire.Milliseconds | None = None
    sorting: list[Any] | None = None


@blueprint.post("/external-task/fetchAndLock")
@opens(jobs.claim)
def fetch_and_lock() -> Response:
    sent = wire.body(_Fetch)
    if sent.sorting not in (None, [], [_OLDEST_FIRST]):
        raise Invalid("Jobs come by priority, then oldest first: no other sorting is supported.")
    topics = {topic.topic_name.strip(): topic for topic in sent.topics or ()}
    if not (topics and sent.max_tasks):
        return wire.reply([])
    wanted = [topic.wanted() for topic in topics.values()]
    claim = ClaimJobs(wanted, sent.worker_id, min(sent.max_tasks, MAX_CLAIMED))
    render = partial(_render, topics, sent.worker_id)
    found = jobs.claim(door(), claim)
    if found or not sent.async_response_timeout:
        return Response(render(found), content_type="application/json")
    return held_response(claim, wire.duration(sent.async_response_timeout), render)


def _render(topics: Mapping[str, _Topic], worker: str, found: Iterable[Job]) -> bytes:
    return encode([_locked(cast("ClaimedJob", job), topics[job.topic], worker) for job in found])


def _locked(job: ClaimedJob, topic: _Topic, worker: str) -> dict[str, Any]:
    values = {
        name: write(job.variables, name, deserialized=bool(topic.deserialize_values))
        for name in (job.variables if topic.variables is None else topic.variables)
        if name in (job.local_names if topic.local_variables else job.variables)
    }
    properties = {"amends.idempotencyKey": job.idempotency_key, **job.headers, **job.properties}
    if job.undoes_key:
        properties["amends.undoesKey"] = job.undoes_key
    return {
        "id": job.id,
        "workerId": worker,
        "topicName": job.topic,
        "activityId": job.element,
        "activityInstanceId": wire.activity_instance_id(job.element, job.case_id, job.step),
        "executionId": step_id(job.case_id, job.step),
        "processInstanceId": job.case_id,
        "processDefinitionId": wire.definition_id(job.process, job.version, job.version_id),
        "processDefinitionKey": job.process,
        "processDefinitionVersionTag": None,
        "businessKey": job.business_key,
        "tenantId": None,
        "retries": job.retries_left,
        "errorMessage": job.last_failure,
        "errorDetails": job.last_trace,
        "lockExpirationTime": date_text(job.lease_ends_at),
        "createTime": date_text(job.since),
        "priority": job.priority,
        "suspended": False,
        "variables": values,
        "extensionProperties": properties if topic.include_extension_properties else {},
    }


class _Answer(wire.Body):
    worker_id: Annotated[str, msgspec.Meta(pattern=r"\S")]
    variables: TypedVariables = None
    local_variables: TypedVariables = None
    error_code: str | None = None
    error_message: str | None = None
    error_details: str | None = None
    retries: Annotated[int, msgspec.Meta(lt=2**31)] | None = None
    retry_timeout: wire.Milliseconds | None = None
    new_duration: wire.Milliseconds | None = None
    lock_duration: wire.Milliseconds | None = None

    def __post_init__(self) -> None:
        self.worker_id = self.worker_id.strip()


@blueprint.post("/external-task/<job_id>/complete")
@opens(jobs.answer_if_awaited)
def complete(job_id: str) -> Response:
    sent = wire.body(_Answer)
    results, local = read_all(sent.variables), read_all(sent.local_variables)
    answer = CompleteJob(job_id, results, local, worker=sent.worker_id)
    jobs.answer_if_awaited(sending(sent.variables, sent.local_variables), answer)
    return wire.done()


@blueprint.post("/external-task/<job_id>/failure")
@opens(jobs.answer_if_awaited)
def failure(job_id: str) -> Response:
    """A worker that fails does not say whether anything was done, so the outcome is unknown."""
    sent = wire.body(_Answer)
    wire.refuse(variables=sent.variables, localVariables=sent.local_variables)
    failed = FailJob(
        job_id,
        Outcome.UNKNOWN,
        sent.error_message or "",
        own_retries=OwnRetries(max(sent.retries or 0, 0), wire.duration(sent.retry_timeout)),
        trace=sent.error_details,
        worker=sent.worker_id,
    )
    jobs.answer_if_awaited(door(), failed)
    return wire.done()


@blueprint.post("/external-task/<job_id>/bpmnError")
@opens(jobs.answer_if_awaited)
def bpmn_error(job_id: str) -> Response:
    sent = wire.body(_Answer)
    code, message, values = sent.error_code or "", sent.error_message or "", sent.variables
    jobs.answer_if_awaited(
        sending(values),
        ReportJobError(job_id, code, message, read_all(values), worker=sent.worker_id),
    )
    return wire.done()


@blueprint.post("/external-task/<job_id>/unlock")
@opens(jobs.answer)
def unlock(job_id: str) -> Response:
    cause = "The worker gave the job back without an answer."
    jobs.answer(door(), FailJob(job_id, Outcome.UNKNOWN, cause, own_retries=OwnRetries(None)))
    return wire.done()


@blueprint.post("/external-task/<job_id>/extendLock")
@opens(jobs.answer)
def extend_lock(job_id: str) -> Response:
    sent = wire.body(_Answer)
    return _extend(job_id, sent.worker_id, sent.new_duration)


@blueprint.post("/external-task/<job_id>/lock")
@opens(jobs.claim_one)
def lock(job_id: str) -> Response:
    sent = wire.body(_Answer)
    lease = wire.duration(sent.lock_duration)
    try:
        jobs.claim_one(door(), job_id, sent.worker_id, lease)
    except Conflict as unavailable:
        try:
            return _extend(job_id, sent.worker_id, sent.lock_duration)
        except NotFound:
            raise unavailable from None
    return wire.done()


def _extend(job_id: str, worker: str, milliseconds: int | None) -> Response:
    if jobs.answer(door(), ExtendLease(job_id, wire.duration(milliseconds), worker=worker)) is None:
        raise Conflict("This attempt no longer holds the job, so its lock cannot be extended.")
    return wire.done()


def _as_indexed(name: str, value: Any) -> tuple[str, str]:
    text = "" if isinstance(value, list | dict) else to_text(value)
    if not (0 < len(text) < 200 and text.isprintable()):
        raise Invalid(f"processVariables takes a number or a short text for {name!r:.80}.")
    return name, text
