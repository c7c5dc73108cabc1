"""Process instances: cases that have not ended."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from flask import Blueprint, Response, request

from amends.engine.errors import Invalid, NotFound
from amends.engine.operations import steering
from amends.engine.views import cases
from amends.engine.views.cases import Case
from amends.engine.views.queries import CASES, Activity
from amends.engine.views.queries import activity_tree as tree_of
from amends.engine.views.terms import OPEN_STATES, CaseState, Criterion, step_id
from amends.webapp.camunda import queries, wire
from amends.webapp.camunda.activity_types import activity_type
from amends.webapp.camunda.queries import Query, among, equal, is_set, like, switch, version
from amends.webapp.camunda.variables import (
    Typed,
    TypedVariables,
    content_of,
    read_all,
    sending,
    write,
    write_all,
)
from amends.webapp.context import door
from amends.webapp.routes import opens

blueprint = Blueprint("instances", __name__)

SHARED_FILTERS = queries.NO_TENANTS | {
    "processInstanceIds": among("id"),
    "processDefinitionId": equal("version_id", version),
    "processDefinitionKey": equal("process_key"),
    "processDefinitionKeyIn": among("process_key"),
    "processDefinitionKeyNotIn": among("process_key", test="not in"),
    "active": switch(Criterion("state", "in", [CaseState.ACTIVE, CaseState.COMPENSATING])),
    "suspended": switch(Criterion("state", "is", CaseState.SUSPENDED)),
    "rootProcessInstances": switch(),
    "variables": queries.by_variables,
}
"""The history has these too."""


def present(case: Case, _models: object = None) -> dict[str, Any]:
    return {
        "links": [],
        "id": case.id,
        "definitionId": wire.definition_id(case.process, case.version, case.version_id),
        "definitionKey": case.process,
        "businessKey": case.business_key,
        "caseInstanceId": None,
        "ended": case.ended_at is not None,
        "suspended": case.state == CaseState.SUSPENDED,
        "tenantId": None,
    }


_INSTANCES = Query(
    CASES,
    SHARED_FILTERS
    | {
        "businessKey": equal("business_key"),
        "businessKeyLike": like("business_key"),
        "activityIdIn": among("waits_at"),
        "withIncident": switch(is_set("incident")),
    },
    {
        "instanceId": "id",
        "definitionId": "version_id",
        "definitionKey": "process_key",
        "businessKey": "business_key",
    },
    present,
    always=lambda _given: [Criterion("state", "in", OPEN_STATES)],
)
_INSTANCES.serve(blueprint, "/process-instance")


def _find(case_id: str) -> Case:
    if (case := cases.show(door(), case_id)).ended_at is not None:
        raise NotFound(f"There is no running process instance '{case_id}'.")
    return case


@blueprint.get("/process-instance/<case:case_id>")
@opens(cases.show)
def show(case_id: str) -> Response:
    return wire.reply(present(_find(case_id)))


@blueprint.delete("/process-instance/<case:case_id>")
@opens(steering.cancel)
def cancel(case_id: str) -> Response:
    try:
        _find(case_id)
    except NotFound:
        if wire.flag("failIfNotExists", default=True):
            raise
    else:
        steering.cancel(
            door(), case_id, request.args.get("deleteReason", "").strip() or wire.NO_REASON
        )
    return wire.done()


def variables_reply(values: Mapping[str, Any], name: str | None) -> Response:
    deserialized = wire.flag("deserializeValue" if name else "deserializeValues", default=True)
    if name is None:
        return wire.reply(write_all(values, deserialized=deserialized))
    if name not in values:
        raise NotFound(f"There is no variable {name!r:.80}.")
    return wire.reply(write(values, name, deserialized=deserialized))


@blueprint.get("/process-instance/<case:case_id>/variables")
@blueprint.get("/process-instance/<case:case_id>/variables/<name>")
@opens(cases.typed_variables)
def variables(case_id: str, name: str | None = None) -> Response:
    return variables_reply(cases.typed_variables(door(), _find(case_id).id), name)


@blueprint.get("/process-instance/<case:case_id>/variables/<name>/data")
@blueprint.get("/execution/<execution>/localVariables/<name>/data")
@opens(cases.typed_variables)
def file_content(name: str, case_id: str = "", execution: str = "") -> Response:
    values = cases.typed_variables(door(), case_id or execution.partition(".")[0])
    if name not in values:
        raise NotFound(f"There is no variable {name!r:.80}.")
    if write(values, name, deserialized=False).type in ("File", "Bytes"):
        with suppress(ValueError):
            # Never the type that was sent: a browser must not run what a client has stored.
            return Response(content_of(values[name]), mimetype="application/octet-stream")
    raise Invalid(f"The variable {name!r:.80} is no File or Bytes.")


class _Changes(wire.Body):
    modifications: TypedVariables = None
    deletions: Any = None


@blueprint.post("/process-instance/<case:case_id>/variables")
@blueprint.put("/process-instance/<case:case_id>/variables/<name>")
@opens(steering.set_variables)
def set_variables(case_id: str, name: str | None = None) -> Response:
    _find(case_id)
    if name is None:
        changes = wire.body(_Changes)
        wire.refuse(deletions=changes.deletions)
        sent = changes.modifications
    else:
        sent = {name: wire.body(Typed)}
    if not (values := read_all(sent)):
        return wire.done()
    return wire.done(steering.set_variables(sending(sent), case_id, values, wire.NO_REASON))


@blueprint.get("/process-instance/<case:case_id>/activity-instances")
@opens(tree_of)
def activity_tree(case_id: str) -> Response:
    tree = tree_of(door(), _find(case_id).id)
    root = _activity(case_id, tree, None)
    name = tree.model.name
    return wire.reply(
        root
        | {
            "activityId": root["processDefinitionId"],
            "activityType": "processDefinition",
            "activityName": name,
            "name": name,
        }
    )


def _activity(case_id: str, activity: Activity, parent_id: str | None) -> dict[str, Any]:
    element, incident_ids = (
        activity.element,
        [f"{case_id}.{activity.incident}"] if activity.incident else [],
    )
    own_id = (
        wire.activity_instance_id(element.name, case_id, activity.step) if parent_id else case_id
    )
    return {
        "id": own_id,
        "parentActivityInstanceId": parent_id,
        "activityId": element.name,
        "activityType": activity_type(element),
        "activityName": element.label,
        "name": element.label,
        "processInstanceId": case_id,
        "processDefinitionId": wire.of_definition(activity.model)["processDefinitionId"],
        "childActivityInstances": [_activity(case_id, each, own_id) for each in activity.inside],
        "childTransitionInstances": [],
        "executionIds": [step_id(case_id, activity.step)],
        "incidentIds": incident_ids,
        "incidents": [{"id": each, "activityId": element.name} for each in incident_ids],
    }
