"""External tasks as operators see them: jobs, listed and given more retries."""

from collections.abc import Mapping
from typing import Any

from flask import Blueprint, Response

from amends.client.values import decode
from amends.engine.errors import Conflict, NeedsConfirmation
from amends.engine.operations import incidents
from amends.engine.views.queries import JOBS, JobStep
from amends.engine.views.rows import Model
from amends.engine.views.terms import Criterion, attempt_id
from amends.webapp.camunda import queries, wire
from amends.webapp.camunda.queries import Query, among, equal, is_set, switch
from amends.webapp.camunda.variables import date_text
from amends.webapp.context import door
from amends.webapp.routes import opens

blueprint = Blueprint("external_tasks", __name__)


def _failure(row: JobStep) -> dict[str, Any]:
    return decode(row.last_failure) if row.last_failure else {}


def _present(row: JobStep, models: Mapping[int, Model]) -> dict[str, Any]:
    """A job that waits has the id of its next attempt, which is the one that `lock` takes."""
    is_waiting = row.worker is None and row.incident is None
    return {
        **wire.of_step(models[row.version_id], row.element, row.case_id, row.step),
        "id": attempt_id(row.case_id, row.step, (row.attempt or 0) + is_waiting),
        "topicName": row.topic,
        "workerId": row.worker,
        "businessKey": row.business_key,
        "retries": row.retries_left if row.incident is None else 0,
        "errorMessage": _failure(row).get("cause"),
        "lockExpirationTime": date_text(row.wake_at),
        "createTime": date_text(row.since),
        "suspended": row.suspended,
        "priority": -(row.job_rank or 0),
        "processDefinitionVersionTag": None,
    }


def _by_id(job_id: Any) -> list[Criterion]:
    """The id of any attempt finds the job."""
    return list(queries.one_id("external task", "step")(queries.text(job_id).rpartition(".")[0]))


_JOBS = Query(
    JOBS,
    queries.OF_A_CASE
    | {
        "externalTaskId": _by_id,
        "executionId": queries.one_id("execution", "step"),
        "processDefinitionKey": equal("process_key"),
        "topicName": equal("topic"),
        "workerId": equal("worker"),
        "activityId": equal("element"),
        "activityIdIn": among("element"),
        "locked": switch(is_set("worker")),
        "notLocked": switch(is_set("worker", False)),
        "withRetriesLeft": switch(is_set("incident", False)),
        "noRetriesLeft": switch(is_set("incident")),
        "lockExpirationBefore": queries.before("wake_at"),
        "lockExpirationAfter": queries.after("wake_at"),
        "active": switch(Criterion("suspended", "is", False)),
        "suspended": switch(Criterion("suspended", "is", True)),
    },
    {
        "id": "case_id",
        "processInstanceId": "case_id",
        "processDefinitionKey": "process_key",
        "lockExpirationTime": "wake_at",
        "createTime": "since",
    },
    _present,
)
_JOBS.serve(blueprint, "/external-task")


def _find(job_id: str) -> JobStep:
    return _JOBS.one("external task", "externalTaskId", job_id)[0]


@blueprint.get("/external-task/<job_id>")
@opens(JOBS.view)
def show(job_id: str) -> Response:
    return _JOBS.reply_with_one("external task", "externalTaskId", job_id)


@blueprint.get("/external-task/<job_id>/errorDetails")
@opens(JOBS.view)
def error_details(job_id: str) -> Response:
    trace = _failure(_find(job_id)).get("trace")
    return Response(trace, mimetype="text/plain") if trace else wire.done()


class _Retries(wire.Body):
    retries: wire.Count


@blueprint.put("/external-task/<job_id>/retries")
@opens(incidents.set_retries)
def set_retries(job_id: str) -> Response:
    retries, job = wire.body(_Retries).retries, _find(job_id)
    try:
        incidents.set_retries(door(), job.case_id, job.step, retries)
    except NeedsConfirmation as error:
        raise Conflict(f"{error} That takes the incident's page, or /api/v1.") from None
    return wire.done()
