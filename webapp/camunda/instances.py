"""Process instances: cases that have not ended."""

from typing import Any

from flask import Blueprint, Response, request

from amends.engine.commands import CancelCase, SetVariables
from amends.engine.errors import NotFound
from amends.engine.runtime.effects import StepKind
from amends.engine.runtime.names import step_id
from amends.engine.runtime.token import Token
from amends.engine.runtime.work import CaseState
from amends.engine.transactions import inspection
from amends.engine.transactions.reader import Reader
from amends.models.db.schema import Record
from amends.models.work import queryables, steps
from amends.models.work.queries import Criterion
from amends.webapp.camunda import queries, wire
from amends.webapp.camunda.queries import Query, among, equal, is_set, like, switch, version
from amends.webapp.camunda.variables import Typed, TypedVariables, read, read_all, write, write_all
from amends.webapp.context import engine, user
from amends.webapp.permissions import Permission, needs

blueprint = Blueprint("instances", __name__)

_OPEN = [CaseState.ACTIVE, CaseState.SUSPENDED, CaseState.COMPENSATING]
SHARED_FILTERS = queries.NO_TENANTS | {
    "processInstanceIds": among("id"),
    "processDefinitionId": equal("version_id", version),
    "processDefinitionKey": equal("process_key"),
    "processDefinitionKeyIn": among("process_key"),
    "processDefinitionKeyNotIn": among("process_key", test="not in"),
    "active": switch(Criterion("state", "in", [CaseState.ACTIVE, CaseState.COMPENSATING])),
    "suspended": switch(Criterion("state", "is", CaseState.SUSPENDED)),
    "rootProcessInstances": switch(),
}
"""The history has these too."""


def present(reader: Reader, case: Record) -> dict[str, Any]:
    return {
        "links": [],
        "id": case.id,
        "definitionId": wire.of_definition(reader.version(case.version_id))["processDefinitionId"],
        "definitionKey": case.process_key,
        "businessKey": case.business_key,
        "caseInstanceId": None,
        "ended": case.ended_at is not None,
        "suspended": case.state == CaseState.SUSPENDED,
        "tenantId": None,
    }


_INSTANCES = Query(
    queryables.CASES,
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
    always=[Criterion("state", "in", _OPEN)],
)
queries.serve(blueprint, "/process-instance", Permission.OVERSEE, _INSTANCES)


def _find(reader: Reader, case_id: str) -> Record:
    return _INSTANCES.one(reader, "running process instance", "processInstanceIds", case_id)


def _require(case_id: str) -> None:
    with engine().reading() as reader:
        _find(reader, case_id)


@blueprint.get("/process-instance/<case:case_id>")
@needs(Permission.OVERSEE, keeps_limits=True)
def show(case_id: str) -> Response:
    with engine().reading() as reader:
        return wire.reply(present(reader, _find(reader, case_id)))


@blueprint.delete("/process-instance/<case:case_id>")
@needs(Permission.STEER, keeps_limits=True)
def cancel(case_id: str) -> Response:
    try:
        _require(case_id)
    except NotFound:
        if wire.flag("failIfNotExists", default=True):
            raise
    else:
        wire.execute(CancelCase(case_id, user().name, request.args.get("deleteReason")))
    return wire.done()


def variables_reply(case_id: str, step: int | None, name: str | None) -> Response:
    values = engine().variables(case_id, step)
    deserialized = wire.flag("deserializeValue" if name else "deserializeValues", default=True)
    if name is None:
        return wire.reply(write_all(values, deserialized=deserialized))
    if name not in values:
        raise NotFound(f"There is no variable {name!r:.80}.")
    return wire.reply(write(values[name], deserialized=deserialized))


@blueprint.get("/process-instance/<case:case_id>/variables")
@blueprint.get("/process-instance/<case:case_id>/variables/<name>")
@needs(Permission.OVERSEE, keeps_limits=True)
def variables(case_id: str, name: str | None = None) -> Response:
    _require(case_id)
    return variables_reply(case_id, None, name)


class _Changes(wire.Body):
    modifications: TypedVariables = None
    deletions: Any = None


@blueprint.post("/process-instance/<case:case_id>/variables")
@blueprint.put("/process-instance/<case:case_id>/variables/<name>")
@needs(Permission.STEER, keeps_limits=True)
def set_variables(case_id: str, name: str | None = None) -> Response:
    _require(case_id)
    if name is None:
        changes = wire.body(_Changes)
        wire.refuse(deletions=changes.deletions)
        values = read_all(changes.modifications)
    else:
        values = {name: read(name, wire.body(Typed))}
    wire.execute(SetVariables(case_id, values, user().name))
    return wire.done()


@blueprint.get("/process-instance/<case:case_id>/activity-instances")
@needs(Permission.OVERSEE, keeps_limits=True)
def activity_tree(case_id: str) -> Response:
    with engine().reading() as reader:
        _find(reader, case_id)
        case = inspection.load(reader, case_id)
        root = _activity(case.task_tree, None)
        root.update(
            id=case_id,
            activityId=root["processDefinitionId"],
            activityType="processDefinition",
            activityName=case.process.name,
            name=case.process.name,
        )
        nodes: dict[int, dict[str, Any]] = {}
        tokens = {token.id: token for token in case.all_tokens()}
        for row in steps.of_case(reader.connection, case_id):
            token = tokens.get(row.step)
            if token is None or row.kind == StepKind.DOUBT:
                continue
            around = [each for each in token.holder.upwards() if each.task_spec.runs_a_scope]
            parent = root
            for each in (*reversed(around), token):
                if each.id not in nodes:
                    nodes[each.id] = _activity(each, parent["id"])
                    parent["childActivityInstances"].append(nodes[each.id])
                parent = nodes[each.id]
    return wire.reply(root)


def _activity(token: Token, parent_id: str | None) -> dict[str, Any]:
    spec = token.task_spec
    incident_ids = [f"{token.case_id}.{token.incident.number}"] if token.incident else []
    return {
        "id": wire.activity_instance_id(spec.bpmn_id, token.case_id, token.id),
        "parentActivityInstanceId": parent_id,
        "activityId": spec.bpmn_id,
        "activityType": spec.tag,
        "activityName": spec.label,
        "name": spec.label,
        "processInstanceId": token.case_id,
        "processDefinitionId": wire.of_definition(spec.process)["processDefinitionId"],
        "childActivityInstances": [],
        "childTransitionInstances": [],
        "executionIds": [step_id(token.case_id, token.id)],
        "incidentIds": incident_ids,
        "incidents": [{"id": each, "activityId": spec.bpmn_id} for each in incident_ids],
    }
