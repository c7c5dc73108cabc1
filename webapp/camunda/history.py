"""The history of cases, of their steps, and their latest variables."""

from collections.abc import Mapping
from datetime import timedelta
from decimal import Decimal
from typing import Any

import msgspec
from flask import Blueprint, Response

from amends.engine.errors import Invalid
from amends.engine.views.cases import Case
from amends.engine.views.queries import CASES, CUT_SHORT, STEPS_EVER, AnyStep, variables_of
from amends.engine.views.rows import Model
from amends.engine.views.terms import CaseState, Criterion, step_id
from amends.webapp.camunda import instances, queries, wire
from amends.webapp.camunda.activity_types import activity_type
from amends.webapp.camunda.queries import Query, among, equal, is_set, like, number, switch
from amends.webapp.camunda.variables import date_text, write
from amends.webapp.context import door
from amends.webapp.routes import opens

blueprint = Blueprint("history", __name__)

_STATES = {
    CaseState.ACTIVE: "ACTIVE",
    CaseState.COMPENSATING: "ACTIVE",
    CaseState.SUSPENDED: "SUSPENDED",
    CaseState.COMPLETED: "COMPLETED",
    CaseState.CANCELLED: "EXTERNALLY_TERMINATED",
    CaseState.COMPENSATED: "EXTERNALLY_TERMINATED",
}


def _span(start: Any, end: Any) -> dict[str, Any]:
    return {
        "startTime": date_text(start),
        "endTime": date_text(end),
        "durationInMillis": end and (end - start) // timedelta(milliseconds=1),
        "removalTime": None,
    }


def _by_time(start: str) -> dict[str, queries.Filter]:
    return {
        "finished": switch(is_set("ended_at")),
        "unfinished": switch(is_set("ended_at", False)),
        "startedBefore": equal(start, queries.moment, "at most"),
        "startedAfter": equal(start, queries.moment, "at least"),
        "finishedBefore": equal("ended_at", queries.moment, "at most"),
        "finishedAfter": equal("ended_at", queries.moment, "at least"),
    }


def _case(row: Case, models: Mapping[int, Model]) -> dict[str, Any]:
    process = models[row.version_id]
    return {
        **wire.of_definition(process),
        **_span(row.started_at, row.ended_at),
        "id": row.id,
        "rootProcessInstanceId": row.id,
        "superProcessInstanceId": None,
        "businessKey": row.business_key,
        "processDefinitionName": process.name,
        "processDefinitionVersion": process.number,
        "state": _STATES[row.state],
    }


_CASES = Query(
    CASES,
    instances.SHARED_FILTERS
    | _by_time("started_at")
    | {
        "processInstanceId": equal("id"),
        "processInstanceBusinessKey": equal("business_key"),
        "processInstanceBusinessKeyIn": among("business_key"),
        "processInstanceBusinessKeyLike": like("business_key"),
        "activeActivityIdIn": among("waits_at"),
        "completed": switch(Criterion("state", "is", CaseState.COMPLETED)),
        "externallyTerminated": switch(
            Criterion("state", "in", [CaseState.CANCELLED, CaseState.COMPENSATED])
        ),
    },
    {
        "instanceId": "id",
        "definitionKey": "process_key",
        "businessKey": "business_key",
        "startTime": "started_at",
        "endTime": "ended_at",
    },
    _case,
)
_CASES.serve(blueprint, "/history/process-instance")


@blueprint.get("/history/process-instance/<case:case_id>")
@opens(CASES.view)
def show(case_id: str) -> Response:
    return _CASES.reply_with_one("process instance", "processInstanceId", case_id)


def _step(row: AnyStep, models: Mapping[int, Model]) -> dict[str, Any]:
    process = models[row.version_id]
    element = process.elements[row.element]
    is_task = element.tag == "userTask"
    return {
        **wire.of_step(process, row.element, row.case_id, row.step),
        **_span(row.since, row.ended_at),
        "id": wire.activity_instance_id(row.element, row.case_id, row.step),
        "rootProcessInstanceId": row.case_id,
        "activityName": element.label,
        "activityType": activity_type(element),
        "taskId": step_id(row.case_id, row.step) if is_task else None,
        "assignee": row.performer if is_task else None,
        "canceled": row.ending in CUT_SHORT,
    }


_STEPS = Query(
    STEPS_EVER,
    queries.OF_A_CASE
    | _by_time("since")
    | {"activityId": equal("element"), "canceled": switch(Criterion("ending", "in", CUT_SHORT))},
    {
        "instanceId": "case_id",
        "activityId": "element",
        "startTime": "since",
        "endTime": "ended_at",
        "occurrence": "since",
    },
    _step,
)
_STEPS.serve(blueprint, "/history/activity-instance")


@blueprint.route("/history/variable-instance", methods=["GET", "POST"])
@opens(CASES.view)
def variables() -> Response:
    """Variables are kept in their case, so the cases must be named."""
    given = queries.sent()
    name = queries.parsed("variableName", queries.text, given.pop("variableName", ""))
    first = queries.parsed("firstResult", number, given.pop("firstResult", 0))
    most = queries.parsed("maxResults", number, given.pop("maxResults", 2**31 - 1))
    given.pop("deserializeValues", None)
    by_id = {"processInstanceId": "processInstanceId", "processInstanceIdIn": "processInstanceIds"}
    if others := given.keys() - by_id.keys():
        raise queries.unsupported(min(others), [*by_id, "variableName"])
    if not given:
        raise Invalid("Name the cases, with processInstanceId or processInstanceIdIn.")
    page = _CASES.rows({by_id[each]: value for each, value in given.items()})
    cases = {row.id: wire.of_definition(page.models[row.version_id]) for row in page.rows}
    held = variables_of(door(), cases)
    found = [
        (case_id, each, values)
        for case_id in cases
        for values in [held.get(case_id, {})]
        for each in sorted(values)
        if name in ("", each)
    ]
    deserialized = wire.flag("deserializeValues", default=True)
    return wire.reply(
        [
            msgspec.to_builtins(
                write(values, each, deserialized=deserialized), builtin_types=[Decimal]
            )
            | cases[case_id]
            | dict.fromkeys(("processInstanceId", "executionId", "activityInstanceId"), case_id)
            | {"id": f"{case_id}:{each}", "name": each, "state": "CREATED"}
            for case_id, each, values in found[first : first + most]
        ]
    )
