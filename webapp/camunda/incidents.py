"""Open incidents."""

from collections.abc import Mapping
from typing import Any

from flask import Blueprint, Response

from amends.engine.views.queries import INCIDENTS, JobIncident
from amends.engine.views.rows import Model
from amends.engine.views.terms import Criterion, attempt_id
from amends.webapp.camunda import queries, wire
from amends.webapp.camunda.queries import Query, among, equal, is_set, like
from amends.webapp.camunda.variables import date_text
from amends.webapp.routes import opens

blueprint = Blueprint("incidents", __name__)

_OF_A_JOB, _OF_ANOTHER_STEP = "failedExternalTask", "failedJob"


def _present(row: JobIncident, models: Mapping[int, Model]) -> dict[str, Any]:
    incident_id = f"{row.case_id}.{row.number}"
    return {
        **wire.of_step(models[row.version_id], row.element, row.case_id, row.step),
        **dict.fromkeys(("id", "causeIncidentId", "rootCauseIncidentId"), incident_id),
        "incidentTimestamp": date_text(row.opened_at),
        "incidentType": _OF_A_JOB if row.topic else _OF_ANOTHER_STEP,
        "incidentMessage": row.cause,
        "failedActivityId": row.element,
        "configuration": attempt_id(row.case_id, row.step, row.attempt or 0) if row.topic else None,
        "jobDefinitionId": None,
        "annotation": None,
    }


def _by_type(kind: Any) -> list[Criterion]:
    if kind not in (_OF_A_JOB, _OF_ANOTHER_STEP):
        raise ValueError
    return [is_set("topic", kind == _OF_A_JOB)]


_INCIDENTS = Query(
    INCIDENTS,
    queries.OF_A_CASE
    | {
        "incidentId": queries.one_id("incident", "number"),
        "executionId": queries.one_id("execution", "step"),
        "incidentType": _by_type,
        "incidentMessage": equal("cause"),
        "incidentMessageLike": like("cause"),
        "processDefinitionKeyIn": among("process_key"),
        "activityId": equal("element"),
        "failedActivityId": equal("element"),
        "incidentTimestampBefore": queries.before("opened_at"),
        "incidentTimestampAfter": queries.after("opened_at"),
    },
    {
        "incidentId": "case_id",
        "incidentTimestamp": "opened_at",
        "incidentMessage": "cause",
        "activityId": "element",
        "processInstanceId": "case_id",
    },
    _present,
)
_INCIDENTS.serve(blueprint, "/incident")


@blueprint.get("/incident/<incident_id>")
@opens(INCIDENTS.view)
def show(incident_id: str) -> Response:
    return _INCIDENTS.reply_with_one("incident", "incidentId", incident_id)
